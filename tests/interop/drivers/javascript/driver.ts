// Drives the recipe that argv[2] names, the way its framework calls tools.

import { createInterface } from "node:readline";

type Calls = Record<string, (args: object) => Promise<unknown>>;

const stack = process.argv[2];
const recipe = await import(`./${stack}.ts`);

function each<T>(entries: [string, T][], call: (tool: T, args: object) => Promise<unknown>): Calls {
  return Object.fromEntries(entries.map(([name, tool]) => [name, (args) => call(tool, args)]));
}

async function vercel(): Promise<Calls> {
  const { asSchema } = await import("ai");
  const entries = Object.entries<any>(recipe.tools);
  for (const [, tool] of entries) await asSchema(tool.inputSchema).jsonSchema;
  return each(entries, (tool, args) => tool.execute(args, { toolCallId: "1", messages: [] }));
}

const adapters: Record<string, () => Calls | Promise<Calls>> = {
  vercel,
  mastra: () => each(Object.entries<any>(recipe.tools), (tool, args) => tool.execute(args, {})),
  genkit: () =>
    each<any>(
      recipe.tools.map((tool: any) => [tool.__action.name, tool]),
      (tool, args) => tool(args),
    ),
  langgraph: () =>
    each<any>(
      recipe.tools.map((tool: any) => [tool.name, tool]),
      async ({ name }, args) => {
        const { AIMessage } = await import("@langchain/core/messages");
        const message = new AIMessage({ content: "", tool_calls: [{ id: "1", name, args }] });
        return (await recipe.toolNode.invoke({ messages: [message] })).messages[0].content;
      },
    ),
};

const answer = (value: unknown) => console.log(`@@${JSON.stringify(value)}`);
const calls = await adapters[stack.replace("-rest", "")]();
answer(Object.keys(calls));
for await (const line of createInterface({ input: process.stdin })) {
  const space = line.indexOf(" ");
  const call = calls[line.slice(0, space)](JSON.parse(line.slice(space)));
  answer(await call.catch((error) => `${error.message}`));
}
process.exit();
