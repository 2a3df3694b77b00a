"""A tagger together with what people decided: the model that users take away."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from itertools import pairwise
from os import PathLike
from pathlib import Path

from ..corpus.decisions import Knowledge
from ..corpus.errors import SlotsmithError
from ..corpus.records import Labelling, Source, Span, Utterance
from ..corpus.schema import Cluster, Key, Label, lineage
from ..corpus.values import ValueMatcher
from ..corpus.words import split_words
from ..taggers.cnn import Tagger
from .resolve import Resolver

FORMAT_VERSION = 1
_DESCRIPTION = "labeller.json"
_TURNS_AT_ONCE = 4096

_Outcome = tuple[str, float | None, Source | None, str | None]
"""A mention's name, its confidence where a rule sets that, its source and canonical value."""


class Labeller:
    """Labels utterances with names. Safe to share between threads."""

    def __init__(self, tagger: Tagger, knowledge: Knowledge) -> None:
        self.tagger = tagger
        self.knowledge = knowledge = _needed(knowledge, [*tagger.slots, *tagger.intents])
        self._names = {key: cluster.name for key, cluster in knowledge.clusters.items()}
        self._names |= {key: label.name for key, label in knowledge.labels.items()}
        self._resolver = Resolver(knowledge)
        ruled = [value for value, slot in knowledge.rules.items() if slot]
        self._rules = ValueMatcher(ruled) if ruled else None
        # Most answers of the resolver hang on a key or a mention alone, so it is asked once each.
        self._intents = [self._resolve("", Labelling((), key)) for key in tagger.intents]
        self._intents.append(Labelling())
        self._outcome = lru_cache(100_000)(self._outcome_alone)
        self._reads_values = bool(knowledge.rules or knowledge.exceptions or knowledge.synonyms)

    def __reduce__(self) -> tuple:
        """How a labeller reaches worker processes."""
        return Labeller, (self.tagger, self.knowledge)

    def label(self, utterances: Sequence[Utterance]) -> list[Labelling]:
        labellings = []
        for first in range(0, len(utterances), _TURNS_AT_ONCE):
            labellings += self._label(utterances[first : first + _TURNS_AT_ONCE])
        return labellings

    def _label(self, utterances: Sequence[Utterance]) -> list[Labelling]:
        words = split_words([utterance.text for utterance in utterances])
        found = self.tagger.predict(utterances, words)
        mentions = found.mentions()
        outcome_of, reads_values, rules = self._outcome, self._reads_values, self._rules
        labellings = []
        for index, ((text, _), (first, last), intent, sureness) in enumerate(
            zip(
                utterances,
                pairwise(found.bounds.tolist()),
                found.intents.tolist(),
                found.intent_confidences.tolist(),
                strict=True,
            )
        ):
            own = mentions[first:last]
            if rules and not all(
                any(mention[0] <= start and end <= mention[1] for mention in own)
                for start, end, _ in rules.find_in(text, words, index)
            ):
                suggested = tuple(Span(s, e, self.tagger.slots[slot], c) for s, e, slot, c in own)
                spans = list(self._resolve(text, Labelling(suggested)).spans or ())
            else:
                spans = []
                for start, end, slot, confidence in own:
                    if outcome := outcome_of(slot, text[start:end] if reads_values else "?"):
                        name, fixed, source, value = outcome
                        spans.append(Span(start, end, name, fixed or confidence, source, value))
            _, name_of_intent, _, source = self._intents[intent]
            labellings.append(Labelling(tuple(spans), name_of_intent, source and sureness, source))
        return labellings

    def _outcome_alone(self, slot: int, mention: str) -> _Outcome | None:
        suggested = Labelling((Span(0, len(mention), self.tagger.slots[slot]),))
        spans = self._resolve(mention, suggested).spans
        return spans[0][2:] if spans else None

    def _resolve(self, text: str, suggested: Labelling) -> Labelling:
        resolved, names = self._resolver.resolve(text, suggested), self._names
        return resolved._replace(
            spans=tuple(s._replace(slot=names.get(s.slot, s.slot)) for s in resolved.spans or ()),
            intent=resolved.intent and names.get(resolved.intent, resolved.intent),
        )

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model folder. It holds no value of a personal slot."""
        folder, knowledge = Path(folder), self.knowledge
        personal = {key for key, label in knowledge.labels.items() if label.personal}
        personal |= {cluster for cluster, slot in knowledge.verdicts.items() if slot in personal}
        description = {
            "format_version": FORMAT_VERSION,
            "labels": [asdict(label) for label in knowledge.labels.values()],
            "clusters": [
                {"key": each.key, "kind": each.kind, "name": each.name, "parent": each.parent}
                for each in knowledge.clusters.values()
            ],
            "verdicts": knowledge.verdicts,
            "split": sorted(knowledge.split),
            "rules": {
                value: slot for value, slot in knowledge.rules.items() if slot not in personal
            },
            "exceptions": [
                [cluster, value, slot]
                for (cluster, value), slot in knowledge.exceptions.items()
                if personal.isdisjoint([cluster, slot])
            ],
            "synonyms": [
                [slot, value, canonical]
                for (slot, value), canonical in knowledge.synonyms.items()
                if slot not in personal
            ],
        }
        self.tagger.save(folder)
        (folder / _DESCRIPTION).write_text(json.dumps(description, indent=1), "utf-8")

    @classmethod
    def load(cls, folder: str | PathLike[str]) -> "Labeller":
        folder = Path(folder)
        try:
            saved = json.loads((folder / _DESCRIPTION).read_bytes())
            if (version := saved["format_version"]) > FORMAT_VERSION:
                raise SlotsmithError(
                    f"The model in {folder} has format {version}, and this slotsmith reads up to "
                    f"{FORMAT_VERSION}. Upgrade slotsmith."
                )
            knowledge = Knowledge(
                labels={label["key"]: Label(**label) for label in saved["labels"]},
                clusters={cluster["key"]: Cluster(**cluster) for cluster in saved["clusters"]},
                verdicts=saved["verdicts"],
                split=set(saved["split"]),
                rules=saved["rules"],
                exceptions={(key, value): slot for key, value, slot in saved["exceptions"]},
                synonyms={(slot, value): same for slot, value, same in saved["synonyms"]},
            )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SlotsmithError(f"{folder} holds no whole model: {error}") from error
        return cls(Tagger.load(folder), knowledge)


def _needed(knowledge: Knowledge, keys: Sequence[Key]) -> Knowledge:
    """A copy of what bears on a tagger with these keys, with nothing about stored turns."""
    reached = {node for key in keys for node in lineage(key, knowledge.clusters)}
    # Suggested names are made of the corpus's words, so only those that can be output are kept.
    shown = {knowledge.meaning(key) for key in keys}
    return Knowledge(
        labels=dict(knowledge.labels),
        clusters={
            key: replace(
                cluster, name=cluster.name if key in shown else "", evidence={}, typical=()
            )
            for key, cluster in knowledge.clusters.items()
            if key in reached
        },
        verdicts={key: label for key, label in knowledge.verdicts.items() if key in reached},
        split=knowledge.split & reached,
        rules=dict(knowledge.rules),
        exceptions={at: slot for at, slot in knowledge.exceptions.items() if at[0] in reached},
        synonyms=dict(knowledge.synonyms),
    )
