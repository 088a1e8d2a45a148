"""JSON for requests, which may hold the objects of the `openai` and `anthropic` packages."""

import base64
import datetime
import json
from collections.abc import AsyncIterable, Iterable, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID, uuid4

# The SDKs' stream helpers repeat the whole response so far in each event, so only their final response is sent.
_FINAL_GETTERS = ("get_final_completion", "get_final_response", "get_final_message")


def _is_model(value: object) -> bool:
    return hasattr(value, "model_fields_set")


def _plain(value: Any) -> Any:
    if _is_model(value):
        return value.model_dump(mode="json", by_alias=True)
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if isinstance(value, Decimal):
        # A float could round it. The server reads the digits as a number where the tool takes one.
        return format(value, "f")
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"A {type(value).__name__} cannot be sent as JSON.")


def encode(body: object) -> bytes:
    return json.dumps(body, default=_plain, allow_nan=False, separators=(",", ":")).encode()


def _as_received(value: Any) -> Any:
    """Leaves out what an SDK has added, such as `parsed_output`: providers refuse a history that holds it."""
    if added := getattr(value, "__api_exclude__", None):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude=added, warnings=False)
    if _is_model(value):
        fields = type(value).model_fields
        return {
            (name in fields and fields[name].alias) or name: _as_received(field)
            for name, field in value
            if name in value.model_fields_set or name not in fields
        }
    if isinstance(value, Mapping):
        return {name: _as_received(field) for name, field in value.items()}
    return [_as_received(item) for item in value] if isinstance(value, list) else value


def _final_getter(response: object) -> Any:
    return next((getattr(response, name) for name in _FINAL_GETTERS if hasattr(response, name)), None)


def read_response(response: Any) -> Any:
    """A model's response, or the list of its stream's events. A stream is read to its end."""
    if get_final := _final_getter(response):
        response = get_final()
    # The server knows a repeated response by its id, and some compatible servers give none.
    stand_in = f"response_{uuid4().hex}"
    if _is_model(response) or isinstance(response, Mapping):
        whole = _as_received(response)
        return {**whole, "id": whole.get("id") or stand_in}
    if isinstance(response, str | bytes) or not isinstance(response, Iterable):
        raise TypeError(f"Expected a model's response or its stream, not a {type(response).__name__}.")
    events = [_as_received(event) for event in response]
    if not all(isinstance(event, dict) for event in events):
        raise TypeError("Expected a stream of a model's events, each an SDK's object or a dictionary.")
    if any(event.get("id") for event in events):
        return events
    return [{**event, "id": stand_in} if "choices" in event else event for event in events]


async def aread_response(response: Any) -> Any:
    if not isinstance(response, AsyncIterable):
        return read_response(response)
    get_final = _final_getter(response)
    return read_response(await get_final() if get_final else [event async for event in response])
