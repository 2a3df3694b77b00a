"""Finding personal data in dialogues, with the network of each one's language."""

import gzip
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, islice
from pathlib import Path
from unicodedata import normalize

import numpy as np

from ...corpus.records import Turn
from ...corpus.redaction.finds import Find
from ...corpus.text.languages import ENGLISH, detect_language
from ..arrays import Floats, Indices
from ..graphs import Run, run_graph
from .features import (
    KNOWN_NAMES,
    MARGIN,
    ORDINARY_WORDS,
    TAGS,
    TurnInContext,
    WordTable,
    batches,
    graph_name,
    read,
)

FOLDER = Path(__file__).parent.parent / "weights" / "personal"
_POSSIBLE, _SURE, _SURE_OF_ORDINARY, _SURELY_REFERENCE = 0.1, 0.5, 0.8, 0.9
"""Chosen on dev. A find reaches as far as words are possible, and is sure if one of them is.
The multilingual network misses more, so there what is possible is masked."""
_BATCH_WORDS = 2048
_READ_CHARACTERS = 50_000
_REFERENCE, _ADDRESS, _POSTCODE = map(TAGS.index, ("reference", "address", "postcode"))
_UNBROKEN = ("username", "email", "secret", "account", "id_number")
_CODE_MARKS = "!#$%&*+@_"
_CODE = re.compile(f"[0-9A-Za-z{_CODE_MARKS}]*")
_ASIDE_WORDS, _ASKED_CHARACTERS = 6, 400
_TELLING_WORDS, _SAMPLED_CHARACTERS, _FOREIGN_SHARE = 8, 600, 0.05
_LINE = re.compile(r"[^\n]*\w[^\n]*")
_NEXT_WORD = re.compile(r" ([A-Za-zÀ-ɏ]+)\b")
_LAST_WORD = re.compile(r"(?<!\S)(?!(?i:mrs|miss|prof)\b)([A-Za-zÀ-ɏ]+) $")
_GREETING = re.compile(r"\b(?:thanks|thank you|hi|hello|hey|dear|sorry|bye),? $", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+")
_HOLDER = re.compile(
    r"\b([^\W\d_]{3,30}) ([^\W\d_]{3,30})(?:['’]s)? "
    r"(?:account|booking|reservation|order|policy|profile|membership|subscription|file|case)s?\b",
    re.IGNORECASE,
)


class LearntDetector:
    """Safe to share between threads."""

    def __init__(self, language: str | None = None) -> None:
        """A `language` is taken for dialogues that are too short to show their own."""
        self._language = language

    def is_ordinary(self, word: str) -> bool:
        return word in _ordinary_words()

    def find(self, dialogues: Sequence[Sequence[Turn]]) -> list[list[list[Find]]]:
        found: list[list[list[Find]]] = [[] for _ in dialogues]
        in_english = self._in_english(dialogues)
        for english in set(in_english):
            chosen = [at for at, own in enumerate(in_english) if own == english]
            finds = _finds([one for at in chosen for one in _exchanges(dialogues[at])], english)
            for at in chosen:
                found[at] = list(islice(finds, len(dialogues[at])))
        return found

    def _in_english(self, dialogues: Sequence[Sequence[Turn]]) -> list[bool]:
        texts = [" ".join(turn.text[:200] for turn in turns[:30]) for turns in dialogues]
        texts = [text.encode(errors="replace").decode() for text in texts]
        verdicts = [_is_english(text) for text in texts]
        if None not in verdicts:
            return [bool(verdict) for verdict in verdicts]
        if self._language:
            usual = self._language == ENGLISH
        elif verdicts.count(False) > _FOREIGN_SHARE * len(verdicts):
            usual = False
        else:
            mostly = 2 * verdicts.count(True) >= len(verdicts)
            usual = mostly or detect_language(texts[:200]) == ENGLISH
        return [usual if verdict is None else verdict for verdict in verdicts]


def _is_english(text: str) -> bool | None:
    """None where the text does not tell. Words with capitals may be names, from anywhere."""
    words = [word for word in _WORD.findall(normalize("NFKC", text)) if not word[0].isupper()]
    if _in_another_script("".join(words)):
        return False
    telling = [word for word in words if len(word) > 1]
    if telling and sum(map(_ordinary_words().__contains__, telling)) >= 0.6 * len(telling):
        return True
    if len(telling) < _TELLING_WORDS:
        return None
    return detect_language([" ".join(words)[:_SAMPLED_CHARACTERS]]) == ENGLISH


def _in_another_script(letters: str) -> bool:
    """Whether most of them are not Latin."""
    if letters.isascii():
        return False
    return 2 * sum("\u0370" <= one < "\u1e00" or one > "\u2e7f" for one in letters) > len(letters)


def _exchanges(turns: Sequence[Turn]) -> Iterator[TurnInContext]:
    heard = {"user": "", "system": ""}
    for speaker, run in groupby(turns, lambda turn: turn.speaker):
        texts = [turn.text for turn in run]
        for text, said in zip(texts, ["", *texts], strict=False):
            yield TurnInContext(text, heard[speaker], said)
        other = "system" if speaker == "user" else "user"
        whole = " ".join(texts)
        # After "Take your time", the question before it is still the one to answer.
        if "?" not in whole and "?" in heard[other][-80:] and whole.count(" ") < _ASIDE_WORDS:
            whole = f"{heard[other]} {whole}"
        heard[other] = whole[-_ASKED_CHARACTERS:]


def _finds(exchanges: Sequence[TurnInContext], english: bool) -> Iterator[list[Find]]:
    """For each exchange. They are read a portion at a time, which bounds the memory."""
    sizes = np.cumsum([len(exchange.text) + 1 for exchange in exchanges]) // _READ_CHARACTERS
    for _, group in groupby(zip(sizes.tolist(), exchanges, strict=True), lambda pair: pair[0]):
        portion = [exchange for _, exchange in group]
        reading = read(portion, english, _listed(KNOWN_NAMES))
        chances = _probabilities(reading, _network(english))
        personal = 1 - chances[:, 0] - chances[:, _REFERENCE]
        notable = (personal > _POSSIBLE) | (chances[:, _REFERENCE] > _SURELY_REFERENCE)
        before = np.append(0, notable.cumsum())
        for exchange, (first, stop) in zip(portion, reading.own.tolist(), strict=True):
            own = slice(first, stop)
            found = list(_holders(exchange.text))
            if before[stop] > before[first]:
                places = reading.starts[own], reading.ends[own]
                found += _decoded(exchange.text, *places, chances[own], personal[own], english)
            yield found


def _holders(text: str) -> Iterator[Find]:
    """Two listed names before what a customer holds, which the network takes for a brand."""
    for match in _HOLDER.finditer(text):
        first, last = match[1].lower(), match[2].lower()
        if {first, last} <= _listed(KNOWN_NAMES) and _is_rare(first):
            yield Find(match.start(), match.end(2), "name")


def _probabilities(reading: WordTable, network: Run) -> Floats:
    chances = np.zeros((len(reading.starts) + 1, len(TAGS)), np.float32)
    for windows in batches(reading, _BATCH_WORDS):
        inputs, places = reading.inputs(windows)
        for row, (exchange, first, stop) in enumerate(windows):
            # Where windows overlap, each answers for the half that is further from its edge.
            opens, closes = reading.own[exchange]
            if first > opens:
                places[row, :MARGIN] = -1
            if stop < closes:
                places[row, stop - first - MARGIN :] = -1
        chances[places] = np.exp(network(inputs._asdict()))
    return chances[:-1]


def _decoded(
    text: str, starts: Indices, ends: Indices, chances: Floats, personal: Floats, english: bool
) -> Iterator[Find]:
    for word in np.flatnonzero(chances[:, _REFERENCE] > _SURELY_REFERENCE):
        yield Find(int(starts[word]), int(ends[word]), "reference")
    for first, stop in _stretches(starts, ends, chances, personal):
        totals = chances[first:stop].sum(0)
        totals[[0, _REFERENCE]] = 0
        kind = TAGS[totals.argmax()]
        chance = personal[first:stop].max()
        start, end = _tidied(text, int(starts[first]), int(ends[stop - 1]), kind)
        if kind == "name" and english:
            for line in _LINE.finditer(text, start, end):
                start, end = _whole_name(text, *_tidied(text, *line.span(), kind))
                yield Find(start, end, kind, bool(chance > _needed(text, start, end, kind)))
        elif start < end:
            needed = _needed(text, start, end, kind) if english else _POSSIBLE
            yield Find(start, end, kind, bool(chance > needed))


def _needed(text: str, start: int, end: int, kind: str) -> float:
    """The probability that makes a find sure. Its form and its place are evidence too."""
    value = text[start:end]
    words = value.split()
    if not value.istitle() and all(word.lower() in _ordinary_words() for word in words):
        return _SURE_OF_ORDINARY
    if kind == "name" and all(map(_is_rare, words)):
        greeted = _GREETING.search(text, max(0, start - 20), start)
        if (len(words) > 1 and value.istitle()) or (len(words) == 1 and greeted):
            return _POSSIBLE
    return _SURE


def _whole_name(text: str, start: int, end: int) -> tuple[int, int]:
    """A lone name, with a rare word beside it that is written as it is."""
    name = text[start:end]
    if name.isalpha():
        after = _NEXT_WORD.match(text, end)
        for beside in (after, _LAST_WORD.search(text, max(0, start - 30), start)):
            if beside and _is_rare(word := beside[1]) and word.istitle() == name.istitle():
                return min(start, beside.start(1)), max(end, beside.end(1))
    return start, end


def _is_rare(word: str) -> bool:
    return len(word) > 2 and word.lower() not in _ordinary_words()


def _stretches(
    starts: Indices, ends: Indices, chances: Floats, personal: Floats
) -> Iterator[tuple[int, int]]:
    """Runs of possible words, cut at a space where one kind plainly gives way to another."""
    kinds = chances[:, 1:].argmax(1) + 1
    kinds[kinds == _POSTCODE] = _ADDRESS
    plain = chances[:, 1:].max(1) > 0.7
    first = last = kind = -1
    for word in np.flatnonzero(personal > _POSSIBLE).tolist():
        # The middle of an address may look like anything.
        bridged = kind == kinds[word] == _ADDRESS and word - last <= 3
        changed = plain[word] and kind not in (-1, kinds[word]) and starts[word] > ends[last]
        if first < 0 or changed or (word > last + 1 and not bridged):
            if first >= 0:
                yield first, last + 1
            first, kind = word, -1
        last, kind = word, kinds[word] if plain[word] else kind
    if first >= 0:
        yield first, last + 1


def _tidied(text: str, start: int, end: int, kind: str) -> tuple[int, int]:
    """Without punctuation at its edges, and with the whole of a code that it is a part of."""
    marks = _CODE_MARKS if kind == "secret" else ""
    if kind in _UNBROKEN:
        start -= len(_CODE.findall(text[max(0, start - 60) : start][::-1])[0])
        end += len(_CODE.findall(text[end : end + 60])[0])
    while start < end and not (text[start].isalnum() or text[start] in marks):
        start += 1
    while (
        start < end
        and text[end - 1] in " \n\t,.;:!?'\"()[]<>/-=#。、，"
        and text[end - 1] not in marks
    ):
        end -= 1
    return start, end


@cache
def _network(english: bool) -> Run:
    return run_graph(FOLDER / graph_name(english))


def _ordinary_words() -> frozenset[str]:
    return _listed(ORDINARY_WORDS)


@cache
def _listed(file: str) -> frozenset[str]:
    return frozenset(gzip.decompress((FOLDER / file).read_bytes()).decode().split())
