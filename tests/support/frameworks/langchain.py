import asyncio
import json
from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command

from tests.support.frameworks.script import Run, next_calls
from toolnexus_runtime.adapters import langchain_tools

CONFIG = {"configurable": {"thread_id": "1"}}
START_OF_RUN = {"messages": [{"role": "user", "content": "Go."}]}


class ScriptedChat(BaseChatModel):
    turns: Any
    told: Any = ()
    offered: Any = ()

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        self.offered = [convert_to_openai_tool(tool) for tool in tools]
        return self

    def _generate(self, messages, *others, **options):
        self.told = [one.content for one in messages if isinstance(one, ToolMessage)]
        turn = sum(isinstance(one, AIMessage) for one in messages)
        calls = next_calls(self.turns, turn, self.told)
        made = [{"id": call_id, "name": name, "args": args} for call_id, name, args in calls]
        message = AIMessage("" if made else "Done.", tool_calls=made)
        return ChatResult(generations=[ChatGeneration(message=message)])


class Driver:
    """`create_agent`, which gives each call a task of its own, through `ainvoke`."""

    def __init__(self, gateway, turns, folder, **options):
        self.model, self.tools = ScriptedChat(turns=turns), langchain_tools(gateway, **options)
        self.checkpoints = str(Path(folder, "checkpoints.sqlite3"))

    def start(self):
        return self.run(START_OF_RUN)

    def resume(self, saved, decide=None):
        decision = {"type": "approve"} if decide is True else {"type": "reject", "message": decide}
        answers = {
            pause_id: {"approval_id": approval_id, **decision} if decide else True
            for pause_id, approval_id in json.loads(saved).items()
        }
        return self.run(Command(resume=answers))

    def run(self, given):
        pauses = self.invoke(given).get("__interrupt__", [])
        saved = json.dumps({pause.id: pause.value["approval_id"] for pause in pauses})
        return Run(self.model.told, [pause.value for pause in pauses], saved)

    def invoke(self, given):
        async def invoked():
            async with AsyncSqliteSaver.from_conn_string(self.checkpoints) as saver:
                agent = create_agent(self.model, self.tools, checkpointer=saver)
                return await agent.ainvoke(given, CONFIG)

        return asyncio.run(invoked())


class ToolNodeDriver(Driver):
    """A graph whose one node makes all the calls of a turn, in threads, through `invoke`."""

    def graph(self, saver):
        builder = StateGraph(MessagesState)
        builder.add_node("model", lambda state: {"messages": self.model.invoke(state["messages"])})
        builder.add_node("tools", ToolNode(self.tools))
        builder.add_edge(START, "model").add_edge("tools", "model")
        builder.add_conditional_edges("model", tools_condition)
        return builder.compile(checkpointer=saver)

    def invoke(self, given):
        with SqliteSaver.from_conn_string(self.checkpoints) as saver:
            return self.graph(saver).invoke(given, CONFIG)
