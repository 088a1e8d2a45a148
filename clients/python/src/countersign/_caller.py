from dataclasses import dataclass
from typing import Any, Literal

from typing_extensions import NotRequired, TypedDict


@dataclass(frozen=True)
class Caller:
    """Whom the gateway says that a call is for. Believe it only on a connection that nothing else can use."""

    id: str
    tenant: str | None
    roles: tuple[str, ...]
    delegate: str | None
    """Who acts for them, if anyone does."""
    idempotency_key: str | None
    """The same for each attempt at a change, and for the function that reconciles it."""
    age_ms: float | None
    """In a function that reconciles: how long ago the change was last sent."""


class Finding(TypedDict):
    """What became of a change. Say "absent" only if its request can no longer land, since it is then sent again."""

    status: Literal["applied", "absent", "unsure"]
    output: NotRequired[Any]
