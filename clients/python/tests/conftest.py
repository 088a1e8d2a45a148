import os
from uuid import uuid4

import pytest
from support.bank import Bank
from support.provider import Provider
from support.server import BANK_SOURCE, Server

# The tests and their child processes speak only to their own servers on loopback.
for name in list(os.environ):
    if name.upper().startswith(("LANGSMITH_", "LANGCHAIN_", "OPENAI_", "ANTHROPIC_", "COUNTERSIGN_", "OTEL_")):
        del os.environ[name]
os.environ.update(LANGSMITH_TRACING="false", OTEL_SDK_DISABLED="true", DO_NOT_TRACK="1", no_proxy="127.0.0.1,localhost")


@pytest.fixture(scope="session")
def shared_bank():
    with Bank() as bank:
        yield bank


@pytest.fixture
def bank(shared_bank):
    shared_bank.reset()
    return shared_bank


@pytest.fixture(scope="session")
def server(tmp_path_factory, shared_bank):
    with Server(
        tmp_path_factory.mktemp("server"), {"BANK_URL": shared_bank.url}, sources={"bank": BANK_SOURCE}
    ) as server:
        yield server


@pytest.fixture(scope="session")
def agent(server):
    """Alice's agent, whose key cannot approve."""
    with server.client("agent") as client:
        yield client


@pytest.fixture(scope="session")
def bob(server):
    """A manager."""
    with server.client("bob") as client:
        yield client


@pytest.fixture
def account():
    """It also names the test's conversation, so that tests share nothing in the server."""
    return f"A-{uuid4().hex[:8]}"


@pytest.fixture
def money(account):
    return lambda amount: {"account": account, "amount": amount}


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider
