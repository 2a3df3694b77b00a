// Streamlit calls a component again on many reruns. An editor is only rebuilt when its data changes.

import { h } from "./dom.js";
import * as outbox from "./outbox.js";

const mounted = new WeakMap();

export async function mount(name, { parentElement, data, setTriggerValue }) {
  const { default: build } = await import(`./${name}.js`);
  const fingerprint = JSON.stringify({ ...data, initial: null });
  const earlier = mounted.get(parentElement);
  // A server that has restarted sends new data, perhaps while a name is being typed.
  if (earlier?.fingerprint === fingerprint || earlier?.root.querySelector(".ss-picker")) return;
  earlier?.root.remove();
  const root = parentElement.appendChild(h(`div.ss.ss-${name}`));
  mounted.set(parentElement, { root, fingerprint });
  outbox.open(data.scope);
  build(root, data, (value) => setTriggerValue("event", value));
}
