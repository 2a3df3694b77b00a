"""Reading the frames that open-sesame predicted, from its CoNLL-2009 output."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from ...corpus.errors import SlotsmithError
from ...corpus.reports import counted
from .frames import Evoked, Role

_COLUMNS = 15
_FORM, _SENTENCE, _UNIT, _FRAME, _ROLE = 1, 6, 12, 13, 14
_UNKNOWN = "unk"
"""open-sesame writes this in place of a word that it never saw in training."""
_KEY_LETTERS = 3
Block = list[list[str]]


class _Letters:
    """A text's letters and digits alone, since tokenisers respell quotes and brackets."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.places = [place for place, character in enumerate(text) if character.isalnum()]
        self.spelling = "".join(text[place].lower()[0] for place in self.places)

    def align(self, words: Sequence[str]) -> list[list[int]] | None:
        """The offsets of each word's letters, if the words spell the text."""
        steps: list[dict[int, int]] = [{0: 0}]
        for word in words:
            steps.append({end: at for at in steps[-1] for end in self._ends(word, at)})
            if not steps[-1]:
                return None
        if (end := len(self.spelling)) not in steps[-1]:
            return None
        found = []
        for step in reversed(steps[1:]):
            found.append(self.places[step[end] : end])
            end = step[end]
        return found[::-1]

    def _ends(self, word: str, at: int) -> Iterator[int]:
        """An unknown word is a symbol, or letters without a space that end where a token may."""
        if word != _UNKNOWN:
            yield from [at + len(word)] * self.spelling.startswith(word, at)
            return
        for end in range(at + 1, len(self.places) + 1):
            gap = self._gap(end)
            if gap or end == len(self.places) or self.spelling.startswith("nt", end):
                yield end
            if any(map(str.isspace, gap)):
                break
        if self._gap(at).strip():
            yield at

    def _gap(self, at: int) -> str:
        """What stands before the letter."""
        start = self.places[at - 1] + 1 if at else 0
        return self.text[start : self.places[at] if at < len(self.places) else None]


def read_sesame(
    path: Path, texts: Sequence[str], note: Callable[[str], object] = lambda _: None
) -> list[list[Evoked]]:
    """The frames of each text. `note` hears how many sentences and texts were matched.

    A sentence's number is its line in open-sesame's input. It belongs to the text in that place
    if its words spell that text, and else to those that they do spell, in order.
    """
    sentences: dict[tuple[str, ...], dict[int, list[Block]]] = {}
    for block in _blocks(path):
        words = tuple(_Letters(row[_FORM]).spelling for row in block)
        sentences.setdefault(words, {}).setdefault(int(block[0][_SENTENCE]), []).append(block)
    lines = [_Letters(text) for text in dict.fromkeys(texts)]
    frames: dict[str, list[Evoked]] = {}

    def give(at: int, words: Sequence[str], blocks: list[Block]) -> bool:
        if places := lines[at].align(words):
            found = filter(None, (_evoked(block, places) for block in blocks))
            frames.setdefault(lines[at].text, list(dict.fromkeys(found)))
        return bool(places)

    # Numbers are off where the input had repeats, or `texts` are only a sample of it.
    left = {
        words: [own[n] for n in sorted(own) if not (n < len(lines) and give(n, words, own[n]))]
        for words, own in sentences.items()
    }
    candidates, unmatched = _candidate_finder(lines), 0
    for words in sorted(filter(left.get, left), key=lambda words: words.count(_UNKNOWN)):
        alike, matched = left[words], 0
        for at in candidates(words):
            matched += give(at, words, alike[min(matched, len(alike) - 1)])
        unmatched += 0 if matched else len(alike)
    if not any(frames.values()):
        raise SlotsmithError(f"{path}: none of its frames belongs to a user turn of this project.")
    total = counted(sum(map(len, sentences.values())), "sentence")
    note(
        f"of {total} in {path.name}, {unmatched:,} matched no user turn; "
        f"of {counted(len(lines), 'different turn')}, {len(lines) - len(frames):,} got no frames"
    )
    return [list(frames.get(text, ())) for text in texts]


def _candidate_finder(lines: list[_Letters]) -> Callable[[Sequence[str]], Sequence[int]]:
    """Narrows the texts that some words may spell to those with their rarest three letters."""
    by_spelling: dict[str, list[int]] = {}
    by_letters: dict[str, list[int]] = {}
    for at, line in enumerate(lines):
        by_spelling.setdefault(line.spelling, []).append(at)
        for key in _keys(line.spelling):
            by_letters.setdefault(key, []).append(at)

    def candidates(words: Sequence[str]) -> Sequence[int]:
        if _UNKNOWN not in words:
            return by_spelling.get("".join(words), ())
        runs = ["".join(run) for known, run in groupby(words, _UNKNOWN.__ne__) if known]
        holders = (by_letters.get(key, []) for run in runs for key in _keys(run))
        fewest: Sequence[int] = min(holders, key=len, default=range(len(lines) * any(runs)))
        return [at for at in fewest if all(run in lines[at].spelling for run in runs)]

    return candidates


def _keys(spelling: str) -> set[str]:
    return {spelling[at : at + _KEY_LETTERS] for at in range(len(spelling) - _KEY_LETTERS + 1)}


def _blocks(path: Path) -> Iterator[Block]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, UnicodeDecodeError) as error:
        raise SlotsmithError(f"{path} cannot be read: {error}") from error
    for filled, numbered in groupby(enumerate(lines, 1), lambda line: bool(line[1].strip())):
        if not filled:
            continue
        rows = {number: line.strip().split("\t") for number, line in numbered}
        for number, row in rows.items():
            if len(row) != _COLUMNS:
                raise SlotsmithError(
                    f"{path}, line {number}: {len(row)} tab-separated columns, where "
                    f"open-sesame's predicted-args.conll has {_COLUMNS}."
                )
            if not row[_SENTENCE].isdecimal():
                raise SlotsmithError(f"{path}, line {number}: column 7 is no sentence number.")
        yield list(rows.values())


def _evoked(rows: Block, places: list[list[int]]) -> Evoked | None:
    placed = [(row, at[0], at[-1] + 1) for row, at in zip(rows, places, strict=True) if at]
    target = [word for word in placed if word[0][_UNIT] != "_" and word[0][_FRAME] != "_"]
    if not target:
        return None
    roles: list[Role] = []
    for row, start, end in placed:
        mark, _, name = row[_ROLE].partition("-")
        if mark == "I" and roles and roles[-1].name == name:
            roles[-1] = roles[-1]._replace(end=end)
        elif name:
            roles.append(Role(name, start, end))
    return Evoked(target[0][0][_FRAME], target[0][1], target[-1][2], tuple(roles))
