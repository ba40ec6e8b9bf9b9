import { createTool } from "@mastra/core/tools";
import { mastraTools, ToolnexusClient } from "toolnexus-client";

const client = new ToolnexusClient({ url: process.env.TOOLS_URL!, token: process.env.TOOLS_TOKEN! });

export const tools = await mastraTools(client, createTool, { approvalSeconds: 2 });
