"""Sending and resending, written once for both clients.

A plan is a generator that does no I/O. It yields a request and is sent the response, or yields seconds to sleep.
"""

import asyncio
import os
import random
import time
from collections.abc import Generator, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from ._encoding import encode
from ._errors import ApiError, CountersignError, NoReply

Result = TypeVar("Result")
Plan = Generator[httpx.Request | float, Any, Result]

_PASSING_STATUSES = (429, 502, 503, 504)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_LONGEST_PAUSE_SECONDS = 60.0


def error_of(response: httpx.Response) -> ApiError:
    try:
        problem = response.json()["error"]
        return ApiError(response.status_code, problem["code"], problem["message"], problem.get("issues"))
    except (ValueError, KeyError, TypeError):
        return not_ours(response)


def not_ours(response: httpx.Response) -> ApiError:
    message = f"{response.url} answered {response.status_code}, and not as Countersign does. Check the address."
    return ApiError(response.status_code, "UNAVAILABLE", message)


def is_passing(error: Exception) -> bool:
    """Whether the same request may fare better later."""
    if isinstance(error, ApiError):
        return error.status in _PASSING_STATUSES
    return isinstance(error, httpx.RequestError) and not isinstance(error, httpx.LocalProtocolError)


def backoff(failures: int) -> float:
    return min(0.25 * 2.0 ** min(failures, 5), 8.0) * random.uniform(0.75, 1)


def _header_value(name: str, text: str) -> bytes:
    if not text or not text.isprintable() or text != text.strip():
        raise ValueError(f"{name} must be printable text, not empty, with no space at either end.")
    return text.encode()


@dataclass(frozen=True, repr=False)
class Connection:
    """Where the server is and who asks. It has no repr, because the headers hold the API key."""

    url: str
    headers: Mapping[str, bytes]
    timeout: float
    retries: int

    @classmethod
    def to(cls, url: str | None, api_key: str | None, timeout: float, retries: int) -> "Connection":
        url = os.environ.get("COUNTERSIGN_URL", "http://127.0.0.1:8787") if url is None else url
        if httpx.URL(url).scheme not in ("http", "https"):
            raise ValueError(f"The server's address must begin with http:// or https://, and {url!r} does not.")
        api_key = os.environ.get("COUNTERSIGN_API_KEY") if api_key is None else api_key
        # A key that was read from a file often ends with a line break.
        headers = (
            {} if api_key is None else {"Authorization": b"Bearer " + _header_value("The API key", api_key.strip())}
        )
        return cls(url.rstrip("/"), headers, timeout, retries)

    def acting_for(self, user: str, header: str) -> "Connection":
        return replace(self, headers={**self.headers, header: _header_value("The user", quote(user, safe=""))})

    def request(
        self,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, Any] | None = None,
        key: str | None = None,
        wait: float = 0,
    ) -> httpx.Request:
        """A POST if it has a body. `wait` is how long the server is asked to take, beyond the usual timeout."""
        headers = dict(self.headers)
        if body is not None:
            headers["Content-Type"] = b"application/json"
        if key is not None:
            headers["Idempotency-Key"] = _header_value("An idempotency key", key)
        return httpx.Request(
            "GET" if body is None else "POST",
            f"{self.url}/api/{path}",
            params={name: value for name, value in (query or {}).items() if value is not None},
            headers=[(name.encode(), value) for name, value in headers.items()],
            content=None if body is None else encode(body),
            extensions={"timeout": httpx.Timeout(self.timeout + wait, connect=min(self.timeout, 10)).as_dict()},
        )

    def send(self, request: httpx.Request, *, repeatable: bool = True) -> Plan[httpx.Response]:
        """A request that is not `repeatable` is sent again only if it is known not to have been carried out."""
        failures = 0
        while True:
            pause = backoff(failures)
            error: CountersignError
            try:
                response: httpx.Response = yield request
            except httpx.RequestError as cause:
                error = NoReply(f"No reply to {request.method} {request.url}: {cause!r}")
                error.__cause__ = cause
                goes_again = is_passing(cause) and (repeatable or isinstance(cause, _NEVER_SENT))
            else:
                if response.is_success:
                    return response
                error = error_of(response)
                goes_again = is_passing(error) and (repeatable or error.status == 429)
                if (asked := response.headers.get("retry-after", "")).isdecimal():
                    pause = max(pause, float(asked))
            if not goes_again or failures >= self.retries or pause > _LONGEST_PAUSE_SECONDS:
                raise error
            failures += 1
            yield pause

    def ask(self, request: httpx.Request, *, repeatable: bool = True) -> Plan[Any]:
        response = yield from self.send(request, repeatable=repeatable)
        try:
            return response.json()
        except ValueError:
            raise not_ours(response) from None


def as_client_sends(request: httpx.Request, http: httpx.Client | httpx.AsyncClient) -> httpx.Request:
    """Adds the headers of the user's own httpx client, which `send` would leave out."""
    defaults = [(name, value) for name, value in http.headers.raw if name.decode() not in request.headers]
    request.headers = httpx.Headers([*request.headers.raw, *defaults])
    return request


def run(plan: Plan[Result], http: httpx.Client) -> Result:
    try:
        step = next(plan)
        while True:
            if not isinstance(step, httpx.Request):
                time.sleep(step)
                step = next(plan)
                continue
            try:
                response = http.send(as_client_sends(step, http))
            except httpx.RequestError as error:
                step = plan.throw(error)
            else:
                step = plan.send(response)
    except StopIteration as end:
        result: Result = end.value
        return result


async def arun(plan: Plan[Result], http: httpx.AsyncClient) -> Result:
    try:
        step = next(plan)
        while True:
            if not isinstance(step, httpx.Request):
                await asyncio.sleep(step)
                step = next(plan)
                continue
            try:
                response = await http.send(as_client_sends(step, http))
            except httpx.RequestError as error:
                step = plan.throw(error)
            else:
                step = plan.send(response)
    except StopIteration as end:
        result: Result = end.value
        return result
