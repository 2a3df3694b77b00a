// The flow map. Pointing at a box dims all that does not touch it; a click asks for its dialogues.

import { fill } from "./dom.js";

/** The server escapes every name in `svg`. An arrow's id is those of its two boxes, joined by "-". */
export default function mount(root, { svg }, notify) {
  const picture = new DOMParser().parseFromString(svg, "image/svg+xml").documentElement;
  const parts = [...picture.querySelectorAll("[data-id]")];

  function highlight(id) {
    const touching = parts.filter(
      ({ dataset }) => dataset.id === id || dataset.id.split("-").includes(id),
    );
    const near = new Set(touching.flatMap(({ dataset }) => [dataset.id, ...dataset.id.split("-")]));
    for (const part of parts)
      part.classList.toggle("ss-dimmed", Boolean(id) && !near.has(part.dataset.id));
  }

  for (const part of parts) {
    const choose = () => {
      for (const other of parts) other.classList.toggle("ss-chosen", other === part);
      notify({ id: part.dataset.id });
    };
    part.setAttribute("tabindex", "0");
    part.setAttribute("role", "button");
    part.onclick = choose;
    part.onkeydown = ({ key }) => key === "Enter" && choose();
    part.onpointerenter = () => highlight(part.dataset.id);
    part.onpointerleave = () => highlight(null);
  }
  fill(root, picture);
}
