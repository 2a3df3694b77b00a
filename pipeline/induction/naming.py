"""Names and descriptions for groups of turns: a verb and its object, in the corpus's own words."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from ...corpus.progress import silent
from ...corpus.schema import MIXED
from ...taggers.arrays import unit
from ...taggers.heads import ACTS
from .phrases import Phrase, phrases_of
from .reading import Reading
from .span_repair import STEM

PARSED_EACH = 40
CANDIDATES = 14
WORD_COST = 0.4
"""A word earns its place in a name if it is this telling, against the group's most telling one."""
WORDS, SUPPORT, LIFT = 0.2, 0.03, 0.5
FORMS = {"action": 0.1, "event": 0.08, "thing": -0.02, "verb": -0.15, "other": 0.0}
PAIRED = 0.25
"""A thing takes a verb that this share of its turns have, as in "return" with "wrong size"."""
MIXED_COVERAGE, MIXED_COHERENCE = 0.22, 0.45
"""A group is mixed if fewer turns have a word of its name, or twice that if they are so unlike."""
ASKING_SHARE = 0.45
_LEADS = {
    "task": "ask",
    "ask": "ask",
    "inform": "give",
    "alternative": "change",
    "report": "report",
}
_ASKS = re.compile(
    r"\?|\b(?:please|pls|want|need|like|can|could|how|what|where|when|which)\b", re.I
)
_OPENINGS = {"ask": "Questions", "inform": "Details", "task": "Requests"}


class Naming(NamedTuple):
    names: list[str]
    """Best first. `unique` picks one that is free."""
    description: str
    telling: list[str]
    """The words that set the group apart."""


def unique(choices: Iterable[str], taken: set[str]) -> str:
    """The first choice that is free, else the first with a number. It is then taken."""
    listed = list(choices)
    numbered = (f"{without_number(listed[0])}_{number}" for number in count(2))
    name = next((one for one in listed if one not in taken), None) or next(
        one for one in numbered if one not in taken
    )
    taken.add(name)
    return name


def without_number(name: str) -> str:
    return re.sub(r"_\d+$", "", name)


def name_turns(
    reading: Reading, groups: Sequence[np.ndarray], kinds: Mapping[int, str] | None = None
) -> list[Naming]:
    """Name each group of the reading's turns by what sets it apart from the others.

    `kinds` is as for `phrases_of`.
    """
    # The items are in random order, so the first of each group are a fair sample of it.
    reading.parse(item for members in groups for item in np.sort(members)[:PARSED_EACH].tolist())
    phrases = {item: phrases_of(reading, item, kinds or {}) for item in reading.parses}
    words = {
        item: {word[:STEM] for phrase in own for word in phrase.words}
        for item, own in phrases.items()
    }
    overall = Counter(word for own in words.values() for word in own)
    groups = [members[np.isin(members, list(phrases))] for members in groups]
    counted = [_counted([phrases[item] for item in members]) for members in groups]
    by_group = [
        _candidates(counts, Counter(one for item in members for one in words[item]), overall)
        for counts, members in zip(counted, groups, strict=True)
    ]
    texts = sorted({phrase.text for scores in by_group for phrase in scores})
    vectors = reading.encoder.meaning(texts, silent).turns if texts else ()
    meanings, usual = dict(zip(texts, vectors, strict=True)), reading.meaning.turns.mean(0)
    namings = []
    for members, scores in zip(groups, by_group, strict=True):
        mean = reading.meaning.turns[members].mean(0)
        centre = unit(mean - usual / 2)
        fits = {phrase: meanings[phrase.text] @ centre + scores[phrase] for phrase in scores}
        ranked = sorted(fits, key=fits.__getitem__, reverse=True)
        best = {word[:STEM] for phrase in ranked[:1] for word in phrase.words}
        coverage = np.mean([not best.isdisjoint(words[item]) for item in members])
        mixed = coverage < MIXED_COVERAGE * (2 if np.linalg.norm(mean) < MIXED_COHERENCE else 1)
        act = ACTS[reading.acts[members].mean(0).argmax()]
        qualified = any(len(phrase.words) > 1 for phrase in ranked[:1])
        if act == "task" and qualified and _only_tell(reading, members):
            act = "report"
        namings.append(_worded(ranked, act, bool(mixed)))
    return namings


def _only_tell(reading: Reading, members: np.ndarray) -> bool:
    """Whether few of the turns ask or wish for anything, as in praise and complaints."""
    asking = [bool(_ASKS.search(reading.items[item].utterance.text)) for item in members]
    return reading.language == "en" and sum(asking) < ASKING_SHARE * len(asking)


def _counted(turns: Sequence[set[Phrase]]) -> Counter[Phrase]:
    counts = Counter(phrase for own in turns for phrase in own)
    pairs = Counter(
        (verb, thing)
        for own in turns
        for verb in own
        if verb.form == "verb" and counts[verb] > 1
        for thing in own
        if thing.form == "thing" and counts[thing] > 1
    )
    for (verb, thing), n in pairs.items():
        if n >= max(2, PAIRED * counts[thing]):
            counts[Phrase("action", verb.words + thing.words)] += n // 2
    return counts


def _candidates(
    phrases: Counter[Phrase], words: Counter[str], overall: Counter[str]
) -> dict[Phrase, float]:
    """The phrases that hold the group's most telling words and few others, with their scores."""
    telling = {word: n * (n / overall[word]) ** LIFT for word, n in words.items()}
    most = max(telling.values(), default=1)
    scores = {
        phrase: WORDS
        * sum(telling[word] / most - WORD_COST for word in {w[:STEM] for w in phrase.words})
        + SUPPORT * np.log(n)
        + FORMS[phrase.form]
        for phrase, n in sorted(phrases.items())
        # A word from a single turn may be personal data.
        if all(words[word[:STEM]] > 1 for word in phrase.words)
        and len({word[:STEM] for word in phrase.words}) == len(phrase.words) <= 4
    }
    return dict(Counter(scores).most_common(CANDIDATES))


def _worded(ranked: Sequence[Phrase], act: str, mixed: bool) -> Naming:
    """A phrase without a verb gets one for what the turns do, such as ask_."""
    leads = {"thing": [_LEADS.get(act, "say")], "verb": ["ask", "to"]}
    names = [
        "_".join(words if words[0] == "not" else [*leads.get(form, ()), *words])
        for form, words in ranked
    ]
    apart: list[Phrase] = []
    for phrase in ranked:
        if not any({*phrase.words} <= {*o.words} or {*o.words} <= {*phrase.words} for o in apart):
            apart.append(phrase)
    listed = ", ".join(f"“{phrase.text}”" for phrase in apart[:3])
    telling = list(dict.fromkeys(word for phrase in ranked for word in phrase.words))[:6]
    if not ranked:
        return Naming([MIXED], "Mixed: these turns share no phrase.", [])
    if mixed:
        return Naming([MIXED], f"Mixed: no one topic. A few say {listed}.", telling)
    description = f"{_OPENINGS.get(act, 'Messages')} that say {listed} or the like."
    return Naming(list(dict.fromkeys(names)), description, telling)
