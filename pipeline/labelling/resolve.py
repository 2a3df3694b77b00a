"""The order of trust: what a turn's labels are, given suggestions, imports and decisions."""

from collections.abc import Iterator, Sequence

from ...corpus.decisions import Knowledge
from ...corpus.records import Labelling, Source, Span, value_of
from ...corpus.schema import Key, lineage
from ...corpus.text.values import ValueMatcher

NOTHING = Labelling()

Claim = tuple[int, int, Key | None, float | None, Source]
"""A stretch of text with its slot, or None where it is known to have none."""


class Resolver:
    """Applies one state of knowledge to any number of turns. Keys go in and keys come out."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.knowledge = knowledge
        self._rules = ValueMatcher(value for value, slot in knowledge.rules.items() if slot)

    def resolve(
        self,
        text: str,
        suggested: Labelling = NOTHING,
        *,
        turn: int | None = None,
        imported: Labelling = NOTHING,
        memberships: Sequence[Labelling] = (),
    ) -> Labelling:
        """`suggested` is the current model's; `memberships` are induction runs', newest first."""
        runs = [*memberships, suggested]
        return Labelling(
            self._spans(text, runs, turn, imported), *self._intent(runs, turn, imported)
        )

    def _spans(
        self, text: str, runs: list[Labelling], turn: int | None, imported: Labelling
    ) -> tuple[Span, ...] | None:
        knowledge = self.knowledge
        if turn in knowledge.spans:
            spans = [Span(*span[:3], 1.0, "confirmed") for span in knowledge.spans[turn]]
        else:
            checked = knowledge.mentions.get(turn, {}) if turn is not None else {}
            claims: list[Claim] = [(*at, slot, 1.0, "confirmed") for at, slot in checked.items()]
            if imported.spans is None:
                claims += self._weak_claims(text, runs)
                if not claims and runs[-1].spans is None:
                    return None
            spans = _first_come(claims)
            # Imported spans may nest, so they compete with confirmed ones only.
            spans += [
                span._replace(source=span.source or "imported")
                for span in imported.spans or ()
                if not any(span.overlaps(*at) for at in checked)
            ]
        spans.sort(key=lambda span: span[:3])
        return tuple(self._canonical(text, span) for span in spans)

    def _weak_claims(self, text: str, runs: list[Labelling]) -> Iterator[Claim]:
        knowledge = self.knowledge
        suggested = runs[-1].spans or ()
        for start, end, value in self._rules.find(text):
            # "york" is a rule, yet "new york" is another value.
            if not any(
                s.start <= start and end <= s.end and s[:2] != (start, end) for s in suggested
            ):
                yield start, end, knowledge.rules[value], 1.0, "cluster"
        open_claims: list[Claim] = []
        for run in runs:
            for start, end, key, confidence, *_ in run.spans or ():
                value = value_of(text[start:end])
                if knowledge.rules.get(value, key) is None:
                    continue
                if (key, value) in knowledge.exceptions:
                    slot = knowledge.exceptions[key, value]
                elif key in knowledge.verdicts:
                    slot = knowledge.verdicts[key]
                else:
                    if run is runs[-1]:
                        open_claims.append((start, end, key, confidence, "model"))
                    continue
                # A rejected cluster is no slot, but its words may still belong to one.
                if slot is not None:
                    yield start, end, slot, confidence, "cluster"
        yield from open_claims

    def _canonical(self, text: str, span: Span) -> Span:
        value = value_of(text[span.start : span.end])
        canonical = self.knowledge.synonyms.get((span.slot, value), value)
        return span if canonical == value else span._replace(value=canonical)

    def _intent(
        self, runs: list[Labelling], turn: int | None, imported: Labelling
    ) -> tuple[Key | None, float | None, Source | None]:
        knowledge = self.knowledge
        if turn in knowledge.intents:
            intent = knowledge.intents[turn]
            return (intent, 1.0, "confirmed") if intent else (None, None, None)
        excluded = knowledge.excluded.get(turn, set()) if turn is not None else set()
        if imported.intent is not None and imported.intent not in excluded:
            return imported.intent, imported.intent_confidence, imported.intent_source or "imported"
        for run in runs:
            if run.intent is None or (meaning := knowledge.meaning(run.intent)) is None:
                continue
            if not excluded.isdisjoint([meaning, *lineage(run.intent, knowledge.clusters)]):
                continue
            if knowledge.decided(run.intent) is not None:
                return meaning, run.intent_confidence, "cluster"
            if run is runs[-1]:
                return meaning, run.intent_confidence, "model"
        return None, None, None


def _first_come(claims: list[Claim]) -> list[Span]:
    taken: list[Claim] = []
    for claim in claims:
        if all(claim[1] <= other[0] or other[1] <= claim[0] for other in taken):
            taken.append(claim)
    return [
        Span(start, end, slot, sure, source) for start, end, slot, sure, source in taken if slot
    ]
