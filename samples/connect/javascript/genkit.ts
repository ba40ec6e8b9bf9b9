import { createMcpHost } from "@genkit-ai/mcp";
import { genkit } from "genkit";

export const ai = genkit({});
export const host = createMcpHost({
  name: "tools",
  mcpServers: {
    api: {
      url: `${process.env.TOOLS_URL}/mcp`,
      requestInit: { headers: { Authorization: `Bearer ${process.env.TOOLS_TOKEN}` } },
    },
  },
});

// For ai.generate({ model, prompt, tools }).
export const tools = await host.getActiveTools(ai);
