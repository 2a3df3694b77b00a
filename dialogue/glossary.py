"""What a corpus shows about its slots: their values, and the words that people use for them."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ..corpus.records import Span, value_of
from ..corpus.schema import Key
from ..corpus.words import split_words
from .records import DONTCARE, Text

MIN_DIALOGUES = 3
"""No word or value from fewer dialogues is kept, so a model holds nobody's name or number."""
_WEAKEST_CUE = 0.15
_FILLER = ENGLISH_STOP_WORDS - {"where", "when", "who", "many", "much", "from", "name"} | {"like"}
_TYPO_LIKENESS = 0.9
_SENTENCE_ENDS = frozenset(".!?。！？")
QUESTION_MARKS = frozenset("?？؟")


class Mention(NamedTuple):
    """The words `first:end` of a turn, as a value of a slot."""

    first: int
    end: int
    slot: Key
    value: str
    confidence: float = 1.0


@dataclass(frozen=True)
class Glossary:
    values: dict[str, dict[Key, str]]
    """For each wording, its words joined by spaces, its canonical form in each slot."""
    cues: dict[str, dict[Key, float]]
    """How strongly a word shows that a slot is the topic, up to 1."""
    neighbours: dict[str, list[Key]]
    """The slots whose values a word tends to follow, as "stars" or "nights" do."""
    common: frozenset[str]
    system_only: frozenset[Key]
    """Slots that only system turns have, which are no goals of the user."""

    @cached_property
    def _lengths(self) -> dict[str, list[int]]:
        lengths = defaultdict(set)
        for wording in self.values:
            first, *rest = wording.split(" ")
            lengths[first].add(1 + len(rest))
        return {first: sorted(sizes, reverse=True) for first, sizes in lengths.items()}

    @cached_property
    def _wordings(self) -> dict[tuple[Key, str], list[str]]:
        """By slot and first letter."""
        wordings = defaultdict(list)
        for wording, slots in self.values.items():
            for slot in slots:
                wordings[slot, wording[0]].append(wording)
        return dict(wordings)

    def tagged(self, text: Text) -> list[Mention]:
        """The turn's spans, with canonical values."""
        mentions = []
        for span, first, end in _placed(text):
            value = span.value or self._canonical(span.slot, " ".join(text.words[first:end]))
            typed = " ".join(text.turn.text[span.start : span.end].split())
            confidence = 1.0 if span.confidence is None else span.confidence
            mentions.append(Mention(first, end, span.slot, value or typed, confidence))
        return mentions

    def _canonical(self, slot: Key, wording: str) -> str | None:
        if slot not in self.values.get(wording, ()):
            # Numbers and codes that look alike are different things, and so are common words.
            if any(map(str.isdigit, wording)) or wording in self.common:
                return None
            rivals = self._wordings.get((slot, wording[0]), ())
            close = get_close_matches(wording, rivals, 1, _TYPO_LIKENESS)
            if not close:
                return None
            wording = close[0]
        return self.values[wording][slot]

    def known(self, words: Sequence[str]) -> list[Mention]:
        """The longest known wording at each place, once for each slot that has it."""
        mentions, free = [], 0
        for first, word in enumerate(words):
            for length in self._lengths.get(word, ()) if first >= free else ():
                if slots := self.values.get(" ".join(words[first : first + length])):
                    free = min(first + length, len(words))
                    mentions += [Mention(first, free, *entry) for entry in slots.items()]
                    break
        return mentions

    def unambiguous(self, words: Sequence[str]) -> list[Mention]:
        """Known values, but a number or shared wording only where the next word settles it."""
        settled: dict[int, Mention] = {}
        for mention in self.known(words):
            wording = " ".join(words[mention.first : mention.end])
            vague = len(self.values[wording]) > 1 or mention.value.isdigit() or wording.isdigit()
            after = words[mention.end : mention.end + 1]
            if not vague or any(mention.slot in self.neighbours.get(word, ()) for word in after):
                settled.setdefault(mention.first, mention)
        return list(settled.values())

    def topics(self, words: Iterable[str]) -> dict[Key, float]:
        """For each slot, the strongest cue among some words."""
        topics: dict[Key, float] = {}
        for word in words:
            for slot, strength in self.cues.get(word, {}).items():
                if strength > topics.get(slot, 0):
                    topics[slot] = strength
        return topics


def question_in(words: Sequence[str]) -> range:
    """The places of a turn's questions, from the first to the last. Empty if it asks nothing."""
    marks = [place for place, word in enumerate(words) if word in QUESTION_MARKS]
    if not marks:
        return range(0)
    before = (place for place in range(marks[0] - 1, -1, -1) if words[place] in _SENTENCE_ENDS)
    return range(next(before, -1) + 1, marks[-1])


def prompt_in(words: Sequence[str]) -> Sequence[str]:
    """The words that an answer responds to. Transcripts may have no question marks."""
    question = question_in(words)
    return words[question.start : question.stop] if question else words


