"""The HTTP API's requests and replies, as plain dictionaries under the server's own field names.

Test an outcome's `status` to narrow it. A number that a double would round arrives as the string of its digits.
"""

from collections.abc import Sequence
from typing import Any, Literal

from typing_extensions import NotRequired, TypedDict

Format = Literal["openai-chat", "openai-responses", "anthropic"]
ErrorCode = Literal[
    "INVALID_ARGUMENT",
    "UNKNOWN_TOOL",
    "FORBIDDEN",
    "CONFLICT",
    "REJECTED",
    "EXPIRED",
    "RATE_LIMITED",
    "UNAVAILABLE",
    "TIMEOUT",
    "CANCELLED",
    "INTERNAL",
]
CallState = Literal[
    "checking",
    "held",
    "ready",
    "running",
    "unknown",
    "errored",
    "succeeded",
    "failed",
    "denied",
    "expired",
    "cancelled",
    "repeated",
]


class Attachment(TypedDict):
    data: bytes | str
    """The bytes, or their base64."""
    mediaType: str
    name: NotRequired[str]


class UntrustedText(TypedDict):
    source: str
    text: str


class TurnOptions(TypedDict, total=False):
    """What your program knows of the user's message. A model must not be able to set these."""

    prompt: str
    """What the user wrote, and only that: provenance trusts it."""
    untrusted: Sequence[str | UntrustedText]
    """Third-party text that the model will also see, such as retrieved documents."""
    attachments: Sequence[Attachment]
    context: str | Sequence[str]
    """Selects the tools that have contexts."""
    tools: Sequence[str]
    """An allow-list of tool names."""


class Remember(TypedDict, total=False):
    forMs: int
    same: Sequence[str]
    under: dict[str, str]
    times: int


class Issue(TypedDict):
    path: str
    message: str


class Phrase(TypedDict):
    code: str
    values: NotRequired[Any]


class ConnectLink(TypedDict):
    source: str
    url: str


class CallError(TypedDict):
    code: ErrorCode
    message: str
    phrase: NotRequired[Phrase]
    retryable: bool
    traceId: str
    issues: NotRequired[list[Issue]]
    retryAfterMs: NotRequired[float]
    connect: NotRequired[ConnectLink]
    earlierMayStand: NotRequired[Literal[True]]
    """This request did nothing, but an identical one that was made before may have taken effect."""


class Note(TypedDict):
    kind: str
    message: str
    phrase: NotRequired[Phrase]
    callId: NotRequired[str]


class SinkValue(TypedDict):
    path: str
    value: str


class ValueOrigin(SinkValue):
    origin: str
    suspicious: bool
    explanation: str
    phrase: NotRequired[Phrase]


class BudgetPreview(TypedDict):
    name: str
    amount: str
    used: str
    limit: str
    left: str
    over: NotRequired[bool]


class Preview(TypedDict):
    tool: str
    arguments: NotRequired[Any]
    details: NotRequired[Any]
    resource: NotRequired[str]
    irreversible: bool
    notes: list[Note]
    origins: list[ValueOrigin]
    wording: NotRequired[Any]
    budgets: NotRequired[list[BudgetPreview]]


class GrantOffer(TypedDict):
    anyArguments: bool
    values: list[SinkValue]
    fields: list[str]


class Hold(TypedDict):
    """What a person is shown. Quote its `id` and `digest` to approve it."""

    id: str
    digest: str
    preview: Preview
    expiresAt: str
    remember: NotRequired[GrantOffer]


class Mark(TypedDict):
    """A place in the arguments that was mended, or in the output that was altered."""

    path: str
    kind: str


class Edit(TypedDict):
    by: str
    arguments: NotRequired[Any]


class FileInfo(TypedDict):
    type: Literal["file"]
    id: str
    mediaType: str
    name: NotRequired[str]
    bytes: int


class Truncation(TypedDict):
    totalBytes: int
    nextOffset: int


class Blocker(TypedDict):
    tool: str
    callId: NotRequired[str]


class Pause(TypedDict):
    id: str
    reason: NotRequired[str]


class _Outcome(TypedDict):
    callId: str
    tool: str
    edited: NotRequired[Edit]
    mended: NotRequired[list[Mark]]


