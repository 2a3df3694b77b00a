"""Names and descriptions for slots: what the corpus calls the values, else a name from training."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

import numpy as np
from scipy.special import softmax

from ...corpus.progress import silent
from ...corpus.schema import MIXED
from ...taggers.arrays import Floats, unit
from ...taggers.heads import OUTSIDE
from ...taggers.parsers.syntax import parse_syntax
from .mentions import MentionTable, answering
from .naming import Naming
from .phrases import Sentence
from .ranking import is_mixed
from .reading import Reading

MOST_MENTIONS = 50
"""Of a slot, whose questions and labels are read."""
LEAST_SHARE = 0.05
HEARD, LONGER, KNOWN, COMMON = 0.55, 0.06, 0.45, 0.025
FULLER = 0.7
_TRAINED = 8
_SHAPE_NAMES = {"email": "email", "link": "link", "phone": "phone_number"}
_FORMS = {r"\be?mail\b": r"@", r"\b(?:url|link|website)\b": r"\w\.\w", "phone": r"(?:\d\D*){7}"}
"""A name that promises such a form needs values that have it, unless the corpus uses the name."""


def name_slots(reading: Reading, slots: Sequence[MentionTable]) -> list[Naming]:
    samples = [one[np.arange(min(len(one), MOST_MENTIONS))] for one in slots]
    reading.parse(item for one in samples for item in one.items.tolist())
    asked = _asked_for(reading, samples)
    labels = [
        Counter(name for row in range(len(one)) for name in {*_labels(reading, one, row)})
        for one in samples
    ]
    trained = [_trained_names(reading, mentions) for mentions in slots]
    values = [[value for value, _ in Counter(one.values).most_common(12)] for one in slots]
    texts = sorted(set().union(*asked, *labels, *trained, *values))
    meanings = dict(zip(texts, reading.encoder.meaning(texts, silent).turns, strict=True))
    shares = [
        {name: n / len(one) for name, n in (questions + said).items() if n > 1}
        for one, questions, said in zip(samples, asked, labels, strict=True)
    ]
    overall = sum(map(Counter, shares), Counter())  # type: ignore[var-annotated,arg-type]
    namings = []
    for mentions, share, questions, known, own in zip(
        slots, shares, asked, trained, values, strict=True
    ):
        weights = softmax(20 * np.array(list(known.values())))
        kind = unit(weights @ np.array([meanings[name] for name in known]))
        target = unit(kind + unit(np.sum([meanings[value] for value in own], 0)))
        scores = {name: KNOWN * fit - 0.3 for name, fit in known.items() if _suits(name, own)}
        given = {*own, *re.findall(r"[^\W\d]+", " ".join(own))}
        for name, part in share.items():
            if part >= LEAST_SHARE and name not in given:
                heard = np.sqrt(min(part, 1) * np.sqrt(part / overall[name]))
                scores[name] = max(scores.get(name, 0), 0) + HEARD * heard + LONGER * (" " in name)
        ranked = sorted(scores, key=lambda name: -scores[name] - 0.7 * meanings[name] @ target)
        ranked = ranked or [MIXED]
        # "Order number" says more than "number", if that is what is mostly said.
        fuller = [name for name in share if name.endswith(f" {ranked[0]}") and name.count(" ") == 1]
        ranked[:0] = [name for name in fuller if share[name] > FULLER * share.get(ranked[0], 1)]
        question = max(questions, key=lambda name: (name == ranked[0], questions[name]), default="")
        asks = question if question == ranked[0] and question in share else ""
        namings.append(_worded(mentions, _as_good(ranked[:4], share), asks))
    return namings


def _as_good(ranked: Sequence[str], share: Mapping[str, float]) -> list[str]:
    """The best name, and those that the corpus uses about as often, in case it is taken.

    Any other would say something false of the values, so the best then gets a number.
    """
    least = max(2 * LEAST_SHARE, FULLER * share.get(ranked[0], 0))
    return [ranked[0], *(name for name in ranked[1:] if share.get(name, 0) >= least)]


def _suits(name: str, values: Sequence[str]) -> bool:
    forms = (form for promise, form in _FORMS.items() if re.search(promise, name))
    return all(np.mean([bool(re.search(form, one)) for one in values]) > 0.5 for form in forms)


def _asked_for(reading: Reading, samples: Sequence[MentionTable]) -> list[Counter[str]]:
    """For each slot, the things that the agent named in the questions that its values answer."""
    questions = [answering(reading, one.items, one.stops - one.firsts) for one in samples]
    texts = sorted({text for own in questions for text in own if text and reading.language == "en"})
    things = {
        text: {one.text for one in Sentence(text, tokens).phrases() if one.form == "thing"}
        for text, tokens in zip(texts, parse_syntax(texts), strict=True)
    }
    for names in things.values():  # Who asks for a gate pin does not ask for a gate.
        names -= {name.rpartition(" ")[0] for name in names}
    return [Counter(name for text in own for name in things.get(text, ())) for own in questions]


def _labels(reading: Reading, mentions: MentionTable, row: int) -> Iterator[str]:
    """What the customer calls the value: "order id: 7", "my level is gold", "4 nights"."""
    item = mentions.items[row]
    tokens = reading.parses[item]
    start, end = reading.stretch(mentions.firsts[row], mentions.stops[row])
    own = [place for place, token in enumerate(tokens) if start < token.end and token.start < end]
    if not own:
        return
    sentence = Sentence(reading.items[item].utterance.text, tokens)
    before = own[0] - 1
    while before > 0 and tokens[before].lemma in ("be", ":", "#", "-", "="):
        before -= 1
    word = reading.words.covering(item, tokens[before].start, tokens[before].end)[0]
    # A name before a number is a value of its own, and no label.
    if before >= 0 and reading.tags[word, OUTSIDE] > 0.5:
        nouns = sentence.nouns(before)
        # In "the wrong colour" the adjective is a complaint, and no part of the label.
        plain = takewhile(lambda words: tokens[before - len(words) + 1].pos != "ADJ", nouns)
        yield from map(" ".join, plain)
    last = tokens[own[-1]]
    after = min(mentions.stops[row], len(reading.folded) - 1)
    # The noun is no label if it is a value too, as in a brand's "jacket".
    no_value = reading.tags[after, OUTSIDE] > 0.5
    if last.head == own[-1] + 1 and no_value and sentence.nouns(last.head):
        noun = tokens[last.head].lemma
        yield f"{noun} count" if last.relation == "nummod" else f"{noun} type"


def _trained_names(reading: Reading, mentions: MentionTable) -> dict[str, Floats]:
    """The slots of training that are nearest in type, favouring those that many domains have."""
    names, domains = zip(*reading.encoder.inventory["slots"].items(), strict=True)
    fits = reading.encoder.tables["slot_types"] @ unit(mentions.types.sum(0))
    fits += COMMON * np.log(domains)
    return {names[index].replace("_", " "): fits[index] for index in np.argsort(-fits)[:_TRAINED]}


def _worded(mentions: MentionTable, ranked: list[str], asks: str) -> Naming:
    names = [name.replace(" ", "_") for name in ranked]
    shape, found = Counter(mentions.kinds).most_common(1)[0]
    if shape in _SHAPE_NAMES and found > len(mentions) / 2 and shape not in names[0]:
        names.insert(0, _SHAPE_NAMES[shape])
    # A value from a single turn may be personal data, and so may any long number or address.
    common = [
        f"“{value}”"
        for value, n in Counter(mentions.values).most_common(3)
        if n > 1 and not re.search(r"\d{3}|@", value)
    ]
    lengths = np.array([len(value) for value in mentions.values if value.isdecimal()])
    if common:
        what = f"Values such as {', '.join(common)}"
    elif len(lengths) > len(mentions) / 2:
        what = f"Numbers of about {int(np.median(lengths))} digits"
    else:
        what = (
            "Values that seldom repeat" if len({*mentions.values}) > len(mentions) / 2 else "Values"
        )
    if is_mixed(mentions):
        return Naming([MIXED], f"Mixed: no one kind. {what}.", [])
    return Naming(
        names, f"{what}, given when the agent asks for the {asks}." if asks else f"{what}.", []
    )
