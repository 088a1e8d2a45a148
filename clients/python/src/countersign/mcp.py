"""For functions that the official `mcp` package serves behind the gateway.

The gateway believes `Refusal` and `reconciles` only from a source with `trustDeclarations: true`.
"""

from typing import Any

from mcp import MCPError
from mcp.server.mcpserver import Context

from ._caller import Caller, Finding
from .types import ErrorCode

__all__ = ["Caller", "Finding", "Refusal", "caller_of", "reconciles"]

# JSON-RPC reserves -32768 to -32000. The gateway reads the error's data and not this number.
_REFUSED = 1


class Refusal(MCPError):
    """Tells the gateway that nothing happened, so raise it only before any effect. The model reads the message."""

    def __init__(self, message: str, code: ErrorCode = "CONFLICT", *, retry_after_ms: float | None = None) -> None:
        mark: dict[str, object] = {"code": code, "message": message}
        if retry_after_ms is not None:
            mark["retryAfterMs"] = retry_after_ms
        super().__init__(_REFUSED, message, {"countersign/refusal": mark})


def caller_of(context: Context[Any, Any]) -> Caller:
    """Refuses a request that names no caller."""
    meta: dict[str, Any] = dict(context.request_context.meta or {})
    principal = meta.get("countersign/principal")
    if not isinstance(principal, dict) or not principal.get("id"):
        raise Refusal("The request names no caller. Send it through Countersign.", "FORBIDDEN")
    return Caller(
        id=principal["id"],
        tenant=principal.get("tenant"),
        roles=tuple(principal.get("roles") or ()),
        delegate=principal.get("delegate"),
        idempotency_key=meta.get("countersign/idempotencyKey"),
        age_ms=meta.get("countersign/ageMs"),
    )


def reconciles(tool: str) -> dict[str, Any]:
    """The `meta` of a tool that tells what became of a call to `tool`. It returns a `Finding`."""
    return {"countersign/reconciles": tool}
