"""Runs the examples of docs/python.md as they are printed. The model is scripted."""

import base64
import os
import queue
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from standardwebhooks import WebhookVerificationError
from support.loopback import Loopback
from support.provider import reply
from support.server import BANK_SOURCE, ROOT, Server, eventually, key_of
from support.shop import serving

PACKAGE = ROOT / "clients/python"
ONE_CALL, OWN_LOOP, LANGCHAIN, MCP, FASTAPI, WEBHOOK = re.findall(
    r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text("utf-8"), re.M | re.S
)


def defined_by(example):
    names = {"__name__": "example"}
    exec(example, names)
    return names


@pytest.fixture(autouse=True)
def environment(monkeypatch, server, provider):
    monkeypatch.setenv("COUNTERSIGN_URL", server.url)
    monkeypatch.setenv("COUNTERSIGN_API_KEY", key_of("carol"))
    monkeypatch.setenv("MANAGER_KEY", key_of("bob"))
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")


def test_the_first_example_runs_from_a_wheel_installed_elsewhere(tmp_path, bank):
    def run(*command):
        env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        return subprocess.run(command, cwd=tmp_path, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout

    pip = [sys.executable, "-m", "pip", "--quiet"]
    run(*pip, "wheel", "--no-deps", "--no-build-isolation", PACKAGE)
    venv.create(tmp_path / "env")
    python = tmp_path / "env/bin/python"
    run(
        *pip, "--python", python, "install", "--no-compile", "-c", PACKAGE / "requirements.txt", *tmp_path.glob("*.whl")
    )

    status, place = run(python, "-c", f"{ONE_CALL}import countersign; print(countersign.__file__)").splitlines()
    assert status == "succeeded"
    assert Path(place).is_relative_to(tmp_path)
    assert Path(place).with_name("py.typed").exists()
    assert bank.payments == [700]


def test_your_own_loop(provider, bank, money, capsys):
    provider.script = [reply(("pay", money(8)))]
    defined_by(OWN_LOOP)
    assert capsys.readouterr().out == "Done.\n"
    assert bank.payments == [8]


def test_langchain(provider, bob, bank, money, capsys):
    provider.script = [reply(("transfer", money(700)))]
    names = defined_by(LANGCHAIN)
    assert (capsys.readouterr().out, bank.payments) == ("transfer\n", [])
    hold = names["approval_of"](names["result"]["__interrupt__"][0])
    bob.approve(hold["id"], digest=hold["digest"])
    names["agent"].invoke(None, names["config"])
    assert bank.payments == [700]


def test_the_servers_behind_the_gateway(tmp_path):
    rules = {"trustDeclarations": True, "tools": {"order": {"approval": "never"}}}
    with serving(defined_by(FASTAPI)["app"]) as url:
        sources = {
            "mcp": {"command": sys.executable, "args": ["-c", MCP], "env": {"PYTHONPATH": str(PACKAGE / "src")}},
            "rest": {"openapi": f"{url}/openapi.json", "baseUrl": url},
        }
        sources = {kind: {**source, **rules, "prefix": f"{kind}_"} for kind, source in sources.items()}
        with Server(tmp_path, sources=sources) as gateway:
            agent = gateway.client("agent")
            # A server that starts slowly joins later.
            eventually(lambda: "mcp_order" in str(agent.turn(os.urandom(8).hex()).open()["tools"]))
            for kind in sources:
                assert "Tea for alice" in str(agent.call(f"{kind}_order", {"item": "tea"})["output"])
                assert agent.call(f"{kind}_order", {"item": "gin"})["error"]["message"] == "We have only tea."


def test_a_real_webhook_is_verified_and_a_changed_one_is_not(tmp_path, monkeypatch):
    secret = base64.b64encode(os.urandom(32)).decode()
    monkeypatch.setenv("WEBHOOK_SECRET", secret)
    deliveries = queue.Queue()
    with Loopback() as hook:
        hook.answer = lambda request, body: deliveries.put((body, dict(request.headers))) or (200, {}, b"")
        notify = [{"type": "webhook", "url": hook.url, "secret": secret, "details": True}]
        with Server(tmp_path, sources={"bank": BANK_SOURCE}, notify=notify) as server:
            server.client("agent").call("transfer", {"account": "房东", "amount": 700})
            body, headers = deliveries.get(timeout=60)

    event_of = defined_by(WEBHOOK)["event_of"]
    assert event_of(body, headers)["type"] == "approval.requested"
    with pytest.raises(WebhookVerificationError):
        event_of(body.replace(b"700", b"7"), headers)
