import { ToolNode } from "@langchain/langgraph/prebuilt";
import { MCPAdapter } from "@langchain/mcp-adapters";

export const adapter = new MCPAdapter({
  servers: {
    api: {
      url: `${process.env.TOOLS_URL}/mcp`,
      headers: { Authorization: `Bearer ${process.env.TOOLS_TOKEN}` },
    },
  },
});

// For model.bindTools(tools) and graph.addNode("tools", toolNode).
export const tools = await adapter.listTools();
export const toolNode = new ToolNode(tools);
