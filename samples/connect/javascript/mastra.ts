import { MCPClient } from "@mastra/mcp";

export const client = new MCPClient({
  servers: {
    api: {
      url: new URL(`${process.env.TOOLS_URL}/mcp`),
      requestInit: { headers: { Authorization: `Bearer ${process.env.TOOLS_TOKEN}` } },
    },
  },
});

// For new Agent({ name, instructions, model, tools }).
export const tools = await client.listTools();
