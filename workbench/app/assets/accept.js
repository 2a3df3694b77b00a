// The button that accepts several cards, under the names that stand in their boxes.

import { button, fill } from "./dom.js";

/** Streamlit makes a class of each container's key. Cards on other pages have no box. */
const boxOf = (key) =>
  document.querySelector(`.st-key-card-${key.replace(/[^\w-]/g, "-")} input[type=text]`);

export default function mount(root, { caption, cards, primary }, notify) {
  const accept = () =>
    notify({ names: Object.fromEntries(cards.filter(boxOf).map((key) => [key, boxOf(key).value])) });
  fill(root, button(caption, "", accept, primary ? "ss-primary" : ""));
}
