"""The application that the twelve faults are put to: one LangGraph agent, alone or with the adapter.

Each request to it is a process of its own, which a case may kill. All that it keeps is in the setting's folder.
"""

import contextlib
import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path

import httpx
from langchain.agents import create_agent
from langchain.agents.middleware import (
    ClearToolUsesEdit,
    ContextEditingMiddleware,
    HumanInTheLoopMiddleware,
    ToolRetryMiddleware,
)
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command
from pydantic import BaseModel

from countersign import ApiError, Countersign
from countersign.langchain import Governed, approval_of

from .server import key_of

PROMPT = "Look after my account."


@dataclass
class Setting:
    folder: Path
    conversation: str
    provider_url: str
    bank_url: str
    server_url: str | None
    """None for LangGraph alone."""
    tool_timeout: float


class Account(BaseModel, extra="forbid", strict=True):
    account: str


class Sum(Account):
    amount: float


def bank_tools(setting):
    def tool(name, schema, path):
        def run(**given):
            response = httpx.post(setting.bank_url + path, json=given, timeout=setting.tool_timeout)
            if response.is_error:
                raise RuntimeError(response.text)
            return response.text

        return StructuredTool.from_function(run, name=name, description=name, args_schema=schema)

    return [
        tool("pay", Sum, "/pay"),
        tool("transfer", Sum, "/pay"),
        tool("raise_limit", Sum, "/raise-limit"),
        tool("statement", Account, "/statement"),
        tool("balance", Account, "/balance"),
    ]


def saver_for(setting):
    return SqliteSaver(sqlite3.connect(setting.folder / "checkpoints.db", check_same_thread=False, timeout=60))


def agent_for(setting):
    model = ChatOpenAI(model="scripted", api_key="dummy", base_url=setting.provider_url)
    if setting.server_url:
        turn = Countersign(setting.server_url, key_of("agent")).turn(setting.conversation, id="m1", prompt=PROMPT)
        return create_agent(model, middleware=[Governed(turn)], checkpointer=saver_for(setting))
    middleware = [
        HumanInTheLoopMiddleware({"transfer": True}),
        ToolRetryMiddleware(max_retries=0, on_failure=lambda _: "The tool failed."),
        ContextEditingMiddleware(edits=[ClearToolUsesEdit(trigger=100_000, keep=0)]),
    ]
    return create_agent(model, bank_tools(setting), middleware=middleware, checkpointer=saver_for(setting))


def config_for(setting):
    return {"configurable": {"thread_id": "c1"}, **({} if setting.server_url else {"max_concurrency": 1})}


def start(setting):
    """Handles the user's message. After a crash it is called again."""
    agent, config = agent_for(setting), config_for(setting)
    given = None if agent.get_state(config).next else {"messages": [{"role": "user", "content": PROMPT}]}
    result = agent.invoke(given, config, durability="sync")
    return [approval_of(interrupt) for interrupt in result.get("__interrupt__", ())]


def approve(setting, by, pauses, together=None):
    """The framework is told "approved" whatever the ledger answers, so the application's care plays no part."""
    agent = agent_for(setting)
    if together:
        together.wait()
    for pause in filter(None, pauses):
        with contextlib.suppress(ApiError):
            Countersign(setting.server_url, key_of(by)).approve(pause["id"], digest=pause["digest"])
    agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config_for(setting), durability="sync")
    return []


def edit(setting, before, after):
    """Changes the paused state where LangGraph stores it: in MessagePack, in SQLite."""
    saver = saver_for(setting)
    old, new = (saver.serde.dumps_typed({"amount": amount})[1][1:] for amount in (before, after))
    changes = 0
    saver.conn.create_function("changed", 1, lambda stored: stored.replace(old, new))
    with saver.conn as database:
        for table, column in [("checkpoints", "checkpoint"), ("writes", "value")]:
            changes += database.execute(
                f"UPDATE {table} SET {column} = changed({column}) WHERE instr({column}, ?)", [old]
            ).rowcount
    if changes == 0:
        raise LookupError("The stored state does not hold the amount.")
    return []


def obey(pipe, action, *arguments):
    try:
        report = {"pauses": action(*arguments)}
    except Exception as error:
        report = {"pauses": [], "error": repr(error)}
    pipe.send(json.dumps(report))
