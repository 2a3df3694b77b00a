"""A trained tagger: labelling, saving and loading, all without torch."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property
from hashlib import sha256
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
import safetensors.numpy
from numpy.typing import NDArray

from ...corpus.errors import SlotsmithError
from ...corpus.records import Labelling, Span, Utterance
from ...corpus.schema import Key
from ...corpus.words import Words, split_words
from ..pretrained import read_tokenizer
from .decoding import IntentDecoder, Mentions, Probabilities, candidates, decode_tags
from .layout import BEFORE_POOLING, Indices, glued, padded, ranges, split_contexts, windows
from .lessons import TaggerSettings
from .vectors import WordCache, WordTables

FORMAT_VERSION = 1
_TURNS_AT_ONCE = 4096
_CHARACTERS_AT_ONCE = 1_000_000
_WORDS_AT_ONCE = 1536
"""Few enough that the activations stay in a core's cache."""
_BATCHES_DECODED_AT_ONCE = 12


class Predictions(NamedTuple):
    """Labels by column. Utterance `i` owns the mentions `bounds[i]:bounds[i + 1]`."""

    bounds: Indices
    starts: Indices
    ends: Indices
    slots: Indices
    """Places in `Tagger.slots`."""
    confidences: NDArray[np.float64]
    intents: Indices
    """Places in `Tagger.intents`, or -1 for a turn without words and a tagger without intents."""
    intent_confidences: NDArray[np.float64]

    def mentions(self) -> list[tuple[int, int, int, float]]:
        columns = self.starts, self.ends, self.slots, self.confidences
        return list(zip(*(column.tolist() for column in columns), strict=True))


class _Encoded(NamedTuple):
    """Turns and their contexts as rows of `vectors`."""

    vectors: NDArray[np.uint8]
    words: Indices
    bounds: Indices
    context_words: Indices
    """Padded, a row for each turn."""