class Succeeded(_Outcome):
    status: Literal["succeeded"]
    output: NotRequired[Any]
    replayed: bool
    changedSince: NotRequired[Literal[True]]
    files: NotRequired[list[FileInfo]]
    truncated: NotRequired[Truncation]
    withheld: NotRequired[str]
    altered: NotRequired[list[Mark]]


class Held(_Outcome):
    status: Literal["held"]
    approval: Hold


class Pending(_Outcome):
    status: Literal["pending"]
    waitsFor: NotRequired[Blocker]
    pausedBy: NotRequired[Pause]
    connect: NotRequired[ConnectLink]


class Unknown(_Outcome):
    """The call may or may not have taken effect. Do not make it again under another key."""

    status: Literal["unknown"]
    answer: NotRequired[str]
    final: NotRequired[Literal[True]]
    safeToRepeat: NotRequired[Literal[True]]


class Failed(_Outcome):
    status: Literal["failed"]
    error: CallError


Outcome = Succeeded | Held | Pending | Unknown | Failed


class Attempt(TypedDict):
    startedAt: float
    endedAt: NotRequired[float]
    end: NotRequired[str]


class Call(TypedDict):
    id: str
    tool: str
    effect: NotRequired[Literal["read", "draft", "write"]]
    state: CallState
    principal: str
    delegate: NotRequired[str]
    client: NotRequired[str]
    tenant: NotRequired[str]
    conversation: str
    turn: str
    runId: NotRequired[str]
    arguments: NotRequired[Any]
    createdAt: str
    settledAt: NotRequired[str]
    output: NotRequired[Any]
    files: NotRequired[list[FileInfo]]
    altered: NotRequired[list[Mark]]
    error: NotRequired[CallError]
    approval: NotRequired[Hold]
    idempotencyKey: NotRequired[str]
    attempts: list[Attempt]
    attention: NotRequired[str]


class Signers(TypedDict):
    role: NotRequired[str]
    people: NotRequired[list[str]]
    count: int
    step: NotRequired[int]


class Progress(TypedDict):
    state: Literal["met", "waiting", "later"]
    signedBy: list[str]


Signature = TypedDict("Signature", {"by": str, "for": NotRequired[str], "at": str})


class Rights(TypedDict):
    decide: bool
    cancel: bool


class Approval(Hold):
    callId: str
    tool: str
    requester: str
    requestedAt: str
    requirements: list[Signers]
    progress: list[Progress]
    step: NotRequired[int]
    steps: NotRequired[int]
    signedBy: list[str]
    signatures: list[Signature]
    awaiting: list[Signers]
    said: NotRequired[str]
    names: dict[str, str]
    call: Call
    can: Rights


# Tools and messages are in a provider's own format. They are `Any` so that its SDK's parameter types accept them.


class Opened(TypedDict):
    conversation: str
    turn: str
    tools: list[Any]
    messages: list[Any]
    """Reports of the calls that have settled since the last turn. Put them before the prompt."""


class Handled(TypedDict):
    messages: list[Any]
    """The model's message, then one result for each call."""
    fileMessages: NotRequired[list[Any]]
    """Append these after your own results for `unhandled`."""
    outcomes: list[Outcome]
    unhandled: list[Any]
    text: str
    tools: NotRequired[list[Any]]


class Prepared(TypedDict):
    tools: list[Any]
    files: dict[str, list[Any]]


class Answer(TypedDict):
    id: str
    text: str
    isError: bool
    outcome: Outcome
    hold: NotRequired[Hold]
    """What the call waits for: its own hold, or that of a call before it in the same response."""


class Step(TypedDict):
    answers: list[Answer]


class RunSummary(TypedDict):
    runId: str
    kind: Literal["agent", "workflow"]
    name: str
    status: Literal["running", "waiting", "completed", "stopped", "failed"]
    reason: NotRequired[str]
    principal: str
    delegate: NotRequired[str]
    client: NotRequired[str]
    tenant: NotRequired[str]
    conversation: str
    createdAt: str
    finishedAt: NotRequired[str]
    waitingFor: list[Any]


class ReadyEvent(TypedDict):
    """The stream has begun, or begun again. Nothing is replayed, so read your lists again."""

    type: Literal["ready"]


class CallEvent(TypedDict):
    type: Literal["call"]
    call: Call


class RunEvent(TypedDict):
    type: Literal["run"]
    run: RunSummary


class DefinitionsEvent(TypedDict):
    type: Literal["definitions"]


Event = ReadyEvent | CallEvent | RunEvent | DefinitionsEvent