def learn_glossary(
    dialogues: Sequence[Sequence[Text]], names: Mapping[Key, str], personal: Collection[Key] = ()
) -> Glossary:
    spread = Counter(
        word for dialogue in dialogues for word in {w for text in dialogue for w in text.words}
    )
    common = {word for word, count in spread.items() if count >= MIN_DIALOGUES}
    after: Counter[tuple[str, Key]] = Counter()
    private: Counter[str] = Counter()
    for dialogue in dialogues:
        for text in dialogue:
            for span, first, end in _placed(text):
                after.update((word, span.slot) for word in text.words[end : end + 1])
                if span.slot in personal:
                    private.update(text.words[first:end])
    common -= {word for word, count in private.items() if 3 * count > spread[word]}
    follows: Counter[str] = Counter()
    for (word, _), count in after.items():
        follows[word] += count
    neighbours = defaultdict(list)
    for (word, slot), count in after.items():
        if word in common and has_content(word) and count > 0.7 * follows[word] + 1:
            neighbours[word].append(slot)
    sides: dict[str, set[Key]] = {"user": set(), "system": set()}
    for turn in (text.turn for dialogue in dialogues for text in dialogue):
        sides[turn.speaker].update((span.slot for span in turn.spans or ()), turn.state or ())
    cues = _cues(dialogues, common)
    for word, slot in named_by(
        common, {s: name for s, name in names.items() if s in sides["user"]}
    ):
        cues[word] = {slot: 1.0} | {s: 1.0 for s, cue in cues.get(word, {}).items() if cue == 1}
    values, system_only = _values(dialogues, personal), frozenset(sides["system"] - sides["user"])
    return Glossary(values, cues, dict(neighbours), frozenset(common), system_only)


def has_content(word: str) -> bool:
    return word.isalpha() and word not in _FILLER and (len(word) > 2 or not word.isascii())


def _placed(text: Text) -> Iterator[tuple[Span, int, int]]:
    for span in text.turn.spans or ():
        first, end = bisect_right(text.ends, span.start), bisect_left(text.starts, span.end)
        if first < end:
            yield span, first, end


def _values(
    dialogues: Sequence[Sequence[Text]], personal: Collection[Key]
) -> dict[str, dict[Key, str]]:
    """A wording's canonical form is its synonym, else what imported states mostly make of it."""
    votes: dict[tuple[str, Key], Counter[str]] = defaultdict(Counter)
    stated: Counter[tuple[Key, str]] = Counter()
    forms_used: Counter[tuple[Key, str]] = Counter()
    for dialogue in dialogues:
        forms: dict[tuple[str, Key], str] = {}
        values: set[tuple[Key, str]] = set()
        for text in dialogue:
            state = {s: v for s, v in (text.turn.state or {}).items() if v != DONTCARE}
            values.update(state.items())
            for span, first, end in _placed(text):
                typed = " ".join(text.turn.text[span.start : span.end].split())
                place = " ".join(text.words[first:end]), span.slot
                if span.slot in state or place not in forms:
                    forms[place] = span.value or state.get(span.slot, typed)
        for place, form in forms.items():
            votes[place][form] += 1
        stated.update(values)
        values.update((slot, form) for (_, slot), form in forms.items())
        forms_used.update({(slot, value_of(form)) for slot, form in values})
    literal = Counter(
        slot for (wording, slot), tally in votes.items() if wording in map(value_of, tally)
    )
    words = split_words([value_of(value) for _, value in stated])
    for index, ((slot, value), count) in enumerate(stated.items()):
        # Where no mention is its own value, as "wifi" stands for "yes", values are no wordings.
        place = " ".join(words.strings[words.of(index)]), slot
        if place in votes or literal[slot] > 2:
            votes[place][value] += count
    found: dict[str, dict[Key, str]] = defaultdict(dict)
    for (wording, slot), tally in votes.items():
        form = tally.most_common(1)[0][0]
        if wording and slot not in personal and forms_used[slot, value_of(form)] >= MIN_DIALOGUES:
            found[wording][slot] = form
    return dict(found)


def _cues(
    dialogues: Sequence[Sequence[Text]], common: Collection[str]
) -> dict[str, dict[Key, float]]:
    """A cue raises the odds that a slot is given, in the same turn or in the answer to it."""
    texts: list[tuple[set[str], set[Key]]] = []
    for dialogue in dialogues:
        prompt: Sequence[str] = ()
        for text in dialogue:
            placed = list(_placed(text))
            inside = {place for _, first, end in placed for place in range(first, end)}
            plain = [word if place not in inside else "" for place, word in enumerate(text.words)]
            if text.turn.speaker == "system":
                prompt = prompt_in(plain)
            elif slots := {span.slot for span, _, _ in placed}:
                texts.append((set(prompt), slots))
                near = {
                    word for _, first, end in placed for word in plain[max(first - 1, 0) : end + 3]
                }
                texts.append((near, slots))
    totals = Counter(slot for _, slots in texts for slot in slots)
    uses = Counter(word for words, _ in texts for word in words)
    together = Counter((word, slot) for words, slots in texts for word in words for slot in slots)
    cues: dict[str, dict[Key, float]] = defaultdict(dict)
    for (word, slot), count in sorted(together.items()):
        usual = totals[slot] / (len(texts) + 1)
        strength = (count - usual * uses[word]) / (uses[word] + 5) / (1 - usual)
        if strength >= _WEAKEST_CUE and word in common and has_content(word):
            cues[word][slot] = round(0.8 * strength, 2)
    return dict(cues)


def named_by(words: Collection[str], names: Mapping[Key, str]) -> Iterator[tuple[str, Key]]:
    """Words that are part of a slot's name, such as "price" of `pricerange`."""
    for slot, name in names.items():
        parts = re.findall(r"[^\W\d_]{3,}", name.rpartition(".")[2].casefold())
        pieces = {*parts, *(part[:size] for part in parts for size in range(4, len(part)))}
        pieces |= {part[size:] for part in parts for size in range(4, len(part) - 3)}
        yield from ((word, slot) for word in sorted(pieces) if word in words)
