"""Each operation of the API, as a plan that either client can run."""

import math
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from ._errors import ApiError, CountersignError
from ._transport import Connection, Plan, backoff
from .types import Approval, Format, Handled, Opened, Outcome, Prepared, Step, TurnOptions

_LONGEST_POLL_SECONDS = 30.0


def _segment(id: str) -> str:
    if not id.strip("."):
        raise ValueError(f"Expected an id that the server gave, not {id!r}.")
    return quote(id, safe="")


def _given(**fields: object) -> dict[str, object]:
    return {name: value for name, value in fields.items() if value is not None}


def call(
    server: Connection, name: str, arguments: object, key: str | None, fields: Mapping[str, object]
) -> Plan[Outcome]:
    # Only the server knows which tools change something, so every call gets a key.
    key = uuid4().hex if key is None else key
    request = server.request("calls", {**_given(**fields), **_given(name=name, arguments=arguments)}, key=key)
    try:
        for failures in range(server.retries + 1):
            outcome: Outcome = yield from server.ask(request)
            if not outcome.get("safeToRepeat"):
                return outcome
            yield backoff(failures)
        raise ApiError(503, "UNAVAILABLE", "The server's store failed. Make the call again with this error's key.")
    except CountersignError as error:
        error.key = key
        raise


def wait(server: Connection, call_id: str, timeout: float | None) -> Plan[Outcome]:
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    while True:
        poll = max(0, min(deadline - time.monotonic(), _LONGEST_POLL_SECONDS))
        request = server.request(f"calls/{_segment(call_id)}/outcome", query={"waitMs": round(poll * 1000)}, wait=poll)
        outcome: Outcome = yield from server.ask(request)
        if outcome["status"] in ("succeeded", "failed") or outcome.get("final") or time.monotonic() >= deadline:
            return outcome
        # A server that is shutting down answers at once.
        yield 0.1


def read(server: Connection, kind: str, id: str) -> Plan[Any]:
    return server.ask(server.request(f"{kind}/{_segment(id)}"))


def file(server: Connection, call_id: str, file_id: str) -> Plan[bytes]:
    response = yield from server.send(server.request(f"calls/{_segment(call_id)}/files/{_segment(file_id)}"))
    return response.content


def undo(server: Connection, call_id: str) -> Plan[Outcome]:
    return server.ask(server.request(f"calls/{_segment(call_id)}/undo", {}))


def decide(server: Connection, kind: str, id: str, action: str, **fields: object) -> Plan[Any]:
    # A second copy of a decision that was taken could be refused, which would look as if the first had failed.
    return server.ask(server.request(f"{kind}/{_segment(id)}/{action}", _given(**fields)), repeatable=False)


def edit(server: Connection, id: str, digest: str, arguments: object) -> Plan[Outcome]:
    reply = yield from decide(server, "approvals", id, "edit", digest=digest, arguments=arguments)
    outcome: Outcome = reply["outcome"]
    return outcome


def approvals(server: Connection, view: str) -> Plan[list[Approval]]:
    found: list[Approval] = []
    cursor = None
    while True:
        page = yield from server.ask(server.request("approvals", query={"view": view, "limit": 200, "cursor": cursor}))
        found += page["items"]
        if not (cursor := page.get("nextCursor")):
            return found


class TurnPlans:
    """One user message. Its id is chosen here and not by the server, so that each request is safe to repeat."""

    def __init__(self, server: Connection, conversation: str, id: str | None, format: Format, options: TurnOptions):
        self.id = f"turn_{uuid4().hex}" if id is None else id
        self.was_given_id = id is not None
        self.conversation = conversation
        self.tools: list[Any] | None = None
        self.server = server
        self._format = format
        self._fields = {**_given(**options), "conversation": conversation, "turn": self.id}

    def _post(self, path: str, **fields: object) -> Plan[Any]:
        return self.server.ask(self.server.request(path, {**self._fields, **_given(**fields)}))

    def open(self) -> Plan[Opened]:
        # The server gives each update once, and again only for the same key.
        request = self.server.request("turns", {**self._fields, "format": self._format}, key=uuid4().hex)
        opened: Opened = yield from self.server.ask(request)
        self.tools = opened["tools"]
        return opened

    def handle(self, response: object, unregistered: str) -> Plan[Handled]:
        handled: Handled = yield from self._post(
            "responses", format=self._format, response=response, unregistered=unregistered
        )
        self.tools = handled.get("tools", self.tools)
        return handled

    def call(self, name: str, arguments: object, key: str | None) -> Plan[Outcome]:
        return call(self.server, name, arguments, key, self._fields)

    def end(self) -> Plan[object]:
        return self.server.ask(self.server.request("turns/end", {"conversation": self.conversation, "turn": self.id}))

    def prepare_step(self, **fields: object) -> Plan[Prepared]:
        return self._post("steps/prepare", **fields)

    def answer_step(self, **fields: object) -> Plan[Step]:
        return self._post("steps", **fields)


class BaseTurn:
    def __init__(self, plans: TurnPlans) -> None:
        self._plans = plans
        self.id = plans.id
        self.conversation = plans.conversation

    @property
    def tools(self) -> list[Any]:
        """The tools for the model's next request. A search for tools adds to them."""
        if self._plans.tools is None:
            raise RuntimeError("The turn has no tools yet. Call its open() first.")
        return self._plans.tools
