import json
from collections.abc import Iterator

import httpx

from ._errors import ApiError, NoReply
from ._transport import Connection, backoff, error_of, is_passing, not_ours
from .types import Event

_HEARTBEAT_SECONDS = 15
_STATUS_BY_CODE = {"UNAUTHENTICATED": 401, "FORBIDDEN": 403, "RATE_LIMITED": 429, "UNAVAILABLE": 503, "TIMEOUT": 504}


class EventReader:
    """Reads the server's event stream over any number of connections, and does no I/O itself."""

    def __init__(self, connection: Connection) -> None:
        self.request = connection.request("events", wait=_HEARTBEAT_SECONDS)
        self._retries = connection.retries
        self._failures = 0
        self._unread = b""

    @staticmethod
    def is_stream(response: httpx.Response) -> bool:
        return response.is_success and "text/event-stream" in response.headers.get("content-type", "")

    @staticmethod
    def refusal(response: httpx.Response) -> ApiError:
        return not_ours(response) if response.is_success else error_of(response)

    def feed(self, chunk: bytes) -> Iterator[Event]:
        # httpx's own `iter_lines` also splits at U+2028 and the like, which JSON text may hold as they are.
        *lines, self._unread = (self._unread + chunk).split(b"\n")
        for line in lines:
            if not line.startswith(b"data:"):
                continue
            event = json.loads(line.removeprefix(b"data:"))
            if event["type"] == "problem":
                code, message = event["error"]["code"], event["error"]["message"]
                raise ApiError(_STATUS_BY_CODE.get(code, 500), code, message)
            self._failures = 0
            yield event

    def pause_after(self, error: Exception | None) -> float:
        """Seconds until the next connection, once one has ended. It raises if there is to be none."""
        if self._failures >= self._retries or (error and not is_passing(error)):
            if isinstance(error, ApiError):
                raise error
            raise NoReply(f"The event stream from {self.request.url} has ended.") from error
        self._unread = b""
        self._failures += 1
        return backoff(self._failures - 1)
