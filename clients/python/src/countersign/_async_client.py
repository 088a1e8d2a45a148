import asyncio
import copy
from collections.abc import AsyncGenerator
from typing import Literal

import httpx
from typing_extensions import Self, Unpack

from . import _plans
from ._encoding import aread_response
from ._errors import ApiError
from ._events import EventReader
from ._transport import Connection, arun, as_client_sends
from .types import Approval, Call, Event, Format, Handled, Opened, Outcome, Remember, TurnOptions


class AsyncTurn(_plans.BaseTurn):
    """`Turn` for asyncio. Its `handle` also reads async streams."""

    def __init__(self, plans: _plans.TurnPlans, http: httpx.AsyncClient) -> None:
        super().__init__(plans)
        self._http = http

    async def open(self) -> Opened:
        return await arun(self._plans.open(), self._http)

    async def handle(self, response: object, *, unregistered: Literal["refuse", "return"] = "refuse") -> Handled:
        return await arun(self._plans.handle(await aread_response(response), unregistered), self._http)

    async def call(self, name: str, arguments: object = None, *, key: str | None = None) -> Outcome:
        return await arun(self._plans.call(name, arguments, key), self._http)

    async def end(self) -> None:
        await arun(self._plans.end(), self._http)


class AsyncCountersign:
    """`Countersign` for asyncio. Its methods are documented there."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        timeout: float = 120,
        retries: int = 6,
        http: httpx.AsyncClient | None = None,
    ) -> None:
        self._server = Connection.to(url, api_key, timeout, retries)
        self._owns_http = http is None
        self._http = http or httpx.AsyncClient()

    def acting_for(self, user: str, *, header: str = "X-On-Behalf-Of") -> Self:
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
    ) -> AsyncTurn:
        return AsyncTurn(_plans.TurnPlans(self._server, conversation, id, format, options), self._http)

    async def call(
        self,
        name: str,
        arguments: object = None,
        *,
        key: str | None = None,
        conversation: str | None = None,
        **options: Unpack[TurnOptions],
    ) -> Outcome:
        return await arun(
            _plans.call(self._server, name, arguments, key, {**options, "conversation": conversation}), self._http
        )

    async def wait(self, call_id: str, *, timeout: float | None = 30) -> Outcome:
        return await arun(_plans.wait(self._server, call_id, timeout), self._http)

    async def inspect(self, call_id: str) -> Call:
        call: Call = await arun(_plans.read(self._server, "calls", call_id), self._http)
        return call

    async def file(self, call_id: str, file_id: str) -> bytes:
        return await arun(_plans.file(self._server, call_id, file_id), self._http)

    async def cancel(self, call_id: str, *, reason: str | None = None) -> None:
        await arun(_plans.decide(self._server, "calls", call_id, "cancel", reason=reason), self._http)

    async def undo(self, call_id: str) -> Outcome:
        return await arun(_plans.undo(self._server, call_id), self._http)

    async def approvals(self, view: Literal["decide", "requested"] = "decide") -> list[Approval]:
        return await arun(_plans.approvals(self._server, view), self._http)

    async def approval(self, id: str) -> Approval:
        approval: Approval = await arun(_plans.read(self._server, "approvals", id), self._http)
        return approval

    async def approve(self, id: str, *, digest: str, remember: Remember | None = None) -> None:
        await arun(
            _plans.decide(self._server, "approvals", id, "approve", digest=digest, remember=remember), self._http
        )

    async def reject(self, id: str, *, reason: str | None = None) -> None:
        await arun(_plans.decide(self._server, "approvals", id, "reject", reason=reason), self._http)

    async def edit(self, id: str, arguments: object, *, digest: str) -> Outcome:
        return await arun(_plans.edit(self._server, id, digest, arguments), self._http)

    async def events(self) -> AsyncGenerator[Event, None]:
        reader = EventReader(self._server)
        while True:
            ending: Exception | None = None
            try:
                response = await self._http.send(as_client_sends(reader.request, self._http), stream=True)
                try:
                    if not reader.is_stream(response):
                        await response.aread()
                        raise reader.refusal(response)
                    async for chunk in response.aiter_bytes():
                        for event in reader.feed(chunk):
                            yield event
                finally:
                    await response.aclose()
            except (httpx.RequestError, ApiError) as error:
                ending = error
            await asyncio.sleep(reader.pause_after(ending))

    async def close(self) -> None:
        if self._owns_http:
            await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
