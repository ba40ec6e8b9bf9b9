// Everything that a caller wrote reaches the page through `write`, as text.

const REFRESH_MS = 4000;
const VIEWS = {
  pending: { statuses: "pending", empty: "Nothing awaits approval." },
  history: { statuses: "approved,running,done,denied,expired,unknown", empty: "No history yet." },
};
const AFTERMATH = {
  approved: "It runs when its caller comes back for it.",
  unknown: "The outcome is unknown. It will not run again: check the API.",
};
// Characters that cannot be seen, or that reorder their neighbours.
const HIDDEN = /(?![\n\t]|\r\n)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

const byId = (id) => document.getElementById(id);
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const cards = new Map();
let token = sessionStorage.getItem("token");
let view = "pending";
let cursor = null;
let visit = 0;

function spelledOut(text) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(HIDDEN, (character) => character.split("").map(escape).join(""));
}

function write(element, text) {
  element.textContent = spelledOut(text);
}

async function api(path, body) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  const data = await response.json().catch(() => ({}));
  if (response.status === 401) signOut();
  if (!response.ok) throw new Error(data.detail ?? `The server answered ${response.status}.`);
  return data;
}

class Card {
  constructor(approval) {
    this.element = byId("card").content.firstElementChild.cloneNode(true);
    this.path = `approvals/${approval.approval_id}`;
    this.editor = this.part("textarea");
    this.element.dataset.id = approval.approval_id;
    this.part(".approve").onclick = () => this.attempt(() => this.decide(true));
    this.part(".deny").onclick = () => this.attempt(() => this.decide(false));
    this.part(".preview").onclick = () => this.attempt(() => this.preview());
    this.part(".edit").onclick = () => this.setEditing(!this.editing);
    this.part(".outcome").ontoggle = ({ target }) => {
      if (target.open && this.approval.result === undefined) this.attempt(() => this.reload());
    };
    this.editor.oninput = () => this.setPreviewed(false);
    this.show(approval);
  }

  part(selector) {
    return this.element.querySelector(selector);
  }

  show(approval) {
    this.approval = approval;
    const { status, decision } = approval;
    const expiry = status === "pending" ? ` · expires ${when(approval.expires_at)}` : "";
    const asked = `Asked by ${approval.caller} · ${when(approval.created_at)}${expiry}`;
    write(this.part(".tool"), approval.tool);
    write(this.part(".status"), status);
    write(this.part(".facts"), `${asked} · ${approval.approval_id}`);
    write(this.part(".arguments"), approval.arguments_text);
    write(this.part(".decision"), decision ? describe(decision, status) : "");
    write(this.part(".result"), approval.result ?? "");
    this.part(".status").dataset.status = status;
    this.part(".result").classList.toggle("bad", Boolean(approval.is_error));
    this.part(".outcome").hidden = status !== "done" && approval.result === undefined;
    this.part(".controls").hidden = status !== "pending";
    this.setEditing(false);
  }

  setEditing(editing) {
    this.editing = editing;
    this.editor.value = spelledOut(this.approval.arguments_text);
    this.part(".editor").hidden = !editing;
    write(this.part(".edit"), editing ? "Discard edit" : "Edit");
    write(this.part(".request"), this.approval.request);
    this.setPreviewed(true);
  }

  // An edit can be approved only once the request that it makes is on the screen.
  setPreviewed(previewed) {
    this.part(".approve").hidden = !previewed;
    this.part(".preview").hidden = previewed;
    this.part(".request").classList.toggle("outdated", !previewed);
  }

  // The editor's text goes as typed, because parsing it here would round large integers.
  editedField() {
    try {
      JSON.parse(this.editor.value);
    } catch (error) {
      throw new Error(`The arguments are not JSON: ${error.message}`);
    }
    return `"edited_arguments":${this.editor.value}`;
  }

  async preview() {
    const { request } = await api(`${this.path}/preview`, `{${this.editedField()}}`);
    write(this.part(".request"), request);
    this.setPreviewed(true);
  }

  async decide(approved) {
    const reason = this.part(".reason").value.trim() || null;
    const fields = [`"approved":${approved}`, `"reason":${JSON.stringify(reason)}`];
    const isEdited = this.editor.value !== spelledOut(this.approval.arguments_text);
    if (approved && isEdited) fields.push(this.editedField());
    try {
      await api(`${this.path}/decide`, `{${fields.join(",")}}`);
    } finally {
      await this.reload();
      this.part(".outcome").open = true;
    }
  }

  async reload() {
    const approval = await api(this.path);
    if (approval.status !== "pending") this.show(approval);
  }

  async attempt(action) {
    const message = this.part(".message");
    write(message, "");
    this.part(".controls").disabled = true;
    await action().catch((error) => write(message, error.message));
    this.part(".controls").disabled = false;
  }
}

function describe(decision, status) {
  const verb = !decision.approved ? "Denied" : decision.edited_args ? "Edited and approved" : "Approved";
  const reason = decision.reason ? ` Reason: “${decision.reason}”` : "";
  return `${verb} by ${decision.decided_by}, ${when(decision.decided_at)}.${reason} ${AFTERMATH[status] ?? ""}`;
}

// Cards are only ever added at the end, so that no button moves under a finger.
async function load(from = null) {
  const thisVisit = visit;
  const query = new URLSearchParams({ status: VIEWS[view].statuses, ...(from && { cursor: from }) });
  const page = await api(`approvals?${query}`);
  if (thisVisit !== visit) return;
  if (!page.viewer.can_decide) {
    signOut();
    throw new Error("That is an agent's token. Sign in with a reviewer's.");
  }
  sessionStorage.setItem("token", token);
  write(byId("viewer"), page.viewer.name);
  showSignedIn(true);
  if (from || !cards.size) cursor = page.next_cursor;
  for (const approval of page.approvals.filter(({ approval_id }) => !cards.has(approval_id))) {
    const card = new Card(approval);
    cards.set(approval.approval_id, card);
    byId("cards").append(card.element);
  }
  byId("more").hidden = !cursor;
  byId("empty").hidden = cards.size > 0;
  write(byId("empty"), VIEWS[view].empty);
}

function report(work) {
  work.then(
    () => write(byId("alert"), ""),
    (error) => write(byId("alert"), error.message),
  );
}

function clear() {
  visit += 1;
  cards.clear();
  byId("cards").replaceChildren();
}

function open(name) {
  view = name;
  clear();
  for (const tab of document.querySelectorAll("[data-view]")) {
    tab.setAttribute("aria-pressed", tab.dataset.view === name);
  }
  report(load());
}

function showSignedIn(signedIn) {
  byId("sign-in").hidden = signedIn;
  byId("desk").hidden = byId("account").hidden = !signedIn;
}

function signOut() {
  token = null;
  sessionStorage.removeItem("token");
  clear();
  showSignedIn(false);
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  token = byId("token").value.trim();
  byId("token").value = "";
  open("pending");
};
byId("sign-out").onclick = signOut;
byId("more").onclick = () => report(load(cursor));
for (const tab of document.querySelectorAll("[data-view]")) tab.onclick = () => open(tab.dataset.view);
setInterval(() => token && view === "pending" && !document.hidden && report(load()), REFRESH_MS);

if (token) open("pending");
else showSignedIn(false);
