"""Training batches for the frame tasks and the dialogue tasks."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from random import Random

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch.utils.data import IterableDataset, get_worker_info

from ...corpus.records import Utterance
from ...corpus.text.words import Words
from ..encoder.pieces import Row, pad
from ..heads import ACTS, BEGIN, INSIDE, OUTSIDE, distances_to
from .augment import Variations
from .bundle import Bundle
from .framenet import Sentence
from .phrases import WRITTEN, Phrase, PhraseSet, plain_remarks

IGNORED = -100
PHRASES, DOCUMENT_SENTENCES, EXEMPLARS = 128, 16, 160
SHARES = {
    WRITTEN: 0.62,
    "sgd": 0.17,
    "sgd-system": 0.04,
    "hwu64": 0.07,
    "multidogo-airline": 0.035,
    "multidogo-finance": 0.035,
    "mtod-en": 0.03,
}
Arrays = dict[str, np.ndarray]
Tokenise = Callable[[Sequence[Utterance]], tuple[Words, list[Row]]]
"""An encoder's `rows_of`, with its tokenizer."""


class Inventory:
    """The label sets of a bundle, in a fixed order."""

    def __init__(self, bundle: Bundle) -> None:
        material = bundle.material
        phrases = [phrase for source in material.phrases.values() for phrase in source]
        self.frames = _numbered(bundle.frames)
        self.roles = _numbered(role for frame in bundle.frames.values() for role in frame.roles)
        self.domains = _numbered([*material.values, *(phrase.domain for phrase in phrases)])
        self.slots = _numbered(slot for slots in material.values.values() for slot in slots)
        self.intents = _numbered(phrase.intent for phrase in phrases if phrase.intent)
        self.domain_slots = np.zeros((len(self.domains), len(self.slots)), bool)
        self.domain_intents = np.zeros((len(self.domains), len(self.intents)), bool)
        for domain, slots in material.values.items():
            self.domain_slots[self.domains[domain], [self.slots[slot] for slot in slots]] = True
        for phrase in phrases:
            if phrase.intent:
                self.domain_intents[self.domains[phrase.domain], self.intents[phrase.intent]] = True
        self.trust = _trust_in_outside(material)


def _trust_in_outside(material: PhraseSet) -> dict[str, float]:
    """Lower weights for O on words that other domains mark: this domain may just lack the slot."""
    domains = Counter(
        word
        for domain in material.questions
        for word in {
            value.lower() for values in material.values.get(domain, {}).values() for value in values
        }
        if word not in ENGLISH_STOP_WORDS
    )
    return {word: 0.3 / count for word, count in domains.items()}


