import asyncio
import json
import sys

from agent_framework.exceptions import ToolExecutionException
from microsoft_agent import api


async def main():
    async with api:
        functions = {function.name: function for function in api.functions}
        print("@@" + json.dumps(list(functions)), flush=True)
        while line := await asyncio.to_thread(sys.stdin.readline):
            name, arguments = line.split(" ", 1)
            try:
                contents = await functions[name].invoke(arguments=json.loads(arguments))
                seen = [content.text for content in contents]
            except ToolExecutionException as error:
                seen = str(error)
            print("@@" + json.dumps(seen), flush=True)


asyncio.run(main())
