// What stands beside an editor: the slots on the number keys, and the other keys.

import { button, chip, h } from "./dom.js";

export function sidePanel(keys, turnEditor) {
  const slots = (turnEditor ? turnEditor.quick : []).map((label, index) =>
    button(
      [h("kbd", {}, String(index + 1)), chip(label)],
      "",
      () => turnEditor.assign(label.name),
      "ss-quick",
    ),
  );
  return [
    slots.length > 0 && [h("div.ss-eyebrow", {}, "Slots"), h("div.ss-slots", {}, slots)],
    h("div.ss-eyebrow", {}, "Keys"),
    h(
      "dl.ss-keys",
      {},
      keys.map(([key, text]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, text)]),
    ),
  ];
}
