// Decide several open calls together. Each gets a decision, and an outcome, of its own.

import { byId, enable, onPress, write } from "./dom.js";
import { draftOf, keep } from "./drafts.js";
import { count } from "./words.js";

const part = (selector) => byId("batch").querySelector(selector);
const reason = part("input");
let cards = [];
let isBusy = false;

export function openBatch(opened) {
  cards = opened.length > 1 ? opened : [];
  reason.value = draftOf("batch").reason ?? "";
  renderBatch();
}

export function renderBatch() {
  const pending = cards.filter((card) => card.isPending);
  const obstacle = obstacleAmong(pending);
  byId("batch").hidden = !cards.length;
  write(part("h2"), `${count(cards.length, "call")} above, ${pending.length || "none"} pending`);
  write(part(".approve"), `Approve ${count(pending.length, "call")}`);
  write(part(".deny"), `Deny ${count(pending.length, "call")}`);
  const isReady = !isBusy && pending.length > 0 && cards.every((card) => card.call || card.fault);
  enable(part(".approve"), isReady && !obstacle);
  enable(part(".deny"), isReady);
  const failures = cards.filter((card) => card.note[0] === "bad").length;
  const trouble = failures > 0 && `${count(failures, "call")} did not go as planned. Each says why, above.`;
  write(part(".message"), isBusy ? "Deciding them in turn…" : [trouble, obstacle].filter(Boolean).join(" "));
  part(".message").dataset.tone = trouble && !isBusy ? "bad" : "wait";
}

function obstacleAmong(pending) {
  if (pending.some((card) => !card.record)) return "To approve them, show every request first.";
  if (pending.some((card) => card.editor.text !== undefined)) return "A call that you have edited must be approved on its own.";
  return null;
}

// In turn, since one call may depend on an earlier one.
async function decideAll(approved) {
  const [chosen, why] = [cards.filter((card) => card.isPending), reason.value];
  isBusy = true;
  for (const card of chosen) {
    // It may have been opened on its own meanwhile, and edited or decided there.
    const { edit, attempt } = draftOf(card.id);
    if (!attempt?.isRecorded && !(approved && edit !== undefined)) await card.decide(approved, why);
  }
  isBusy = false;
  if (chosen.every((card) => !card.isPending)) keep("batch", { reason: undefined });
  renderBatch();
}

reason.oninput = () => keep("batch", { reason: reason.value });
onPress(part(".approve"), () => decideAll(true));
onPress(part(".deny"), () => decideAll(false));
