"""The official clients' objects, as they are. The model is scripted."""

import asyncio
import inspect
import json
from operator import attrgetter

import anthropic
import openai
import pytest
from support.provider import reply
from support.server import key_of

from countersign import AsyncCountersign

FORMATS = {
    "openai-chat": (openai.OpenAI, openai.AsyncOpenAI, "chat.completions", "messages", {}),
    "openai-responses": (openai.OpenAI, openai.AsyncOpenAI, "responses", "input", {}),
    "anthropic": (anthropic.Anthropic, anthropic.AsyncAnthropic, "messages", "messages", {"max_tokens": 100}),
}


async def settled(value):
    return await value if inspect.isawaitable(value) else value


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
@pytest.mark.parametrize("way", ["whole", "stream", "helper"])
@pytest.mark.parametrize("format", FORMATS)
def test_a_loop_of_ones_own(server, agent, provider, bank, money, account, format, way, is_async):
    sync_sdk, async_sdk, path, history_field, more = FORMATS[format]
    provider.script = [reply(("pay", money(8)))]

    async def main():
        sdk = (async_sdk if is_async else sync_sdk)(base_url=provider.url, api_key="dummy")
        endpoint = attrgetter(path)(sdk)
        client = AsyncCountersign(server.url, key_of("agent")) if is_async else agent
        turn = client.turn(account, prompt="Pay 8.", format=format)
        history = [*(await settled(turn.open()))["messages"], {"role": "user", "content": "Pay 8."}]
        for _ in range(2):
            request = {"model": "scripted", "tools": turn.tools, history_field: history, **more}
            if way != "helper":
                handled = await settled(turn.handle(await settled(endpoint.create(**request, stream=way == "stream"))))
            elif is_async:
                async with endpoint.stream(**request) as stream:
                    handled = await turn.handle(stream)
            else:
                with endpoint.stream(**request) as stream:
                    handled = turn.handle(stream)
            history += handled["messages"]
        await settled(sdk.close())
        if is_async:
            await client.close()
        return handled, history

    handled, history = asyncio.run(main())
    assert handled["text"] == "Done."
    assert bank.payments == [8]
    assert "PAY-1" in json.dumps(provider.requests[1])
    assert "parsed" not in json.dumps(history)


def test_a_cut_off_response_runs_nothing_and_other_tools_come_back(agent, provider, bank, money, account):
    create = openai.OpenAI(base_url=provider.url, api_key="dummy").chat.completions.create
    request = {"model": "scripted", "messages": [{"role": "user", "content": "Pay."}]}
    turn = agent.turn(account)
    provider.script = [reply(("pay", money(8)), finish="length")]
    assert turn.handle(create(**request))["outcomes"][0]["status"] == "failed"
    provider.script = [reply(("weather", {}))]
    assert turn.handle(create(**request), unregistered="return")["unhandled"][0]["name"] == "weather"
    assert bank.payments == []
