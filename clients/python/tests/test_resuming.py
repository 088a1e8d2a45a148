"""A proxy between the client and the server loses replies, and the bank counts what was done."""

import asyncio
import threading
from contextlib import closing

import httpx
import pytest
from support.loopback import Loopback
from support.server import BANK_SOURCE, Server, eventually, key_of

from countersign import ApiError, AsyncCountersign, Countersign, NoReply


class Proxy(Loopback):
    """Each item of `faults` spoils the reply to one request, which the server has carried out."""

    def __init__(self, target):
        self.http = httpx.Client(base_url=target, timeout=60)
        self.faults = []
        self.keys = []
        super().__init__()

    def answer(self, request, body):
        self.keys.append(request.headers["idempotency-key"])
        headers = {name: value for name, value in request.headers.items() if name.lower() != "host"}
        reply = self.http.request(request.command, request.path, headers=headers, content=body)
        return {
            "dropped": None,
            "cut": (200, {"content-length": len(reply.content)}, reply.content[:10]),
            "gateway": (502, {}, b"Bad gateway"),
            None: (reply.status_code, {}, reply.content),
        }[self.faults.pop(0) if self.faults else None]


@pytest.fixture
def proxy(server):
    with Proxy(server.url) as proxy, proxy.http:
        yield proxy


@pytest.mark.parametrize("fault", ["dropped", "cut", "gateway"])
def test_a_lost_reply_is_resumed_with_the_same_key(proxy, bank, money, fault):
    async def pay():
        async with AsyncCountersign(proxy.url, key_of("agent")) as client:
            return await client.call("pay", money(2))

    proxy.faults = [fault, None, fault]
    assert Countersign(proxy.url, key_of("agent")).call("pay", money(1))["output"] == "Paid, reference PAY-1."
    assert asyncio.run(pay())["output"] == "Paid, reference PAY-2."
    assert proxy.keys[0] == proxy.keys[1] != proxy.keys[2] == proxy.keys[3]
    assert bank.payments == [1, 2]


def test_giving_up_hands_over_the_key(proxy, agent, bank, money):
    proxy.faults = ["dropped"] * 2
    with pytest.raises(NoReply) as lost:
        Countersign(proxy.url, key_of("agent"), retries=1).call("pay", money(1))
    assert agent.call("pay", money(1), key=lost.value.key)["replayed"]
    assert bank.payments == [1]


def test_a_call_that_outlasts_the_timeout_is_not_made_twice(server, agent, bank, money):
    release = threading.Event()
    bank.after_payment = release.wait
    sent = []

    def count(request):
        sent.append(request)
        if len(sent) > 1:
            release.set()

    client = server.client("agent", timeout=1, http=httpx.Client(event_hooks={"request": [count]}))
    assert agent.wait(client.call("pay", money(1))["callId"])["status"] == "succeeded"
    assert len(sent) > 1
    assert bank.payments == [1]


def test_a_turn_resumes_its_updates_and_its_responses(proxy, agent, bob, bank, money, account):
    held = agent.turn(account).call("transfer", money(700))
    bob.approve(held["approval"]["id"], digest=held["approval"]["digest"])
    eventually(lambda: bob.inspect(held["callId"])["state"] == "succeeded")
    turn = Countersign(proxy.url, key_of("agent")).turn(account)
    proxy.faults = ["dropped"]
    assert "PAY-1" in turn.open()["messages"][0]["content"]
    assert turn.open()["messages"] == []

    proxy.faults = ["dropped"]
    call = {"id": "1", "function": {"name": "pay", "arguments": f'{{"account":"{account}","amount":3}}'}}
    handled = turn.handle({"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]})
    assert "PAY-2" in handled["messages"][1]["content"]
    assert bank.payments == [700, 3]


def test_a_decision_is_not_sent_twice(proxy, agent, bank, money):
    held = agent.call("transfer", money(700))
    proxy.faults = ["dropped"]
    with pytest.raises(NoReply):
        Countersign(proxy.url, key_of("bob")).approve(held["approval"]["id"], digest=held["approval"]["digest"])
    assert len(proxy.keys) == 1
    assert agent.wait(held["callId"])["status"] == "succeeded"


def test_a_refused_request_is_not_repeated(proxy):
    with pytest.raises(ApiError, match="UNAUTHENTICATED"):
        Countersign(proxy.url, "csk_wrong").call("pay")
    assert len(proxy.keys) == 1


def test_calls_and_events_go_on_after_the_server_is_killed(tmp_path, bank, money):
    with Server(tmp_path, {"BANK_URL": bank.url}, sources={"bank": BANK_SOURCE}) as server:
        agent = server.client("agent", retries=10)
        with closing(agent.events()) as events:
            assert next(events) == {"type": "ready"}
            server.kill()
            restart = threading.Thread(target=server.start)
            restart.start()
            assert agent.call("pay", money(1))["status"] == "succeeded"
            restart.join()
            assert next(events) == {"type": "ready"}
    assert bank.payments == [1]
