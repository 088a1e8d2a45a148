import asyncio
import inspect
from contextlib import aclosing, closing
from decimal import Decimal

import httpx
import pytest
from pydantic import BaseModel
from support.provider import Provider
from support.server import key_of

from countersign import ApiError, AsyncCountersign, AsyncTurn, Countersign, Turn


class Blocking:
    """Runs the async client through the same tests as the sync one."""

    def __init__(self, target, loop):
        self._target, self._loop = target, loop

    def __getattr__(self, name):
        member = getattr(self._target, name)
        if inspect.iscoroutinefunction(member):
            return lambda *args, **options: self._loop.run_until_complete(member(*args, **options))
        if inspect.ismethod(member):
            return lambda *args, **options: Blocking(member(*args, **options), self._loop)
        return member


@pytest.fixture(scope="module", params=["sync", "async"])
def clients(request, server):
    loop = asyncio.new_event_loop()
    made = {
        name: server.client(name)
        if request.param == "sync"
        else Blocking(AsyncCountersign(server.url, key_of(name)), loop)
        for name in ("agent", "bob", "portal")
    }
    yield made
    for client in made.values():
        client.close()
    loop.close()


def test_a_held_call_runs_once_a_manager_approves(clients, bank, money):
    agent, bob = clients["agent"], clients["bob"]
    held = agent.call("transfer", money(700))
    assert agent.wait(held["callId"], timeout=0.05)["status"] == "held"
    (shown,) = [each for each in bob.approvals() if each["callId"] == held["callId"]]
    assert shown["preview"]["arguments"] == money(700)
    assert shown["id"] in [each["id"] for each in agent.approvals("requested")]

    for client, digest, status in [(agent, shown["digest"], 403), (bob, "stale", 409)]:
        with pytest.raises(ApiError) as refused:
            client.approve(shown["id"], digest=digest)
        assert refused.value.status == status
    assert bank.payments == []

    bob.approve(shown["id"], digest=shown["digest"])
    assert agent.wait(held["callId"], timeout=None)["output"] == "Paid, reference PAY-1."
    assert bob.approval(shown["id"])["signedBy"] == ["bob"]
    assert bank.payments == [700]


def test_rejecting_editing_cancelling_and_undoing(clients, bank, money):
    agent, bob = clients["agent"], clients["bob"]
    rejected = agent.call("transfer", money(1))
    bob.reject(rejected["approval"]["id"], reason="No.")
    assert agent.wait(rejected["callId"])["error"]["code"] == "REJECTED"

    hold = agent.call("transfer", money(2))["approval"]
    edited = bob.edit(hold["id"], money(3), digest=hold["digest"])
    assert edited["approval"]["preview"]["arguments"] == money(3)
    agent.cancel(edited["callId"], reason="Not needed.")
    assert agent.inspect(edited["callId"])["state"] == "cancelled"

    assert agent.undo(agent.call("pay", money(4))["callId"])["status"] == "succeeded"
    assert bank.payments == [4, -4]


def test_a_key_names_one_call(clients, bank, money, account):
    agent = clients["agent"]
    first, again = (agent.call("pay", money(5), key=f"房租 {account}") for _ in range(2))
    assert (again["callId"], again["replayed"]) == (first["callId"], True)
    assert agent.call("pay", money(6), key=f"房租 {account}")["error"]["code"] == "CONFLICT"
    assert bank.payments == [5]


def test_two_calls_with_no_key_are_two_calls(clients, bank, money):
    for _ in range(2):
        clients["agent"].call("pay", money(5))
    assert bank.payments == [5, 5]


def test_files_and_acting_for_a_user(clients, account):
    user = clients["portal"].acting_for("李娜")
    attachment = {"data": b"\xff\x00", "mediaType": "image/png"}
    turn = user.turn(account, prompt="看看我的卡", untrusted=["a page"], attachments=[attachment], tools=["card"])
    assert [tool["function"]["name"] for tool in turn.open()["tools"]][:1] == ["card"]
    outcome = turn.call("card", {"account": account})
    turn.end()
    assert user.file(outcome["callId"], outcome["files"][0]["id"]) == b"a picture"
    call = user.inspect(outcome["callId"])
    assert (call["principal"], call["delegate"], call["turn"]) == ("李娜", "portal", turn.id)
    with pytest.raises(ApiError, match="NOT_FOUND"):
        clients["portal"].inspect(outcome["callId"])


