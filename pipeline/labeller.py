"""A tagger together with what people decided: the model that users take away."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from functools import lru_cache
from hashlib import sha256
from itertools import pairwise, repeat
from os import PathLike
from pathlib import Path

import numpy as np

from ..corpus.decisions import Knowledge
from ..corpus.errors import SlotsmithError
from ..corpus.records import Labelling, Source, Span, Utterance
from ..corpus.schema import Cluster, Key, Label, lineage
from ..corpus.words import split_words
from ..taggers.cnn.tagger import Predictions, Predictor, portions
from ..taggers.loading import load_tagger
from .resolve import Resolver
from .rule_sieve import RuleSieve

FORMAT_VERSION = 1
_DESCRIPTION = "labeller.json"

PlainSpan = tuple[int, int, str, float | None, Source | None, str | None]
PlainLabelling = tuple[Sequence[PlainSpan], str | None, float | None, Source | None]
"""The fields of `Span` and of `Labelling`, in their order."""

_Outcome = tuple[str, float | None, Source | None, str | None]
"""A mention's name, its confidence where a rule sets that, its source and canonical value."""


class Labeller:
    """Labels utterances with names. Safe to share between threads."""

    def __init__(self, tagger: Predictor, knowledge: Knowledge) -> None:
        self.tagger = tagger
        self.knowledge = knowledge = _needed(knowledge, [*tagger.slots, *tagger.intents])
        self._names = {key: cluster.name for key, cluster in knowledge.clusters.items()}
        self._names |= {key: label.name for key, label in knowledge.labels.items()}
        self._resolver = Resolver(knowledge)
        ruled = [value for value, slot in knowledge.rules.items() if slot]
        self._sieve = RuleSieve(ruled) if ruled else None
        # Most answers of the resolver hang on a key or a mention alone, so it is asked once each.
        self._intents = [self._resolve("", Labelling((), key)) for key in tagger.intents]
        self._intents.append(Labelling())
        self._outcome = lru_cache(100_000)(self._outcome_alone)
        self._reads_values = bool(knowledge.rules or knowledge.exceptions or knowledge.synonyms)

    def __reduce__(self) -> tuple:
        """How a labeller reaches worker processes."""
        return Labeller, (self.tagger, self.knowledge)

    def intents(self) -> list[str]:
        """The names that it can give."""
        return sorted({each.intent for each in self._intents if each.intent})

    def slots(self) -> list[str]:
        knowledge = self.knowledge
        keys = [*map(knowledge.meaning, self.tagger.slots), *knowledge.rules.values()]
        keys += knowledge.exceptions.values()
        return sorted({self._names.get(key, key) for key in keys if key})

    def label(self, utterances: Sequence[Utterance]) -> list[Labelling]:
        return [
            Labelling(tuple(map(Span._make, spans)), intent, confidence, source)
            for portion in portions(utterances)
            for spans, intent, confidence, source in self.label_plainly(portion)
        ]

    def label_plainly(self, utterances: Sequence[tuple[str, str]]) -> list[PlainLabelling]:
        """As `label`, for some thousands of utterances, without the cost of building records."""
        texts = [text for text, _ in utterances]
        words = split_words(texts)
        found = self.tagger.predict(utterances, words)
        spans = self._spans(texts, found)
        if self._sieve:
            mentions, keys = found.mentions(), self.tagger.slots
            for turn in self._sieve.turns(words, found):
                own = mentions[found.bounds[turn] : found.bounds[turn + 1]]
                suggested = tuple(Span(a, b, keys[slot], sure) for a, b, slot, sure in own)
                spans[turn] = self._resolve(texts[turn], Labelling(suggested)).spans or ()
        intents = map(self._intents.__getitem__, found.intents.tolist())
        return [
            (own, intent, source and confidence, source)
            for own, (_, intent, _, source), confidence in zip(
                spans, intents, found.intent_confidences.tolist(), strict=True
            )
        ]

    def _spans(self, texts: list[str], found: Predictions) -> list[Sequence[PlainSpan]]:
        """Each turn's mentions, resolved one by one."""
        starts, ends = found.starts.tolist(), found.ends.tolist()
        wordings: Iterable[str] = repeat("any")
        if self._reads_values:
            turns = np.repeat(np.arange(len(texts)), np.diff(found.bounds)).tolist()
            wordings = [
                texts[t][start:end] for t, start, end in zip(turns, starts, ends, strict=True)
            ]
        outcomes = list(map(self._outcome, found.slots.tolist(), wordings))
        spans = [
            (start, end, outcome[0], outcome[1] or confidence, outcome[2], outcome[3])
            for start, end, confidence, outcome in zip(
                starts, ends, found.confidences.tolist(), outcomes, strict=True
            )
            if outcome
        ]
        kept_before = np.append(0, np.fromiter(map(bool, outcomes), int).cumsum())
        return [spans[first:end] for first, end in pairwise(kept_before[found.bounds].tolist())]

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

    def fingerprint(self) -> str:
        """Differs between any two labellers that may label differently."""
        description = json.dumps([self.tagger.fingerprint(), self._description(set())])
        return sha256(description.encode()).hexdigest()

    def save(self, folder: str | PathLike[str]) -> None:
        """Write the model folder. It holds no value of a personal slot."""
        knowledge = self.knowledge
        personal = {key for key, label in knowledge.labels.items() if label.personal}
        personal |= {cluster for cluster, slot in knowledge.verdicts.items() if slot in personal}
        self.tagger.save(Path(folder))
        Path(folder, _DESCRIPTION).write_text(json.dumps(self._description(personal), indent=1))

    def _description(self, personal: set[Key]) -> dict[str, object]:
        knowledge = self.knowledge
        return {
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
        return cls(load_tagger(folder), knowledge)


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
