"""For a FastAPI service that the gateway calls through its OpenAPI document.

The gateway believes `Refusal` and `reconciles` only from a source with `trustDeclarations: true`.
"""

from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Request

from ._caller import Caller, Finding
from .types import ErrorCode

__all__ = ["Caller", "CurrentCaller", "Finding", "Refusal", "caller_of", "reconciles"]


class Refusal(HTTPException):
    """Tells the gateway that nothing happened, so raise it only before any effect. The model reads the message."""

    def __init__(self, message: str, code: ErrorCode = "CONFLICT", *, status: int = 409) -> None:
        super().__init__(status, message, headers={"Countersign-Refusal": code})


def caller_of(request: Request) -> Caller:
    """Refuses a request that names no caller. The headers stay out of the OpenAPI document."""

    def header(name: str) -> str | None:
        return unquote(request.headers.get(f"countersign-{name}", "")) or None

    if not (principal := header("principal")):
        raise Refusal("The request names no caller. Send it through Countersign.", "FORBIDDEN", status=403)
    age = header("age-ms")
    try:
        age_ms = None if age is None else float(age)
    except ValueError:
        raise Refusal("Countersign-Age-Ms must be a number.", "INVALID_ARGUMENT", status=400) from None
    return Caller(
        id=principal,
        tenant=header("tenant"),
        roles=tuple(unquote(role) for role in request.headers.get("countersign-roles", "").split(",") if role),
        delegate=header("delegate"),
        idempotency_key=request.headers.get("idempotency-key"),
        age_ms=age_ms,
    )


CurrentCaller = Annotated[Caller, Depends(caller_of)]
"""The type of a parameter that FastAPI fills with the caller."""


def reconciles(operation_id: str) -> dict[str, Any]:
    """The `openapi_extra` of an operation that tells what became of a call to another. It returns a `Finding`."""
    return {"x-countersign-reconciles": operation_id}
