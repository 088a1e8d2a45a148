import asyncio
import json
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse, ToolCallRequest
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.errors import GraphInterrupt
from langgraph.types import Command, Interrupt

from .._async_client import AsyncTurn
from .._client import Turn
from .._transport import Plan, Result, arun, run
from ..types import Answer, Hold, Prepared, Step
from ._reading import last_response, listening, mended, results_with_files, step_of, with_file_parts

TurnSource = Turn | AsyncTurn | Callable[[Any], Turn | AsyncTurn]
"""A turn or, for a graph that serves many, a function of the invocation's `context`. It is called at each step."""

_INTERRUPT_TYPE = "countersign_approval"
# Where LangGraph puts the invocation's `Runtime`. Its `get_runtime` fails in async code on Python 3.10.
_RUNTIME_KEY = "__pregel_runtime"


def _turn_of(source: TurnSource, context: object) -> Turn | AsyncTurn:
    turn = source(context) if callable(source) else source
    if not isinstance(turn, Turn | AsyncTurn):
        raise TypeError("Expected what a Countersign client's turn() returned.")
    if callable(source) and not turn._plans.was_given_id:
        raise ValueError("The function is called at each step, so it must give turn() the id of the user's message.")
    return turn


def _run(turn: Turn | AsyncTurn, plan: Plan[Result]) -> Result:
    if isinstance(turn, AsyncTurn):
        raise TypeError("An AsyncCountersign's turn needs ainvoke or astream. For invoke, use Countersign.")
    return run(plan, turn._http)


async def _arun(turn: Turn | AsyncTurn, plan: Plan[Result]) -> Result:
    if isinstance(turn, AsyncTurn):
        return await arun(plan, turn._http)
    return await asyncio.to_thread(run, plan, turn._http)


def tools(turn: Turn) -> list[Any]:
    """The turn's tools, for any chat model's `bind_tools`. Ask before each request: a search for tools adds some."""
    return _run(turn, turn._plans.prepare_step())["tools"]


async def atools(turn: Turn | AsyncTurn) -> list[Any]:
    return (await _arun(turn, turn._plans.prepare_step()))["tools"]


