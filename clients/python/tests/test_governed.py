"""Python behind the gateway, by MCP and by FastAPI, and the official MCP client in front of it."""

import asyncio

import httpx
import httpx2
import pytest
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from support import shop
from support.server import Server, key_of


@pytest.fixture(scope="module")
def targets():
    with shop.serving(shop.mcp_app()) as mcp, shop.serving(shop.rest_app()) as rest:
        yield {"mcp": f"{mcp}/mcp", "rest": rest}


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, targets):
    rules = {"tools": {"order": {"approval": "never", "timeoutMs": 3000}}}
    kinds = {
        "mcp": {"url": targets["mcp"]},
        "rest": {"openapi": f"{targets['rest']}/openapi.json", "baseUrl": targets["rest"]},
    }
    sources = {}
    for kind, address in kinds.items():
        sources[kind] = {**address, **rules, "prefix": f"{kind}_", "trustDeclarations": True}
        sources[f"doubted_{kind}"] = {**address, **rules, "prefix": f"doubted_{kind}_"}
    with Server(tmp_path_factory.mktemp("gateway"), sources=sources) as server:
        yield server


@pytest.fixture(autouse=True)
def empty_books():
    shop.books.clear()
    shop.asked.clear()


each_kind = pytest.mark.parametrize("kind", ["mcp", "rest"])


@each_kind
def test_a_function_reads_its_caller_and_key(gateway, kind):
    zhang = gateway.client("zhang")
    outcome = zhang.call(f"{kind}_order", {"item": "tea"})
    gateway.client("portal").acting_for("李娜").call(f"{kind}_order", {"item": "tea"})
    (_, first), (_, second) = shop.books
    assert (first.id, first.tenant, first.roles, first.delegate) == ("张伟", "上海", ("财务, 出纳", "clerk"), None)
    assert first.idempotency_key == zhang.inspect(outcome["callId"])["idempotencyKey"]
    assert (second.id, second.tenant, second.roles, second.delegate) == ("李娜", None, (), "portal")


@each_kind
def test_a_refusal_is_believed_only_if_the_operator_opts_in(gateway, kind):
    agent = gateway.client("agent")
    error = agent.call(f"{kind}_order", {"item": "sold out"})["error"]
    assert (error["code"], error["message"]) == ("CONFLICT", "没有库存")
    assert agent.call(f"doubted_{kind}_order", {"item": "sold out"})["status"] == "unknown"
    assert shop.books == []


@each_kind
@pytest.mark.parametrize("item", ["slow", "crash"])
def test_a_marked_function_settles_an_unknown_outcome(gateway, kind, item):
    agent = gateway.client("agent")
    outcome = agent.wait(agent.call(f"{kind}_order", {"item": item})["callId"], timeout=60)
    assert (outcome["status"], outcome.get("output")) == ("succeeded", {"number": 1})
    assert len(shop.books) == 1
    assert shop.asked[0].id == "alice"
    assert shop.asked[0].age_ms >= 0


@each_kind
def test_the_mark_is_ignored_unless_the_operator_opts_in(gateway, kind):
    # Not Alice, whose next call would wait behind the unknown one that another test leaves.
    assert gateway.client("carol").call(f"doubted_{kind}_order", {"item": "crash"})["status"] == "unknown"
    assert shop.asked == []


def test_a_request_that_names_no_caller_is_refused(targets):
    async def order():
        async with Client(targets["mcp"]) as client:
            with pytest.raises(MCPError, match="names no caller"):
                await client.call_tool("order", {"item": "tea"})

    asyncio.run(order())
    assert httpx.post(f"{targets['rest']}/orders", json={"item": "tea"}).status_code == 403
    assert shop.books == []


def test_the_official_mcp_client_calls_through_the_gateway(gateway):
    async def main():
        async with (
            httpx2.AsyncClient(headers={"Authorization": f"Bearer {key_of('agent')}"}, timeout=60) as http,
            Client(streamable_http_client(f"{gateway.url}/mcp", http_client=http)) as client,
        ):
            return await client.list_tools(), await client.call_tool("mcp_order", {"item": "coffee"})

    listed, result = asyncio.run(main())
    names = {tool.name for tool in listed.tools}
    assert {"mcp_order", "rest_order", "doubted_mcp_find_order"} <= names
    assert "mcp_find_order" not in names
    assert result.structured_content == {"number": 1}
    assert [(item, caller.id) for item, caller in shop.books] == [("coffee", "alice")]
