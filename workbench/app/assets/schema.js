// The project's labels as the editors know them, by name.

const NO_COLOUR = "x";
const NUMBER_KEYS = 9;

export class Schema {
  labels = {};
  #quick = [];

  /** Names typed here stay on offer until the server has made labels of them. */
  update(labels) {
    for (const kind of Object.keys(labels)) {
      const known = new Set(labels[kind].map((label) => label.name));
      const typed = (this.labels[kind] ?? []).filter(
        (label) => label.typed && !known.has(label.name),
      );
      this.labels[kind] = [...labels[kind], ...typed];
    }
  }

  find(kind, name) {
    const label = this.labels[kind].find((label) => label.name === name);
    return label ?? { name, colour: NO_COLOUR, description: "", open: true };
  }

  /** The slots on the number keys. One that stays among the first nine keeps its key. */
  quickSlots() {
    const wanted = this.labels.slot.slice(0, NUMBER_KEYS).map(({ name }) => name);
    const newcomers = wanted.filter((name) => !this.#quick.includes(name));
    const kept = this.#quick.map((name) => (wanted.includes(name) ? name : newcomers.shift()));
    this.#quick = [...kept, ...newcomers].filter(Boolean);
    return this.#quick.map((name) => this.find("slot", name));
  }

  offer(kind, name) {
    const label = this.find(kind, name);
    if (!this.labels[kind].includes(label)) this.labels[kind].push({ ...label, typed: true });
  }
}
