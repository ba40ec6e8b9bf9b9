"""The model providers' HTTP APIs, answering from a script, for their SDKs to be pointed at."""

import json

from tests.support.frameworks.script import next_calls
from tests.support.upstream import Reply, Upstream


def _chat(body):
    messages = body["messages"]
    told = [one["content"] for one in messages if one["role"] == "tool"]
    calls = yield sum(one["role"] == "assistant" for one in messages), told
    made = [
        {"id": id_, "type": "function", "function": {"name": name, "arguments": _text(args)}}
        for id_, name, args in calls
    ]
    message = {"role": "assistant", "content": None if made else "Done.", "tool_calls": made}
    yield {"id": "1", "choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}


def _responses(body):
    items = [one for one in body["input"] if "call_id" in one]
    told = [one["output"] for one in items if "output" in one]
    calls = yield len({one["call_id"].split("_")[1] for one in items}), told
    made = [
        {"type": "function_call", "call_id": id_, "name": name, "arguments": _text(args)}
        for id_, name, args in calls
    ]
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    yield {
        "id": "1",
        "output": made or [{"type": "message", "role": "assistant", "content": [text]}],
    }


def _anthropic(body):
    messages = body["messages"]
    blocks = [block for one in messages[1:] for block in one["content"]]
    told = [block["content"] for block in blocks if block["type"] == "tool_result"]
    calls = yield sum(one["role"] == "assistant" for one in messages), told
    made = [{"type": "tool_use", "id": id_, "name": name, "input": a} for id_, name, a in calls]
    content = made or [{"type": "text", "text": "Done."}]
    yield {"id": "1", "type": "message", "role": "assistant", "content": content}


def _gemini(body):
    parts = [part for one in body["contents"] for part in one["parts"]]
    responses = [
        part["functionResponse"]["response"] for part in parts if "functionResponse" in part
    ]
    told = [one.get("output", one.get("error")) for one in responses]
    calls = yield sum(one.get("role") == "model" for one in body["contents"]), told
    made = [{"functionCall": {"name": name, "args": args}} for _, name, args in calls]
    yield {"candidates": [{"content": {"role": "model", "parts": made or [{"text": "Done."}]}}]}


def _text(args):
    return args if isinstance(args, str) else json.dumps(args)


# Each gives the turn and what the model was told, takes the calls to make, and gives the response.
_BY_PATH = {
    "/completions": _chat,
    "/responses": _responses,
    "/messages": _anthropic,
    ":generateContent": _gemini,
}


class Provider(Upstream):
    """Set `turns`. Afterwards, `told` has the results that the model has read."""

    def __init__(self):
        super().__init__()
        self.reply, self.turns, self.told = self._answer, [], []

    def _answer(self, request):
        steps = next(api for end, api in _BY_PATH.items() if request.path.endswith(end))(
            request.json
        )
        turn, self.told = next(steps)
        return Reply(body=json.dumps(steps.send(next_calls(self.turns, turn, self.told))))
