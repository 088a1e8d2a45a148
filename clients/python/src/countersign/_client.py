import copy
import time
from collections.abc import Generator
from typing import Literal

import httpx
from typing_extensions import Self, Unpack

from . import _plans
from ._encoding import read_response
from ._errors import ApiError
from ._events import EventReader
from ._transport import Connection, as_client_sends, run
from .types import Approval, Call, Event, Format, Handled, Opened, Outcome, Remember, TurnOptions


class Turn(_plans.BaseTurn):
    """One user message, and the model's responses to it."""

    def __init__(self, plans: _plans.TurnPlans, http: httpx.Client) -> None:
        super().__init__(plans)
        self._http = http

    def open(self) -> Opened:
        """Fetches `tools`, and the messages about calls that have settled since the last turn."""
        return run(self._plans.open(), self._http)

    def handle(self, response: object, *, unregistered: Literal["refuse", "return"] = "refuse") -> Handled:
        """Takes a response, as the SDK's object, its stream or a dictionary, through the pipeline.

        With `unregistered="return"`, calls to tools that the server lacks come back in `unhandled`.
        """
        return run(self._plans.handle(read_response(response), unregistered), self._http)

    def call(self, name: str, arguments: object = None, *, key: str | None = None) -> Outcome:
        """Proposes one call in this turn."""
        return run(self._plans.call(name, arguments, key), self._http)

    def end(self) -> None:
        """Ends a turn that had no final response."""
        run(self._plans.end(), self._http)


class Countersign:
    """A client that threads may share.

    `url` and `api_key` default to COUNTERSIGN_URL and COUNTERSIGN_API_KEY. A request that has no reply in `timeout`
    seconds, or is dropped, is resent up to `retries` times where that is safe. An `http` client stays yours to close.
    """

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 6,
        http: httpx.Client | None = None,
    ) -> None:
        self._server = Connection.to(url, api_key, timeout, retries)
        self._owns_http = http is None
        self._http = http or httpx.Client()

    def acting_for(self, user: str, *, header: str = "X-On-Behalf-Of") -> Self:
        """A client for one user of a key that was made with `--acts-for`. It shares this one's connections."""
        client = copy.copy(self)
        client._server = self._server.acting_for(user, header)
        client._owns_http = False
        return client

    def turn(
        self,
        conversation: str,
        *,
        id: str | None = None,
        format: Format = "openai-chat",
        **options: Unpack[TurnOptions],
    ) -> Turn:
        """Sends nothing yet. Give your own `id` for the user's message to take the turn up in another process."""
        return Turn(_plans.TurnPlans(self._server, conversation, id, format, options), self._http)

    def call(
        self,
        name: str,
        arguments: object = None,
        *,
        key: str | None = None,
        conversation: str | None = None,
        **options: Unpack[TurnOptions],
    ) -> Outcome:
        """Proposes one call. The default `key` is new each time: give your own to survive a restart of your program."""
        return run(
            _plans.call(self._server, name, arguments, key, {**options, "conversation": conversation}), self._http
        )

    def wait(self, call_id: str, *, timeout: float | None = 30) -> Outcome:
        """The call's final outcome, or its current one after `timeout` seconds. `None` waits without limit."""
        return run(_plans.wait(self._server, call_id, timeout), self._http)

    def inspect(self, call_id: str) -> Call:
        """A stored call."""
        call: Call = run(_plans.read(self._server, "calls", call_id), self._http)
        return call

    def file(self, call_id: str, file_id: str) -> bytes:
        """The content of one of an outcome's `files`."""
        return run(_plans.file(self._server, call_id, file_id), self._http)

    def cancel(self, call_id: str, *, reason: str | None = None) -> None:
        """Withdraws a call that has not been sent."""
        run(_plans.decide(self._server, "calls", call_id, "cancel", reason=reason), self._http)

    def undo(self, call_id: str) -> Outcome:
        """Proposes the call that compensates a change."""
        return run(_plans.undo(self._server, call_id), self._http)

    def approvals(self, view: Literal["decide", "requested"] = "decide") -> list[Approval]:
        """All that you may decide, or your own held calls, oldest first."""
        return run(_plans.approvals(self._server, view), self._http)

    def approval(self, id: str) -> Approval:
        """An approval, also after it was decided."""
        approval: Approval = run(_plans.read(self._server, "approvals", id), self._http)
        return approval

    def approve(self, id: str, *, digest: str, remember: Remember | None = None) -> None:
        """Signs an approval, if `digest` is still that of what the person was shown."""
        run(_plans.decide(self._server, "approvals", id, "approve", digest=digest, remember=remember), self._http)

    def reject(self, id: str, *, reason: str | None = None) -> None:
        """Refuses a held call."""
        run(_plans.decide(self._server, "approvals", id, "reject", reason=reason), self._http)

    def edit(self, id: str, arguments: object, *, digest: str) -> Outcome:
        """Replaces a held call with a new proposal, which passes every check again."""
        return run(_plans.edit(self._server, id, digest, arguments), self._http)

    def events(self) -> Generator[Event, None]:
        """Live changes. A broken stream is opened again, and begins with another "ready": read your lists on each."""
        reader = EventReader(self._server)
        while True:
            ending: Exception | None = None
            try:
                response = self._http.send(as_client_sends(reader.request, self._http), stream=True)
                try:
                    if not reader.is_stream(response):
                        response.read()
                        raise reader.refusal(response)
                    for chunk in response.iter_bytes():
                        yield from reader.feed(chunk)
                finally:
                    response.close()
            except (httpx.RequestError, ApiError) as error:
                ending = error
            time.sleep(reader.pause_after(ending))

    def close(self) -> None:
        if self._owns_http:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