def with_files(turn: Turn, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The messages for a model's request, with the files that results describe. `Governed` does this itself."""
    prepared = _run(turn, turn._plans.prepare_step(filesOf=results_with_files(messages)))
    return with_file_parts(messages, prepared["files"])


async def awith_files(turn: Turn | AsyncTurn, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
    prepared = await _arun(turn, turn._plans.prepare_step(filesOf=results_with_files(messages)))
    return with_file_parts(messages, prepared["files"])


def approval_of(interrupt: Interrupt) -> Hold | None:
    """The approval that one of a result's `__interrupt__` shows, if Countersign raised it."""
    value = interrupt.value
    return value["approval"] if isinstance(value, dict) and value.get("type") == _INTERRUPT_TYPE else None


def _pause_if_held(answer: Answer, config: RunnableConfig | None) -> None:
    """A graph with no checkpointer cannot pause, so its model is told that the call is waiting."""
    configurable = (config or {}).get("configurable", {})
    if "hold" not in answer or not configurable.get(CONFIG_KEY_CHECKPOINTER):
        return
    # `interrupt()` would return if the graph had been resumed with a value, and the call may still be held.
    value = {"type": _INTERRUPT_TYPE, "tool_call_id": answer["id"], "approval": answer["hold"]}
    shown = Interrupt.from_ns(value, configurable["checkpoint_ns"])
    # A queued call must stay unanswered too, but has nothing to show until its own turn comes.
    raise GraphInterrupt([shown] if answer["outcome"]["status"] == "held" else [])


def _result(answer: Answer, name: str) -> ToolMessage:
    status = "error" if answer["isError"] else "success"
    return ToolMessage(answer["text"], tool_call_id=answer["id"], name=name, status=status)


def _own_tool_names(request: ModelRequest[Any]) -> list[str]:
    names = [tool.get("function", tool).get("name") if isinstance(tool, dict) else tool.name for tool in request.tools]
    return [name for name in names if name]


def _prepare(turn: Turn | AsyncTurn, request: ModelRequest[Any]) -> Plan[Prepared]:
    return turn._plans.prepare_step(hostTools=_own_tool_names(request), filesOf=results_with_files(request.messages))


def _equipped(request: ModelRequest[Any], prepared: Prepared) -> ModelRequest[Any]:
    messages = with_file_parts(request.messages, prepared["files"])
    return request.override(messages=messages, tools=[*request.tools, *prepared["tools"]])


def _record(
    turn: Turn | AsyncTurn, request: ModelRequest[Any], response: ModelResponse[Any], streamed: dict[str, str]
) -> Plan[None]:
    """Mends the response in place, and reports one that has no call for `wrap_tool_call` to send."""
    response.result = [mended(each, streamed) if isinstance(each, AIMessage) else each for each in response.result]
    step = step_of([*request.messages, *response.result])
    own = _own_tool_names(request)
    # Such a response may end the turn, or lead to results that the server never sees.
    if all(call["name"] in own for call in step["calls"]):
        yield from turn._plans.answer_step(**step, unregistered="return")


class Governed(AgentMiddleware[Any, Any, Any]):
    """Middleware for `create_agent`, which gives the model the turn's tools beside the agent's own."""

    def __init__(self, turn: TurnSource) -> None:
        self._source = turn
        # The agent asks about each call of a response at once, and they share one request.
        self._steps: dict[object, Future[Step]] = {}
        self._async_steps: dict[object, asyncio.Task[Step]] = {}

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        turn = _turn_of(self._source, request.runtime.context)
        prepared = _run(turn, _prepare(turn, request))
        with listening() as streamed:
            response = handler(_equipped(request, prepared))
        _run(turn, _record(turn, request, response, streamed.by_id()))
        return response

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        turn = _turn_of(self._source, request.runtime.context)
        prepared = await _arun(turn, _prepare(turn, request))
        with listening() as streamed:
            response = await handler(_equipped(request, prepared))
        await _arun(turn, _record(turn, request, response, streamed.by_id()))
        return response

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], ToolMessage | Command[Any]]
    ) -> ToolMessage | Command[Any]:
        if request.tool is not None:
            return handler(request)
        turn, plan, key = self._step_for(request)
        mine: Future[Step] = Future()
        shared = self._steps.setdefault(key, mine)
        if shared is mine:
            try:
                mine.set_result(_run(turn, plan))
            except BaseException as error:
                mine.set_exception(error)
            finally:
                del self._steps[key]
        return self._answer(request, shared.result()) or handler(request)

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolMessage | Command[Any]]]
    ) -> ToolMessage | Command[Any]:
        if request.tool is not None:
            return await handler(request)
        turn, plan, step_key = self._step_for(request)
        key = (asyncio.get_running_loop(), step_key)
        if key not in self._async_steps:
            self._async_steps[key] = asyncio.create_task(_arun(turn, plan))
            self._async_steps[key].add_done_callback(lambda _: self._async_steps.pop(key))
        return self._answer(request, await asyncio.shield(self._async_steps[key])) or await handler(request)

    def _step_for(self, request: ToolCallRequest) -> tuple[Turn | AsyncTurn, Plan[Step], object]:
        turn = _turn_of(self._source, request.runtime.context)
        step = step_of(request.state["messages"])
        server = turn._plans.server
        key = (server.url, *server.headers.values(), turn.conversation, turn.id, json.dumps(step))
        return turn, turn._plans.answer_step(**step, unregistered="return"), key

    @staticmethod
    def _answer(request: ToolCallRequest, step: Step) -> ToolMessage | None:
        for answer in step["answers"]:
            if answer["id"] == request.tool_call["id"]:
                _pause_if_held(answer, request.runtime.config)
                return _result(answer, request.tool_call["name"])
        return None


def tool_node(turn: TurnSource) -> Runnable[Any, dict[str, list[BaseMessage]]]:
    """A node in place of `ToolNode`. It answers the calls of the last `AIMessage` in the state's `messages`.

    Send every response to it, so that it also sees calls with malformed JSON and the answer that ends the turn.
    """

    def turn_in(config: RunnableConfig) -> Turn | AsyncTurn:
        return _turn_of(turn, getattr(config.get("configurable", {}).get(_RUNTIME_KEY), "context", None))

    def answer_all(turn: Turn | AsyncTurn, state: Any, config: RunnableConfig) -> Plan[dict[str, list[BaseMessage]]]:
        history = state["messages"] if isinstance(state, dict) else state.messages
        _, original = last_response(history)
        message = mended(original)
        names = {call["id"]: call["name"] for call in message.tool_calls}
        step = yield from turn._plans.answer_step(**step_of(history))
        # A mended message has the id of the original, so it takes its place in the state.
        messages: list[BaseMessage] = [] if message is original else [message]
        for answer in step["answers"]:
            _pause_if_held(answer, config)
            messages.append(_result(answer, names[answer["id"]]))
        return {"messages": messages}

    def node(state: Any, config: RunnableConfig) -> dict[str, list[BaseMessage]]:
        current = turn_in(config)
        return _run(current, answer_all(current, state, config))

    async def anode(state: Any, config: RunnableConfig) -> dict[str, list[BaseMessage]]:
        current = turn_in(config)
        return await _arun(current, answer_all(current, state, config))

    return RunnableLambda(node, afunc=anode, name="tools")
