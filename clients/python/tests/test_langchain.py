import asyncio
import json

import pytest
from langchain.agents import create_agent
from langchain_core.messages import ToolMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import Command
from support.provider import reply, results_in
from support.server import key_of

from countersign import ApiError, AsyncCountersign
from countersign.langchain import Governed, approval_of, atools, awith_files, tool_node, tools, with_files

CONFIG = {"configurable": {"thread_id": "1"}}
START_STATE = {"messages": [{"role": "user", "content": "Look after my account."}]}


@pytest.fixture
def model(provider):
    return ChatOpenAI(model="scripted", api_key="dummy", base_url=provider.url)


def own_graph(model, turn, is_async):
    def think(state):
        return {"messages": model.bind_tools(tools(turn)).invoke(with_files(turn, state["messages"]))}

    async def athink(state):
        messages = await awith_files(turn, state["messages"])
        return {"messages": await model.bind_tools(await atools(turn)).ainvoke(messages)}

    graph = (
        StateGraph(MessagesState).add_node("model", athink if is_async else think).add_node("tools", tool_node(turn))
    )
    graph.add_edge(START, "model").add_edge("model", "tools")
    graph.add_conditional_edges(
        "tools", lambda state: "model" if isinstance(state["messages"][-1], ToolMessage) else END
    )
    return graph.compile(checkpointer=InMemorySaver())


@pytest.fixture(params=["agent", "async agent", "graph", "async graph"])
def invoke(request, server, agent, model, account):
    is_async = "async" in request.param
    client = AsyncCountersign(server.url, key_of("agent")) if is_async else agent
    turn = client.turn(account, prompt="Look after my account.")
    if "graph" in request.param:
        graph = own_graph(model, turn, is_async)
    else:
        graph = create_agent(model, middleware=[Governed(turn)], checkpointer=InMemorySaver())
    loop = asyncio.new_event_loop()
    yield (
        lambda given: loop.run_until_complete(graph.ainvoke(given, CONFIG)) if is_async else graph.invoke(given, CONFIG)
    )
    if is_async:
        loop.run_until_complete(client.close())
    loop.close()


def holds(result):
    return [approval_of(interrupt) for interrupt in result.get("__interrupt__", ())]


def told(provider):
    return [json.loads(text) for text in results_in(provider.requests[-1])]


def test_only_the_ledger_approves(invoke, provider, bob, bank, money, account):
    provider.script = [reply(("transfer", money(700)), ("pay", {"account": f"{account}-2", "amount": 5}))]
    (hold,) = holds(invoke(START_STATE))
    assert hold["preview"]["arguments"] == money(700)
    for claim in (True, {"decisions": [{"type": "approve"}]}):
        assert holds(invoke(Command(resume=claim))) == [hold]
    assert bank.payments == [5]

    bob.approve(hold["id"], digest=hold["digest"])
    assert invoke(None)["messages"][-1].text == "Done."
    assert bank.payments == [5, 700]
    assert [(result["status"], result.get("replayed")) for result in told(provider)] == [("succeeded", None)] * 2


def test_a_queued_call_shows_its_hold_in_its_turn(invoke, provider, bob, bank, money):
    provider.script = [reply(("transfer", money(700)), ("transfer", money(800)))]
    (first,) = holds(invoke(START_STATE))
    bob.approve(first["id"], digest=first["digest"])
    (second,) = holds(invoke(Command(resume=True)))
    assert second["preview"]["arguments"] == money(800)
    bob.reject(second["id"])
    assert holds(invoke(None)) == []
    assert sorted(result.get("code", "ran") for result in told(provider)) == ["REJECTED", "ran"]
    assert bank.payments == [700]