def test_arguments_may_be_models_and_decimals(agent, bank, account):
    class Payment(BaseModel):
        account: str
        amount: float

    agent.call("pay", Payment(account=account, amount=1.5))
    agent.call("pay", {"account": account, "amount": Decimal("19.90")})
    assert bank.payments == [1.5, 19.9]


@pytest.mark.parametrize(
    ("misuse", "error", "words"),
    [
        (lambda agent: agent.call("pay", {"amount": float("nan")}), ValueError, "JSON"),
        (lambda agent: agent.call("pay", {"amount": {1}}), TypeError, "A set cannot"),
        (lambda agent: agent.call("pay", key=""), ValueError, "idempotency key"),
        (lambda agent: agent.call("pay", key="a\r\nb"), ValueError, "idempotency key"),
        (lambda agent: agent.call("pay", promt="typo"), ApiError, "promt"),
        (lambda agent: agent.acting_for(""), ValueError, "The user"),
        (lambda agent: agent.inspect(".."), ValueError, "Expected an id"),
        (lambda agent: agent.inspect("../approvals"), ApiError, "NOT_FOUND"),
        (lambda agent: agent.turn("c").tools, RuntimeError, "open"),
        (lambda agent: agent.turn("c").handle("text"), TypeError, "not a str"),
        (lambda agent: agent.turn("c").handle({"content": []}), ApiError, "can't be read"),
        (lambda _: Countersign("localhost:8787"), ValueError, "http://"),
    ],
)
def test_misuse_names_its_cause(agent, misuse, error, words):
    with pytest.raises(error, match=words):
        misuse(agent)


def test_a_key_from_a_file_and_ones_own_http_client(server, account):
    sent = []
    with httpx.Client(headers={"x-team": "a"}, event_hooks={"request": [sent.append]}) as http:
        with Countersign(f"{server.url}/", f"{key_of('agent')}\r\n", http=http) as client:
            assert client.call("card", {"account": account})["status"] == "succeeded"
        assert not http.is_closed
    assert sent[0].headers["x-team"] == "a"


def test_another_server_is_not_taken_for_ours():
    with Provider() as other:
        other.answer = lambda *_: (200, {"content-type": "text/html"}, b"<h1>Sign in</h1>")
        client = Countersign(other.url, "key")
        for use in (client.approvals, lambda: next(client.events())):
            with pytest.raises(ApiError, match="Check the address"):
                use()


def test_events_keep_text_with_line_separators_whole(agent, server, account):
    given = {"account": f"{account}\u2028\x85房东"}
    with closing(agent.events()) as events:
        assert next(events) == {"type": "ready"}
        call_id = agent.call("card", given)["callId"]
        assert next(event for event in events if event["call"]["id"] == call_id)["call"]["arguments"] == given
    with pytest.raises(ApiError, match="UNAUTHENTICATED"):
        next(Countersign(server.url, "csk_wrong").events())


def test_async_events(server, account):
    async def main():
        async with AsyncCountersign(server.url, key_of("agent")) as agent, aclosing(agent.events()) as events:
            assert await anext(events) == {"type": "ready"}
            call_id = (await agent.call("card", {"account": account}))["callId"]
            async for event in events:
                if event["call"]["id"] == call_id:
                    return event["call"]["tool"]
        return None

    assert asyncio.run(main()) == "card"


@pytest.mark.parametrize(("sync", "other"), [(Countersign, AsyncCountersign), (Turn, AsyncTurn)])
def test_both_clients_have_the_same_methods(sync, other):
    def methods(kind):
        members = inspect.getmembers(kind, inspect.isfunction)
        return {name: inspect.signature(method).parameters for name, method in members if not name.startswith("_")}

    assert methods(sync) == methods(other)
