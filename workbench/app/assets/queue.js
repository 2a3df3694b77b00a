// The cards that the page holds ahead of the reviewer, so that the next one never has to be awaited.

import * as outbox from "./outbox.js";

const FEWEST = 4;
const MOST = 60;
const AHEAD_MS = 8_000;
const RETRY_MS = 1_000;
const RENEW_MS = 20_000;

/** Lets a waiting card call a cluster by the name that it was just given. Null rejects it. */
function rename(card, kind, from, to) {
  if (card.kind === kind && card.label === from && to) card.label = to;
  if (card.form !== "turn") return;
  const [turn] = card.examples;
  if (kind === "intent" && turn.intent === from) turn.intent = to;
  if (kind !== "slot") return;
  const renamed = turn.spans.map((span) => (span.slot === from ? { ...span, slot: to } : span));
  turn.spans = renamed.filter(({ slot }) => slot !== null);
}

export class Queue {
  cards = [];
  answered = [];
  id = outbox.randomId();
  /** Whether the server has said that it has no more, as opposed to not having spoken yet. */
  exhausted = false;

  /** `onChange(answer)` follows each answer of the server. `alive()` ends the polling. */
  constructor(name, seat, alive, onChange) {
    Object.assign(this, { name, seat, alive, onChange });
  }

  /** A careful reviewer gets few cards, chosen with every answer so far; a fast one gets many. */
  get wanted() {
    const recent = this.answered.filter(({ at }) => Date.now() - at < AHEAD_MS).length;
    return Math.min(MOST, FEWEST + 2 * Math.max(0, recent - 2));
  }

  answer(reply) {
    const card = this.cards[0];
    // Cards on the clusters above this one are dealt again, without its turns.
    const above = ({ cluster }) => !reply.skipped && card.wholes.includes(cluster);
    const outdates = this.cards.filter(above).map(({ key }) => key);
    const { question, key } = card;
    const id = outbox.add({ type: "answer", question, key, outdates, reply }, this.viewOf(card));
    this.cards = this.cards.filter((other) => !above(other));
    this.answered.push({ id, card: this.cards.shift(), reply, at: Date.now() });
    this.exhausted = false;
    // The next card shows before the server has heard of this answer.
    if (card.proposed && !reply.skipped) {
      for (const other of this.cards) rename(other, card.kind, card.proposed, reply.label);
    }
  }

  undo() {
    if (!this.answered.length) return;
    const { id, card } = this.answered.at(-1);
    outbox.add({ type: "undo", decision: id }, this.viewOf(card));
    this.answered.pop();
    card.seen = true;
    this.cards = [card, ...this.cards.filter(({ key }) => key !== card.key)];
  }

  viewOf({ last_decision }) {
    return { id: this.id, last_decision };
  }

  /** The keys that must not be dealt again: on hand, or answered and not yet saved. */
  held() {
    const own = [...this.cards, ...outbox.kept()];
    return [...new Set(own.flatMap(({ key, outdates = [] }) => [key, ...outdates]))].filter(Boolean);
  }

  async refill() {
    if (this.asking) return (this.again = true);
    clearTimeout(this.timer);
    if (!this.alive()) return;
    this.asking = true;
    this.again = false;
    const held = this.held();
    const count = held.length + Math.max(0, this.wanted - this.cards.length);
    const [shown] = this.cards;
    const showing = shown?.examples.map(({ turn }) => turn) ?? [];
    const request = { queue: this.name, seat: this.seat, held, count, showing };
    const answer = await outbox.post("/api/questions", request);
    this.asking = false;
    if (!this.alive()) return;
    if (answer) {
      if (answer.gone.length) shown.gone = true;
      // Other answers may have settled a waiting card. The one on screen never changes by itself.
      const stays = (card, index) => !index || card.seen || answer.open.includes(card.key);
      this.cards = this.cards.filter(stays);
      // What was held when we asked may have been answered and saved since.
      const known = new Set([...held, ...this.held()]);
      for (const card of answer.cards) {
        const place = this.cards.findIndex(({ key }) => key === card.key);
        if (!known.has(card.key)) this.cards.push(card);
        else if (place > 0 && !this.cards[place].seen) this.cards[place] = card;
      }
      this.exhausted =
        !this.cards.length && !answer.busy && !outbox.waiting().some(({ key }) => key);
      this.onChange(answer);
    }
    const pause = this.again && answer ? 0 : answer && this.cards.length ? RENEW_MS : RETRY_MS;
    this.timer = setTimeout(() => this.refill(), pause);
  }
}
