"""Proposed canonical forms: inflections, spacings, misspellings and numbers in words."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from zlib import crc32

from ...corpus.questions import MAX_EXAMPLES, Question
from .gains import CandidateQuestion
from .predictions import PoolPredictions

WORTH = 0.03
"""Of a mention in its canonical form, beside one with the right slot."""
MOST_VALUES = 60
_ENDINGS = ("ly", "s", "es", "ern", "er", "est", "ed")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_MISSPELT = 0.82


def canonical_forms(counts: Counter[str]) -> dict[str, str]:
    """For each value that seems to be another one, that other."""
    values = [value for value, _ in counts.most_common(MOST_VALUES)]
    squeezed = {value: "".join(filter(str.isalnum, value)) for value in values}
    forms: dict[str, str] = {}
    for place, value in enumerate(values):
        letters = squeezed[value]
        if value in _NUMBERS and any(other.isdigit() for other in values):
            forms[value] = str(_NUMBERS.index(value))
        elif letters.isalpha():
            stems = {letters.removesuffix(end) for end in _ENDINGS if len(letters) - len(end) > 2}
            inflected = (other for other in values if squeezed[other] in stems - {letters})
            respelt = (
                other
                for other in values[:place]
                if squeezed[other] == letters or _misspells(value, other, counts)
            )
            if other := next(inflected, None) or next(respelt, None):
                forms[value] = other
    for value, form in forms.items():
        passed = {value}
        while form in forms and form not in passed:
            passed.add(form)
            form = forms[form]
        forms[value] = form
    return {value: form for value, form in forms.items() if value != form}


def _misspells(value: str, other: str, counts: Counter[str]) -> bool:
    if len(value) < 5 or value[0] != other[0] or value.count(" ") != other.count(" "):
        return False
    if sorted(value) == sorted(other):
        return True
    rare = counts[value] * 4 <= counts[other]
    return rare and SequenceMatcher(None, value, other).ratio() >= _MISSPELT


def synonym_candidates(predictions: PoolPredictions) -> Iterator[CandidateQuestion]:
    knowledge = predictions.knowledge
    for slot, positions in predictions.by_slot.items():
        if slot not in knowledge.labels or knowledge.labels[slot].personal:
            continue
        sure = [predictions.mentions[n] for n in positions if predictions.confidences[n] > 0.5]
        values = [predictions.pool.value(mention.first, mention.stop) for mention in sure]
        counts, shown = Counter(values), dict(zip(values, sure, strict=True))
        pairs = [
            pair
            for pair in canonical_forms(counts).items()
            if (slot, pair[0]) not in knowledge.synonyms
        ]
        if pairs := pairs[:MAX_EXAMPLES]:
            key = f"synonyms:{slot}:{crc32(pairs[0][0].encode()):08x}"
            examples = tuple(predictions.mention_example(*shown[value]) for value, _ in pairs)
            question = Question(key, "synonyms", "slot", examples, slot, synonyms=tuple(pairs))
            share = sum(counts[value] for value, _ in pairs) / len(predictions.mentions)
            yield CandidateQuestion(key, question, bonus=WORTH * share)
