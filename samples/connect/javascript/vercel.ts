import { createMCPClient } from "@ai-sdk/mcp";

export const client = await createMCPClient({
  transport: {
    type: "http",
    url: `${process.env.TOOLS_URL}/mcp`,
    headers: { Authorization: `Bearer ${process.env.TOOLS_TOKEN}` },
  },
});

// For generateText({ model, tools, prompt }).
export const tools = await client.tools();
