// Decisions on their way to the project.
//
// Each has its own id and names its own subject. It stays here, mirrored in localStorage, and is
// sent again and again until the server echoes the id; the server stores an id only once. So a
// reload, a closed tab, another page or a dead server delays a decision but cannot lose, double
// or misfile it.

import { button, count, fill, h } from "./dom.js";

const BATCH = 100;
const RETRY_MS = 500;
const TIMEOUT_MS = 30_000;

const entries = new Map();
const refusals = new Map();
let scope = null;
let sending = false;
let trouble = null;
let lastTime = 0;
let watcher = () => {};

export const status = h("div.ss-status", { "aria-live": "polite" });
export const refused = h("div.ss-refused");
export const waiting = () => [...entries.values()];

/** `owner` names the project and the person. Takes over what earlier visits left unsent. */
export function open(owner) {
  if (scope === owner) return;
  scope = owner;
  entries.clear();
  const left = Object.keys(localStorage).filter((key) => key.startsWith(place("")));
  const oldestFirst = left.map((key) => JSON.parse(localStorage[key])).sort((a, b) => a.at - b.at);
  for (const entry of oldestFirst) entries.set(entry.id, entry);
  send();
}

/** `onSaved` is called after each exchange with the server. */
export function watch(onSaved) {
  watcher = onSaved;
}

export function add(decision) {
  // crypto.randomUUID is missing on plain HTTP.
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  const id = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
  lastTime = Math.max(Date.now(), lastTime + 1);
  const entry = { ...decision, id, at: lastTime };
  localStorage.setItem(place(id), JSON.stringify(entry));
  entries.set(id, entry);
  send();
  return id;
}

/** The server's JSON answer, or null where none came. */
export async function post(path, body) {
  let answer = null;
  try {
    const response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...body, scope }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.ok) answer = await response.json();
    trouble = response.ok ? null : await response.text();
  } catch {
    trouble = "No connection.";
  }
  show();
  return answer;
}

const place = (id) => `slotsmith/${scope}/${id}`;

function remove(id) {
  entries.delete(id);
  refusals.delete(id);
  localStorage.removeItem(place(id));
}

async function send() {
  show();
  const decisions = waiting().filter((entry) => !refusals.has(entry.id));
  if (sending || !decisions.length) return;
  sending = true;
  const answer = await post("/api/decisions", { decisions: decisions.slice(0, BATCH) });
  if (answer) {
    answer.saved.forEach(remove);
    for (const [id, why] of Object.entries(answer.refused)) refusals.set(id, why);
  } else {
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  sending = false;
  send();
  if (answer) watcher();
}

function show() {
  const kept = entries.size ? ` ${count(entries.size, "decision")} kept in this browser.` : "";
  const [state, text] = trouble
    ? ["offline", trouble + kept]
    : entries.size > refusals.size
      ? ["saving", "Saving"]
      : refusals.size
        ? ["offline", `${count(refusals.size, "decision")} not saved`]
        : ["saved", "All saved"];
  status.dataset.state = state;
  status.textContent = text;
  fill(
    refused,
    [...refusals].map(([id, why]) =>
      h(
        "div.ss-notice.ss-error",
        { role: "alert" },
        h("span", {}, `Not saved: ${why}`),
        button("Try again", "", () => (refusals.delete(id), send())),
        button("Discard", "", () => (remove(id), show())),
      ),
    ),
  );
}
