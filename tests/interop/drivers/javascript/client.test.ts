import assert from "node:assert/strict";
import { test } from "node:test";
import { ProblemError, ToolnexusClient, type Result, type Waiting } from "toolnexus-client";

const url = process.env.TOOLS_URL!;
const agent = new ToolnexusClient({ url, token: process.env.TOOLS_TOKEN! });
const reviewer = new ToolnexusClient({ url: `${url}/`, token: process.env.REVIEWER_TOKEN! });

const problem = (kind: string) => (error: unknown) =>
  error instanceof ProblemError && error.kind === kind;

async function parkDeletion() {
  const created = (await agent.invoke("create_item", { name: "Crate" })) as Result;
  const item = { item_id: JSON.parse(created.result).id };
  return { item, id: ((await agent.invoke("delete_item", item)) as Waiting).approval_id };
}

test("tools are listed by tag", async () => {
  const names = (await agent.listTools({ tags: ["files"] })).map((tool) => tool.name);
  assert.deepEqual(names, ["upload_file", "download_file"]);
});

test("an idempotency key runs a call once", async () => {
  const create = () => agent.invoke("create_item", { name: "Cart" }, { idempotencyKey: "cart" });
  const first = await create();
  assert.deepEqual(await create(), { ...first, cached: true });
});

test("problems have kinds", async () => {
  await assert.rejects(new ToolnexusClient({ url, token: "x" }).listTools(), problem("unauthorized"));
  await assert.rejects(agent.invoke("nothing?"), problem("tool-not-found"));
  await assert.rejects(agent.invoke("get_item"), problem("tool-args-invalid"));
  await assert.rejects(agent.invoke("get_item", { item_id: 999 }), problem("tool-error"));
});

test("a caller waits while a reviewer approves", async () => {
  const { item, id } = await parkDeletion();
  assert.equal((await agent.waitForApproval(id, { seconds: 0 })).status, "pending_approval");
  await assert.rejects(agent.decide(id, { approved: true }), problem("forbidden"));
  const pending = (await reviewer.listApprovals()).find((one) => one.approval_id === id);
  assert.deepEqual(pending?.arguments, item);
  const outcomes = [agent.waitForApproval(id), reviewer.decide(id, { approved: true })];
  assert.deepEqual((await Promise.all(outcomes)).map((one) => one.status), ["ok", "ok"]);
  assert.equal((await agent.getApproval(id)).status, "done");
});

test("a wait ends at a denial or a signal", async () => {
  const { id } = await parkDeletion();
  const signal = AbortSignal.timeout(50);
  await assert.rejects(agent.waitForApproval(id, { signal }), { name: "TimeoutError" });
  assert.equal((await reviewer.decide(id, { approved: false })).status, "denied");
  await assert.rejects(agent.waitForApproval(id), problem("approval-denied"));
});
