// The project's labels as the editors know them, by name.

const NO_COLOUR = "x";

export class Schema {
  labels = {};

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

  offer(kind, name) {
    const label = this.find(kind, name);
    if (!this.labels[kind].includes(label)) this.labels[kind].push({ ...label, typed: true });
  }
}