def test_broken_calls_get_answers_and_doubled_ids_are_told_apart(invoke, provider, bank, money):
    provider.script = [
        reply(("pay", '{"amount":70', "a"), ("pay", money(1), "b"), ("pay", money(2), "b"), ("no such", {}))
    ]
    invoke(START_STATE)
    _, asked, *results = provider.requests[-1]["messages"]
    assert {call["id"] for call in asked["tool_calls"]} == {result["tool_call_id"] for result in results}
    assert len(results) == 4
    assert "INVALID_ARGUMENT" in next(result["content"] for result in results if result["tool_call_id"] == "a")
    assert bank.payments == [1, 2]


def test_a_file_reaches_the_model_but_not_the_checkpoint(invoke, provider, account):
    provider.script = [reply(("card", {"account": account}))]
    state = invoke(START_STATE)
    assert (
        provider.requests[-1]["messages"][-1]["content"][1]["image_url"]["url"] == "data:image/png;base64,YSBwaWN0dXJl"
    )
    assert "YSBwaWN0dXJl" not in repr(state)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("fault", ["malformed", "cut off"])
def test_a_stream_does_not_complete_the_models_json(agent, model, provider, bank, account, money, fault, is_async):
    malformed = reply(("pay", f'{{"account":"{account}","amount":70'))
    provider.script = [malformed if fault == "malformed" else reply(("pay", money(70)), finish="length")]
    graph = create_agent(model, middleware=[Governed(agent.turn(account))])

    async def read():
        return [part async for part in graph.astream(START_STATE, stream_mode="messages")]

    assert asyncio.run(read()) if is_async else list(graph.stream(START_STATE, stream_mode="messages"))
    assert [result.get("code") for result in told(provider)] == ["INVALID_ARGUMENT"]
    assert bank.payments == []


def test_with_no_checkpointer_the_model_is_told_of_the_hold(agent, model, provider, money, account):
    provider.script = [reply(("transfer", money(700)))]
    assert holds(create_agent(model, middleware=[Governed(agent.turn(account))]).invoke(START_STATE)) == []
    assert told(provider)[0]["status"] == "held"


def test_the_agents_own_tools_run_beside_ours_but_cannot_share_a_name(agent, model, provider, bank, money, account):
    def weather() -> str:
        """Tell the weather."""
        return "Rain."

    provider.script = [reply(("weather", {}), ("pay", money(5)))]
    governed = [Governed(agent.turn(account))]
    create_agent(model, [weather], middleware=governed).invoke(START_STATE)
    assert results_in(provider.requests[-1])[0] == "Rain."
    assert bank.payments == [5]
    with pytest.raises(ApiError, match='"pay" is given to both'):
        create_agent(model, [tool("pay")(weather)], middleware=governed).invoke(START_STATE)


def test_the_last_answer_withdraws_what_an_earlier_turn_left_to_its_user(agent, model, money, account):
    held = agent.turn(account, prompt="Donate 5.").call("donate", money(5))
    create_agent(model, middleware=[Governed(agent.turn(account, prompt="Never mind."))]).invoke(START_STATE)
    assert agent.inspect(held["callId"])["state"] == "cancelled"


def test_one_agent_serves_many_users(server, model, provider, bob, money, account):
    portal = server.client("portal")
    provider.script = [reply(("transfer", money(700)))]

    def turn_for(context):
        return portal.acting_for(context["user"]).turn(account, id=context.get("message"))

    graph = create_agent(model, middleware=[Governed(turn_for)], checkpointer=InMemorySaver())
    (hold,) = holds(graph.invoke(START_STATE, CONFIG, context={"user": "carol", "message": "m1"}))
    assert bob.approval(hold["id"])["requester"] == "carol"
    bob.reject(hold["id"])
    with pytest.raises(ValueError, match="id of the user's message"):
        graph.invoke(None, CONFIG, context={"user": "carol"})

    node = StateGraph(MessagesState).add_node("tools", tool_node(turn_for)).add_edge(START, "tools").compile()
    state = node.invoke(graph.get_state(CONFIG).values, context={"user": "carol", "message": "m1"})
    assert json.loads(state["messages"][-1].content)["code"] == "REJECTED"
