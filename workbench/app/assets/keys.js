// One key listener for the life of the page, which serves whichever editor is on screen.

import { takeKey } from "./picker.js";

let editor = null;

/** `onKey(key, event)` says whether it used the key. */
export function listen(root, onKey) {
  editor = { root, onKey };
}

/** Letters and digits in lower case, by their place on the keyboard in layouts without them. */
function keyOf(event) {
  if (event.key.length > 1 || /[a-z0-9?]/i.test(event.key)) return event.key.toLowerCase();
  return /^(?:Key|Digit)(.)$/.exec(event.code)?.[1].toLowerCase() ?? event.key;
}

function belongsToTarget(event) {
  const target = event.target;
  if (target.closest("input, textarea, select, [contenteditable]")) return true;
  return (
    ["Enter", " "].includes(event.key) && target.matches(":is(a, button, summary):focus-visible")
  );
}

document.addEventListener(
  "keydown",
  (event) => {
    if (!editor?.root.isConnected || takeKey(event)) return;
    if (belongsToTarget(event) || event.altKey) return;
    let key = keyOf(event);
    if (event.ctrlKey || event.metaKey) {
      if (key !== "z") return;
      key = "u";
    }
    // A key that is held down must not answer cards that nobody has read.
    const held = event.repeat && !key.startsWith("arrow");
    if (held || editor.onKey(key, event)) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  true,
);

// Streamlit answers a lost server with a modal dialog. An editor goes on working, and says so itself.
new MutationObserver(() => {
  if (editor?.root.isConnected)
    document.querySelector("[data-testid=stDialog] [aria-label=Close]")?.click();
}).observe(document.body, { childList: true });
