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
const discarded = new Set();
let scope = null;
let sending = false;
let trouble = null;
let lastTime = 0;
let watcher = () => {};

export const status = h("div.ss-status", { "aria-live": "polite" });
export const refused = h("div.ss-refused");
/** A refused one is kept until the person has dealt with it, but waits for nothing. */
export const kept = () => [...entries.values()];
export const waiting = () => kept().filter(({ id }) => !refusals.has(id));

/** crypto.randomUUID is missing on plain HTTP. */
export function randomId() {
  const bytes = crypto.getRandomValues(new Uint8Array(12));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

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

export const isRefused = (id) => refusals.has(id);
export const isDiscarded = (id) => discarded.has(id);

/** `onSaved` is called after each exchange with the server, and after a discard. */
export function watch(onSaved) {
  watcher = onSaved;
}

/** `view` is the editor's own id, and the number of the last decision that it was sent. */
export function add(decision, view) {
  const id = view.id + randomId();
  lastTime = Math.max(Date.now(), lastTime + 1);
  const entry = { ...decision, view, id, at: lastTime };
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
  // To take back a refused decision is to discard it.
  for (const { id, type, decision } of entries.values())
    if (type === "undo" && refusals.has(decision)) [id, decision].forEach(remove);
  show();
  const decisions = waiting();
  if (sending || !decisions.length) return;
  sending = true;
  const answer = await post("/api/decisions", { decisions: decisions.slice(0, BATCH) });
  if (answer) {
    answer.saved.forEach(remove);
    for (const [id, why] of Object.entries(answer.refused))
      if (entries.has(id)) refusals.set(id, { why, stale: answer.stale.includes(id) });
  } else {
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  sending = false;
  send();
  if (answer) watcher();
}

/** Whoever has read what changed decides on the present state. */
function retry(id) {
  if (refusals.get(id).stale) entries.get(id).view = null;
  refusals.delete(id);
  send();
}

function discard(id) {
  discarded.add(id);
  remove(id);
  show();
  watcher();
}

function show() {
  const note = entries.size ? ` ${count(entries.size, "decision")} kept in this browser.` : "";
  const [state, text] = trouble
    ? ["offline", trouble + note]
    : entries.size > refusals.size
      ? ["saving", "Saving"]
      : refusals.size
        ? ["offline", `${count(refusals.size, "decision")} not saved`]
        : ["saved", "All saved"];
  status.dataset.state = state;
  status.textContent = text;
  fill(
    refused,
    [...refusals].map(([id, { why, stale }]) =>
      h(
        "div.ss-notice.ss-error",
        { role: "alert" },
        h("span", {}, `Not saved: ${why}`),
        button(stale ? "Save anyway" : "Try again", "", () => retry(id)),
        button("Discard", "", () => discard(id)),
      ),
    ),
  );
}
