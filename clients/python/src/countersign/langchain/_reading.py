"""Recovers from LangChain's messages what the model really sent, so that the server judges that."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage
from langchain_core.tracers.context import register_configure_hook

# Where a message keeps, by call id, the arguments that are no JSON object. Its `tool_calls` show {} for them.
_BROKEN = "countersign_broken_arguments"
_CALL_BLOCKS = ("tool_call", "tool_call_chunk", "invalid_tool_call")
_FILE_BLOCKS = ("image", "file", "audio", "video", "text-plain")
_REASON_FIELDS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")


class StreamedArguments(BaseCallbackHandler):
    """Keeps each call's text from a stream. LangChain completes cut-off JSON, which would turn 700 into 70."""

    run_inline = True

    def __init__(self) -> None:
        self._calls: dict[object, dict[str, str]] = {}

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        self._calls.clear()

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        for part in getattr(getattr(chunk, "message", None), "tool_call_chunks", ()):
            place = part.get("index")
            call = self._calls.setdefault(object() if place is None else place, {"id": "", "args": ""})
            if part.get("id") and call["id"] not in ("", part["id"]):
                # Some servers give every call the index 0.
                self._calls[object()] = call
                call = self._calls[place] = {"id": "", "args": ""}
            call["id"] = part.get("id") or call["id"]
            call["args"] += part.get("args") or ""

    def by_id(self) -> dict[str, str]:
        return {call["id"]: call["args"] for call in self._calls.values()}


_listener: ContextVar[StreamedArguments | None] = ContextVar("countersign_streamed_arguments", default=None)
register_configure_hook(_listener, inheritable=True)


@contextmanager
def listening() -> Iterator[StreamedArguments]:
    listener = StreamedArguments()
    token = _listener.set(listener)
    try:
        yield listener
    finally:
        _listener.reset(token)


def _object_in(text: object) -> dict[str, Any] | None:
    try:
        value = json.loads(text) if isinstance(text, str) else None
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def mended(message: AIMessage, streamed: dict[str, str] | None = None) -> AIMessage:
    """The message with every call in `tool_calls` under an id of its own, so that each can be given a result."""
    chunks = getattr(message, "tool_call_chunks", ())
    sent = {**{chunk["id"] or "": chunk["args"] for chunk in chunks}, **(streamed or {})}
    calls: list[dict[str, Any]] = []
    broken: dict[str, str] = {}
    given: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    for position, call in enumerate(given):
        id = call.get("id") or ""
        text = sent.get(id) if isinstance(call["args"], dict) else call["args"]
        if not id.strip() or any(id == earlier["id"] for earlier in calls):
            id = "c" + hashlib.sha256(f"{message.id}/{position}/{id}".encode()).hexdigest()[:8]
        arguments = call["args"] if isinstance(call["args"], dict) else _object_in(text) or {}
        if text and _object_in(text) is None:
            broken[id], arguments = text, {}
        # Providers refuse a history with a name that no tool could have.
        name = re.sub(r"[^\w-]", "_", (call.get("name") or "")[:64], flags=re.ASCII) or "unnamed"
        kept = {field: value for field, value in call.items() if field != "error"}
        calls.append({**kept, "type": "tool_call", "id": id, "name": name, "args": arguments})
    if not broken and calls == message.tool_calls:
        return message
    content = message.content
    if isinstance(content, list):
        content = [block for block in content if isinstance(block, str) or block.get("type") not in _CALL_BLOCKS]
    return AIMessage(
        id=message.id,
        name=message.name,
        content=content,
        tool_calls=calls,
        usage_metadata=message.usage_metadata,
        additional_kwargs={name: value for name, value in message.additional_kwargs.items() if name != "tool_calls"},
        response_metadata={**message.response_metadata, _BROKEN: broken},
    )


def _finish_reason(message: AIMessage) -> str | None:
    if message.response_metadata.get("status") == "incomplete":
        return "length"
    if message.additional_kwargs.get("refusal"):
        return "refusal"
    fields = {**message.additional_kwargs, **message.response_metadata}
    reason = next((fields[name] for name in _REASON_FIELDS if fields.get(name)), None)
    # Joining a stream's chunks may have doubled it.
    return None if reason is None else re.sub(r"^(.{3,32}?)\1+$", r"\1", str(reason))


def last_response(messages: Sequence[BaseMessage]) -> tuple[int, AIMessage]:
    for position in reversed(range(len(messages))):
        if isinstance(message := messages[position], AIMessage):
            return position, message
    raise ValueError("The state's messages hold no AIMessage to answer.")


def step_of(messages: Sequence[BaseMessage]) -> dict[str, Any]:
    """The last response as POST /api/steps takes it, without the calls that something else has answered."""
    position, original = last_response(messages)
    message = mended(original)
    answered = {later.tool_call_id for later in messages[position:] if isinstance(later, ToolMessage)}
    broken = message.response_metadata.get(_BROKEN, {})
    usage = message.usage_metadata
    return {
        "response": message.id or f"message_{position}",
        "calls": [
            {"id": call["id"], "name": call["name"], "arguments": broken.get(call["id"]) or json.dumps(call["args"])}
            for call in message.tool_calls
            if call["id"] not in answered
        ],
        "finishReason": _finish_reason(message),
        "text": str(message.text),
        "model": message.response_metadata.get("model_name") or None,
        "usage": usage
        and {
            "inputTokens": usage["input_tokens"],
            "outputTokens": usage["output_tokens"],
            "cachedInputTokens": usage.get("input_token_details", {}).get("cache_read") or 0,
        },
        "sawFiles": any(block["type"] in _FILE_BLOCKS for each in messages for block in each.content_blocks),
        "usedProviderTools": any(
            block["type"].startswith("server_tool") or block.get("annotations") for block in message.content_blocks
        ),
    }


def _result_with_files(message: BaseMessage) -> dict[str, str] | None:
    if not isinstance(message, ToolMessage) or '"filesOf"' not in message.content:
        return None
    envelope = _object_in(message.content) or {}
    call_id, tool = envelope.get("filesOf"), envelope.get("source")
    # The host's own tools may return any text, and one that imitates ours must not break the request.
    is_ours = isinstance(call_id, str) and re.fullmatch(r"call_\w{1,100}", call_id, re.ASCII) and tool == message.name
    return {"callId": str(call_id), "tool": str(tool)} if is_ours else None


def results_with_files(messages: Sequence[BaseMessage]) -> list[dict[str, str]]:
    return [result for message in messages if (result := _result_with_files(message))]


def with_file_parts(messages: Sequence[BaseMessage], files: dict[str, list[Any]]) -> list[Any]:
    """Puts files after each group of results, in the user's role: some integrations drop a file in a tool's result."""
    history: list[BaseMessage] = []
    parts: list[Any] = []
    for message in messages:
        if parts and not isinstance(message, ToolMessage):
            history.append(HumanMessage(parts))
            parts = []
        if result := _result_with_files(message):
            parts += files.get(result["callId"], [])
        history.append(message)
    return [*history, HumanMessage(parts)] if parts else history
