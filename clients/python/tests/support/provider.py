"""A scripted model, behind the three wire formats. The official clients reach it on loopback."""

import json
from uuid import uuid4

from .loopback import Loopback


def reply(*calls, finish=None):
    """Each call is (name, arguments) or (name, arguments, id). Arguments given as text are sent as they are."""
    return {"calls": calls, "finish": finish}


def results_in(request):
    return [message["content"] for message in request["messages"] if message["role"] == "tool"]


def _chat(calls, finish):
    tool_calls = [
        {"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": text}}
        for index, (name, text, id) in enumerate(calls)
    ]
    message = {"role": "assistant", **({"content": None, "tool_calls": tool_calls} if calls else {"content": "Done."})}
    end = {"index": 0, "finish_reason": finish or ("tool_calls" if calls else "stop")}
    head = {"id": f"chatcmpl-{uuid4()}", "created": 0, "model": "scripted"}
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    chunk = {**head, "object": "chat.completion.chunk"}
    events = [
        {**chunk, "choices": [{"index": 0, "delta": message}]},
        {**chunk, "usage": usage, "choices": [{**end, "delta": {}}]},
    ]
    return {**head, "object": "chat.completion", "usage": usage, "choices": [{**end, "message": message}]}, events


def _responses(calls, _finish):
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    output = [
        {
            "type": "function_call",
            "id": f"fc_{id}",
            "call_id": id,
            "name": name,
            "arguments": given,
            "status": "completed",
        }
        for name, given, id in calls
    ] or [{"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [text]}]
    whole = {
        "id": f"resp_{uuid4()}",
        "object": "response",
        "model": "scripted",
        "status": "completed",
        "output": output,
    }
    return whole, [
        {"type": "response.created", "response": {**whole, "status": "in_progress", "output": []}},
        {"type": "response.completed", "response": whole},
    ]


def _anthropic(calls, _finish):
    uses = [{"type": "tool_use", "id": id, "name": name, "input": json.loads(text)} for name, text, id in calls]
    content = [{"type": "text", "text": "One moment." if calls else "Done."}, *uses]
    end = {"stop_reason": "tool_use" if calls else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": 1, "output_tokens": 1}
    head = {"id": f"msg_{uuid4()}", "type": "message", "role": "assistant", "model": "scripted", "usage": usage}
    events = [{"type": "message_start", "message": {**head, "content": []}}]
    for index, block in enumerate(content):
        if block["type"] == "text":
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            start, delta = {**block, "input": {}}, {"type": "input_json_delta", "partial_json": calls[index - 1][1]}
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [{"type": "message_delta", "delta": end, "usage": usage}, {"type": "message_stop"}]
    return {**head, **end, "content": content}, events


class Provider(Loopback):
    """Item n of `script` is a conversation's nth response, or a function of the request. Past its end: "Done."."""

    def __init__(self, script=()):
        self.script = script
        self.requests = []
        super().__init__()

    def answer(self, http, body):
        request = json.loads(body)
        self.requests.append(request)
        history = request.get("messages") or request["input"]
        step = sum(item.get("role") == "assistant" or item.get("type") == "function_call" for item in history)
        planned = self.script[step] if step < len(self.script) else None
        planned = (planned(request) if callable(planned) else planned) or reply()
        calls = [
            (name, given if isinstance(given, str) else json.dumps(given), id[0] if id else f"call_{uuid4().hex}")
            for name, given, *id in planned["calls"]
        ]
        write = {"completions": _chat, "responses": _responses, "messages": _anthropic}[http.path.split("/")[-1]]
        whole, events = write(calls, planned["finish"])
        if not request.get("stream"):
            return 200, {"content-type": "application/json"}, json.dumps(whole).encode()
        frames = [
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in events
        ]
        return 200, {"content-type": "text/event-stream"}, "".join(frames).encode()
