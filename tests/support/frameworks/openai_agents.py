import asyncio

from agents import Agent, Runner, RunState, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from tests.support.frameworks.script import Run, next_calls
from toolnexus_runtime.adapters import openai_agents_approval, openai_agents_tools

set_tracing_disabled(True)


class Driver:
    def __init__(self, gateway, turns, folder=None, **options):
        self.gateway, self.turns, self.told = gateway, turns, []
        model = ScriptedModel([ModelStep.respond(self._reply)] * 50)
        self.agent = Agent("clerk", model=model, tools=openai_agents_tools(gateway, **options))

    def start(self):
        return asyncio.run(self.run("Go."))

    def resume(self, saved, decide=None, **how):
        """`decide` is True, the reason for a denial, or None: the SDK then needs a yes too."""

        async def resumed():
            state = await RunState.from_string(self.agent, saved)
            for item in state.get_interruptions():
                if isinstance(decide, str):
                    state.reject(item, rejection_message=decide, **how)
                else:
                    state.approve(item, **how)
            return await self.run(state)

        return asyncio.run(resumed())

    async def run(self, given):
        result = await Runner.run(self.agent, given)
        found = [await openai_agents_approval(self.gateway, one) for one in result.interruptions]
        saved = result.to_state().to_string() if found else ""
        return Run(self.told, [one and one.as_json() for one in found], saved)

    def _reply(self, call):
        items = [item for item in call.input if "call_id" in item]
        self.told = [item["output"] for item in items if "output" in item]
        turn = len({item["call_id"].split("_")[1] for item in items})
        calls = next_calls(self.turns, turn, self.told)
        made = [function_call(name, args, call_id=call_id) for call_id, name, args in calls]
        return made or [assistant_message("Done.")]
