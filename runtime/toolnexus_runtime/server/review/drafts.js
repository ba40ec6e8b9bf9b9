// What a reviewer has typed or tried, for each call. It outlasts a reload and a new sign-in.

let { owner, drafts } = JSON.parse(sessionStorage.getItem("drafts")) ?? { drafts: {} };

/** Another reviewer starts afresh. */
export function adoptDrafts(name) {
  if (name === owner) return;
  [owner, drafts] = [name, {}];
}

/** `{ edit, reason, attempt }`, each of which may be absent. */
export const draftOf = (id) => drafts[id] ?? {};

export function keep(id, changes) {
  drafts[id] = { ...drafts[id], ...changes };
}

function store() {
  try {
    sessionStorage.setItem("drafts", JSON.stringify({ owner, drafts }));
  } catch {
    // An edit of megabytes is over the browser's quota. An older draft must not come back for it.
    sessionStorage.removeItem("drafts");
  }
}

// A hidden tab may be discarded with no further event.
for (const name of ["pagehide", "visibilitychange"]) addEventListener(name, store);