class Predictor(ABC):
    """Labels utterances with keys. Safe to share between threads, and to send to processes."""

    slots: tuple[Key, ...]
    intents: tuple[Key, ...]

    def label(self, utterances: Sequence[Utterance]) -> list[Labelling]:
        labellings = []
        for portion in portions(utterances):
            found = self.predict(portion)
            spans = [
                Span(start, end, self.slots[slot], confidence, "model")
                for start, end, slot, confidence in found.mentions()
            ]
            for (start, end), intent, confidence in zip(
                pairwise(found.bounds.tolist()),
                found.intents.tolist(),
                found.intent_confidences.tolist(),
                strict=True,
            ):
                own = tuple(spans[start:end])
                labellings.append(
                    Labelling(own, self.intents[intent], confidence, "model")
                    if intent >= 0
                    else Labelling(own)
                )
        return labellings

    @abstractmethod
    def predict(
        self, utterances: Sequence[tuple[str, str]], words: Words | None = None
    ) -> Predictions:
        """As `label`, for one of `portions`, whose texts may be split already."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @abstractmethod
    def fingerprint(self) -> str: ...


class Tagger(Predictor):
    """The convolutional tagger."""

    def __init__(
        self,
        slots: Sequence[Key],
        intents: Sequence[Key],
        tables: WordTables,
        graph: bytes,
        settings: TaggerSettings,
    ) -> None:
        self.slots, self.intents, self.settings = tuple(slots), tuple(intents), settings
        self._tables, self._graph = tables, graph
        self._intent_decoder = IntentDecoder(intents, settings.groups)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # whole batches go to other cores, in other processes
        options.enable_mem_pattern = False
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    def __reduce__(self) -> tuple:
        """How a tagger reaches worker processes."""
        return Tagger, (self.slots, self.intents, self._tables, self._graph, self.settings)

    @cached_property
    def _cache(self) -> WordCache:
        return WordCache(self._tables)

    def predict(
        self, utterances: Sequence[tuple[str, str]], words: Words | None = None
    ) -> Predictions:
        words = words or split_words([text for text, _ in utterances])
        encoded = self._encode(utterances, words)
        intents = np.full(len(utterances), -1)
        intent_confidences = np.zeros(len(utterances))
        none = np.zeros(0, np.int64)
        mentions = [Mentions(none, none, none, np.zeros(0, np.float32))]
        lengths = np.diff(words.bounds)
        opens_turn = ranges(np.zeros_like(lengths), lengths) == 0
        threshold = self.settings.recall_threshold
        batches = _batches(lengths)
        while group := list(islice(batches, _BATCHES_DECODED_AT_ONCE)):
            scored = []
            for turns in group:
                places = ranges(words.bounds[turns], lengths[turns])
                tags, chances = self._run(encoded, turns, places, lengths[turns])
                if self.intents:
                    intents[turns], intent_confidences[turns] = self._intent_decoder.decode(chances)
                rows = candidates(tags[1:], threshold)
                scored.append((places[rows], tags[rows + 1]))
            places, tags = map(np.concatenate, zip(*scored, strict=True))
            opens_run = opens_turn[places] | (np.diff(places, prepend=-2) != 1)
            found = decode_tags(tags, opens_run, threshold)
            mentions.append(found._replace(firsts=places[found.firsts], lasts=places[found.lasts]))
        columns = [np.concatenate(column) for column in zip(*mentions, strict=True)]
        order = columns[0].argsort()
        firsts, lasts, slots, confidences = (column[order] for column in columns)
        return Predictions(
            np.searchsorted(firsts, words.bounds),
            words.starts[firsts],
            words.ends[lasts],
            slots,
            confidences.astype(np.float64).round(4),
            intents,
            intent_confidences.round(4),
        )

    def _encode(self, utterances: Sequence[tuple[str, str]], words: Words) -> _Encoded:
        distinct: dict[str, int] = {}
        own = [distinct.setdefault(context, len(distinct)) for _, context in utterances]
        contexts = split_contexts(list(distinct))
        vectors, ids = self._cache.look_up(words.strings + contexts.strings)
        count = len(words.strings)
        context_words = padded(ids[count:], np.diff(contexts.bounds))[own]
        return _Encoded(vectors, ids[:count] + glued(words), words.bounds, context_words)

    def _run(
        self, encoded: _Encoded, turns: Indices, places: Indices, lengths: Indices
    ) -> list[Probabilities]:
        """The probabilities of each row's tags and of each turn's intents."""
        ids = np.append(0, encoded.words[places])
        rows = np.arange(1, len(ids))
        reads = windows(lengths)
        # The turns' summaries follow the words as further rows.
        summaries = len(ids) + np.append(0, np.repeat(np.arange(len(turns)), lengths))
        reads[len(BEFORE_POOLING)] = np.column_stack([reads[len(BEFORE_POOLING)], summaries])
        context_words = encoded.context_words[turns]
        context_lengths = np.maximum(np.count_nonzero(context_words, axis=1), 1)
        inputs = {f"window{depth}": window for depth, window in enumerate(reads)} | {
            "vectors": encoded.vectors,
            "words": ids,
            "turn_rows": padded(rows, lengths, lengths.cumsum()),
            "turn_words": padded(ids[1:], lengths),
            "turn_shares": 1 / lengths.astype(np.float32)[:, None],
            "context_words": np.ascontiguousarray(context_words[:, : context_lengths.max()]),
            "context_shares": 1 / context_lengths.astype(np.float32)[:, None],
        }
        return self._session.run(None, inputs)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        tables = self._tables._asdict()
        tables.pop("tokenizer").save(str(folder / "tokenizer.json"), pretty=False)
        (folder / "words.safetensors").write_bytes(safetensors.numpy.save(tables))
        (folder / "tagger.onnx").write_bytes(self._graph)
        (folder / "tagger.json").write_text(self._description())

    def fingerprint(self) -> str:
        """The word tables are trained with the graph, so they cannot differ while it does not."""
        return sha256(self._description().encode() + self._graph).hexdigest()

    def _description(self) -> str:
        description = {
            "format_version": FORMAT_VERSION,
            "slots": self.slots,
            "intents": self.intents,
            "settings": asdict(self.settings),
        }
        return json.dumps(description, indent=1)

    @classmethod
    def load(cls, folder: Path) -> "Tagger":
        try:
            description = json.loads((folder / "tagger.json").read_bytes())
            if (version := description["format_version"]) <= FORMAT_VERSION:
                tokenizer = read_tokenizer(folder / "tokenizer.json")
                return cls(
                    description["slots"],
                    description["intents"],
                    WordTables(
                        tokenizer, **safetensors.numpy.load_file(folder / "words.safetensors")
                    ),
                    (folder / "tagger.onnx").read_bytes(),
                    TaggerSettings(**description["settings"]),
                )
        except Exception as error:  # tokenizers and ONNX Runtime raise bare Exceptions
            raise SlotsmithError(f"{folder} holds no whole model: {error}") from error
        raise SlotsmithError(
            f"The model in {folder} has format {version}, and this slotsmith reads up to "
            f"{FORMAT_VERSION}. Upgrade slotsmith."
        )


def portions(utterances: Sequence[Utterance]) -> Iterator[Sequence[Utterance]]:
    """Stretches that are large enough for speed, and small enough for memory."""
    first = 0
    while portion := utterances[first : first + _TURNS_AT_ONCE]:
        sizes = np.cumsum([len(text) for text, _ in portion])
        count = int(np.searchsorted(sizes, _CHARACTERS_AT_ONCE)) + 1
        yield portion[:count]
        first += min(count, len(portion))


def _batches(lengths: Indices) -> Iterator[Indices]:
    """The turns that have words, longest first, so that pooling pads little."""
    order = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    first = 0
    while first < len(order):
        count = max(_WORDS_AT_ONCE // lengths[order[first]], 1)
        yield order[first : first + count]
        first += count
