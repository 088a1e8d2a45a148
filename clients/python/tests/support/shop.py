"""A team's own functions, as an MCP server and as a FastAPI service on loopback. Both write in `books`."""

import socket
import threading
from contextlib import contextmanager

import anyio
import uvicorn
from fastapi import FastAPI
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

import countersign.fastapi as rest
import countersign.mcp as governed

from .server import eventually

books = []
"""(item, caller) for each order that was placed."""
asked = []
"""The caller of each request to reconcile."""


async def place(item, caller, refusal):
    if item == "sold out":
        raise refusal("没有库存", "CONFLICT")
    books.append((item, caller))
    if item == "crash":
        raise RuntimeError("It failed after its effect.")
    if item == "slow":
        await anyio.sleep(600)
    return {"number": len(books)}


def find(caller):
    asked.append(caller)
    for number, (_, placer) in enumerate(books, 1):
        if placer.idempotency_key == caller.idempotency_key:
            return {"status": "applied", "output": {"number": number}}
    return {"status": "unsure"}


def mcp_app():
    server = MCPServer("shop")

    @server.tool()
    async def order(item: str, context: Context) -> dict[str, int]:
        """Order an item."""
        return await place(item, governed.caller_of(context), governed.Refusal)

    @server.tool(meta=governed.reconciles("order"))
    def find_order(context: Context) -> governed.Finding:
        """Tell what became of an order."""
        return find(governed.caller_of(context))

    return server.streamable_http_app()


class Order(BaseModel):
    item: str


def rest_app():
    app = FastAPI()

    @app.post("/orders", operation_id="order")
    async def order(order: Order, caller: rest.CurrentCaller) -> dict[str, int]:
        # Without the declaration, a 503 says nothing of what was done.
        return await place(order.item, caller, lambda *why: rest.Refusal(*why, status=503))

    @app.get("/orders/by-key", openapi_extra=rest.reconciles("order"))
    def find_order(caller: rest.CurrentCaller) -> rest.Finding:
        return find(caller)

    return app


@contextmanager
def serving(app):
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        eventually(lambda: server.started)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(10)
