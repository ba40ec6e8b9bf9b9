import asyncio
import json

from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    DeferredToolResults,
    ModelMessagesTypeAdapter,
    ModelResponse,
    TextPart,
    ToolCallPart,
    ToolDenied,
    ToolReturnPart,
)
from pydantic_ai.models.function import FunctionModel

from tests.support.frameworks.script import Run, next_calls
from toolnexus_runtime.adapters import pydantic_ai_toolset


class Driver:
    def __init__(self, gateway, turns, folder=None, **options):
        self.turns, self.told = turns, []
        self.agent = Agent(
            FunctionModel(self._reply),
            toolsets=[pydantic_ai_toolset(gateway, **options)],
            output_type=[str, DeferredToolRequests],
        )

    def start(self):
        return self._run("Go.")

    def resume(self, saved, decide=None):
        """Pydantic AI needs an answer, so one that is left to the store is a yes."""
        history, call_ids = json.loads(saved)
        answer = ToolDenied(decide) if isinstance(decide, str) else decide or True
        return self._run(
            message_history=ModelMessagesTypeAdapter.validate_json(history),
            deferred_tool_results=DeferredToolResults(approvals=dict.fromkeys(call_ids, answer)),
        )

    def _run(self, *prompt, **given):
        result = asyncio.run(self.agent.run(*prompt, **given))
        if not isinstance(result.output, DeferredToolRequests):
            return Run(self.told)
        call_ids = [call.tool_call_id for call in result.output.approvals]
        saved = json.dumps([result.all_messages_json().decode(), call_ids])
        return Run(self.told, [result.output.metadata[one] for one in call_ids], saved)

    def _reply(self, messages, info):
        self.offered = info.function_tools
        parts = (part for message in messages for part in message.parts)
        self.told = [part.content for part in parts if isinstance(part, ToolReturnPart)]
        turn = sum(isinstance(message, ModelResponse) for message in messages)
        calls = next_calls(self.turns, turn, self.told)
        made = [ToolCallPart(name, args, call_id) for call_id, name, args in calls]
        return ModelResponse(made or [TextPart("Done.")])