def _numbered(names: Iterable[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(sorted(set(names)))}


class Stream(IterableDataset):
    """Pairs of a dialogue batch and a FrameNet batch, without end."""

    def __init__(self, bundle: Bundle, labels: Inventory, tokenise: Tokenise, seed: int) -> None:
        self.bundle, self.labels, self.tokenise, self.seed = bundle, labels, tokenise, seed

    def __iter__(self) -> Iterator[tuple[Arrays, Arrays]]:
        rng, bundle = self._own_rng(), self.bundle
        exemplars = [sentence for sentence in bundle.exemplars if len(sentence.text) < 260]
        documents = [sentence for sentence in bundle.documents if len(sentence.text) < 400]
        prose = [sentence.text for sentence in exemplars]
        variations = Variations(bundle.material, prose, rng, plain_remarks())
        sources = [source for source in SHARES if source in bundle.material.phrases]
        while True:
            drawn = rng.choices(sources, [SHARES[source] for source in sources], k=PHRASES)
            turns = self._dialogue([variations.draw(source) for source in drawn])
            if not bundle.frames:
                yield turns, {}
                continue
            sentences = rng.sample(documents, DOCUMENT_SENTENCES) + rng.sample(exemplars, EXEMPLARS)
            yield turns, self._frames([_any_case(sentence, rng) for sentence in sentences])

    def _own_rng(self) -> Random:
        worker = get_worker_info()
        return Random(self.seed * 1000 + (worker.id if worker else 0))

    def _inputs(self, utterances: Sequence[Utterance]) -> tuple[Words, Arrays]:
        """Word positions count from 1: position 0 is the row's opening piece."""
        words, rows = self.tokenise(utterances)
        first: dict[int, Row] = {row.text: row for row in reversed(rows)}
        rows = [first[text] for text in range(len(utterances))]
        heads = np.zeros((len(rows), 1 + max(len(row.heads) for row in rows)), np.int64)
        for row in rows:
            heads[row.text, 1 : 1 + len(row.heads)] = row.heads
        return words, pad(rows)._asdict() | {"heads": heads}

    def _dialogue(self, phrases: list[Phrase]) -> Arrays:
        labels = self.labels
        texts = ["".join(text for text, _ in phrase.parts) for phrase in phrases]
        words, batch = self._inputs(
            [Utterance(text, phrase.context) for text, phrase in zip(texts, phrases, strict=True)]
        )
        tags, slots = np.full((2, *batch["heads"].shape), IGNORED)
        acts = np.full((len(phrases), len(ACTS)), IGNORED, np.float32)
        for index, phrase in enumerate(phrases):
            if phrase.complete:
                tags[index] = OUTSIDE
            if phrase.acts:
                acts[index] = [act in phrase.acts for act in ACTS]
            position = 0
            for text, slot in phrase.parts:
                if slot in labels.slots and text.strip():
                    first, end = _positions(words, index, position, position + len(text))
                    tags[index, first:end], slots[index, first:end] = INSIDE, labels.slots[slot]
                    tags[index, first : first + 1] = BEGIN
                position += len(text)
        tags[batch["heads"] == 0] = IGNORED
        trust = np.ones(tags.shape, np.float32)
        for index in range(len(phrases)):
            own = words.strings[words.of(index)][: tags.shape[1] - 1]
            trust[index, 1 : len(own) + 1] = [labels.trust.get(word.lower(), 1) for word in own]
        return batch | {
            "trust": np.where(tags == OUTSIDE, trust, 1),
            "mentions": np.array(np.nonzero(slots != IGNORED)),
            "tags": tags,
            "slots": slots,
            "acts": acts,
            "domains": np.array([labels.domains[phrase.domain] for phrase in phrases]),
            "intents": np.array([labels.intents.get(one.intent or "", IGNORED) for one in phrases]),
        }

    def _frames(self, sentences: list[Sentence]) -> Arrays:
        labels = self.labels
        words, batch = self._inputs([Utterance(sentence.text) for sentence in sentences])
        width = batch["heads"].shape[1]
        targets, senses = np.full((2, len(sentences), width), IGNORED)
        targets[:DOCUMENT_SENTENCES] = 0
        asked = []
        for index, sentence in enumerate(sentences):
            for annotation in sentence.annotations:
                places = [_positions(words, index, *stretch) for stretch in annotation.target]
                frame = self.bundle.frames.get(annotation.frame)
                if frame is None or places[0][0] >= min(width, places[0][1]):
                    continue
                for first, end in places:
                    senses[index, first:end] = labels.frames[annotation.frame]
                    if index < DOCUMENT_SENTENCES:
                        targets[index, first:end] = 1
                if annotation.complete and batch["heads"][index, places[0][0]]:
                    asked.append((index, annotation, frame.roles, places[0][0], places[-1][1] - 1))
        targets[batch["heads"] == 0] = IGNORED
        roles = np.zeros((len(asked), max(len(one[2]) for one in asked)), np.int64)
        edges = np.full((len(asked), 2, roles.shape[1]), IGNORED)
        for row, (index, annotation, names, _, _) in enumerate(asked):
            roles[row, : len(names)] = [labels.roles[name] for name in names]
            edges[row, :, : len(names)] = 0
            for column, name in enumerate(names):
                if stretches := annotation.roles.get(name):
                    first, end = _positions(words, index, *stretches[0])
                    whole = len(stretches) == 1 and first < end <= width
                    edges[row, :, column] = (first, end - 1) if whole else IGNORED
        firsts, lasts = np.array([one[3:] for one in asked]).T
        return batch | {
            "targets": targets,
            "senses": senses,
            "owners": np.array([one[0] for one in asked]),
            "frames": np.array([labels.frames[one[1].frame] for one in asked]),
            "distances": distances_to(firsts, lasts, width),
            "roles": roles,
            "edges": edges,
        }


def _positions(words: Words, text: int, start: int, end: int) -> tuple[int, int]:
    first, stop = words.covering(text, start, end)
    shift = 1 - int(words.bounds[text])
    return first + shift, stop + shift


def _any_case(sentence: Sentence, rng: Random) -> Sentence:
    lowered = sentence.text.lower()
    keep = rng.random() < 0.7 or len(lowered) != len(sentence.text)
    return sentence if keep else sentence._replace(text=lowered)
