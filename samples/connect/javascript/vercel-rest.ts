import { jsonSchema, type ToolSet } from "ai";
import { ToolnexusClient, vercelTools } from "toolnexus-client";

const client = new ToolnexusClient({ url: process.env.TOOLS_URL!, token: process.env.TOOLS_TOKEN! });

export const tools: ToolSet = await vercelTools(client, jsonSchema, { approvalSeconds: 2 });
