"""New candidates: what no label or cluster explains, and labels that have no example yet."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ...corpus.progress import silent
from ...corpus.questions import MAX_EXAMPLES, Question
from ...taggers.encoder import Floats, unit
from .chains import spans_of
from .gains import Offer
from .offers import card
from .outlook import Outlook

GROUPS = 3
ALIKE = 0.6
MOST = 1000
UNSURE = 0.35
RISK = 0.3
"""The expected share of a new group's examples that do not belong to it."""
ASKED_FOR = 0.02
"""The gain of finding examples for a label that a person made and has not used."""


def unexplained_offers(outlook: Outlook) -> Iterator[Offer]:
    pool, sheet = outlook.pool, outlook.pool.sheet
    firsts, stops = _unclaimed_values(outlook)
    inventory, types = (
        list(pool.encoders.finder.inventory["slots"]),
        pool.encoders.finder.tables["slot_types"],
    )
    for group in _dense_groups(pool.word_likeness[firsts]):
        name = inventory[(types @ unit(sheet.types[firsts[group]].sum(0))).argmax()]
        examples = [outlook.mention_example(firsts[n], stops[n], "") for n in group]
        cover = outlook.words.cover(firsts[group]).max(0)
        yield from card("slot", examples, None, cover, 1 + RISK * len(group), name, "unexplained")
    rows = np.flatnonzero(outlook.unchecked_intents & (outlook.intents.max(1, initial=0) < UNSURE))[
        :MOST
    ]
    for group in _dense_groups(pool.turn_likeness[rows]):
        said = (
            word.casefold()
            for row in rows[group]
            for word in sheet.words.strings[sheet.words.of(row)]
        )
        common = Counter(
            word
            for word in said
            if word.isalpha() and len(word) > 2 and word not in ENGLISH_STOP_WORDS
        )
        name = "_".join(word for word, _ in common.most_common(2))
        examples = [outlook.intent_example(row, None) for row in rows[group]]
        cover = outlook.turns.cover(rows[group]).max(0)
        yield from card("intent", examples, None, cover, 1 + RISK * len(group), name, "unexplained")


def _unclaimed_values(outlook: Outlook) -> tuple[np.ndarray, np.ndarray]:
    """What the value finder takes for a value and the learner gives no slot."""
    sheet = outlook.pool.sheet
    firsts, stops, _, _ = spans_of(sheet.tags, sheet.owners)
    free = (outlook.tags[firsts, 0] > 0.5) & (outlook.tags[stops - 1, 0] > 0.5)
    free &= outlook.unchecked_spans[sheet.owners[firsts]]
    turns = [sheet.items[row].turn for row in sheet.owners[firsts]]
    free &= np.array([turn not in outlook.knowledge.mentions for turn in turns], bool)
    return firsts[free][:MOST], stops[free][:MOST]


def _dense_groups(vectors: Floats) -> Iterator[np.ndarray]:
    """The nearest to the densest place, then to the densest place of the rest."""
    cosines = vectors @ vectors.T
    near = cosines > ALIKE
    for _ in range(GROUPS):
        if not near.any():
            return
        centre = near.sum(1).argmax()
        members = np.flatnonzero(near[centre])
        yield members[np.argsort(-cosines[centre, members], kind="stable")][:MAX_EXAMPLES]
        near[members], near[:, members] = False, False


def unused_label_offers(outlook: Outlook) -> Iterator[Offer]:
    """The turns or values nearest in meaning to a new label's name and description."""
    pool, learner = outlook.pool, outlook.learner
    used = {*learner.slots.slots, *learner.intents.intents}
    unused = [
        label
        for key, label in outlook.knowledge.labels.items()
        if key not in used and label.kind in ("slot", "intent")
    ]
    if not unused:
        return
    texts = [". ".join(label.wordings()) for label in unused]
    for label, meaning in zip(unused, pool.encoders.meaning(texts, silent).turns, strict=True):
        if label.kind == "intent":
            fit = pool.meanings @ meaning * outlook.unchecked_intents
            rows = [row for row in np.argsort(-fit)[: MAX_EXAMPLES // 2] if fit[row] > 0.3]
            examples = [outlook.intent_example(row, label.key) for row in rows]
        else:
            values, meanings = pool.value_meanings
            fit = meanings @ meaning
            places = [values[n] for n in np.argsort(-fit)[: MAX_EXAMPLES // 2] if fit[n] > 0.3]
            examples = [outlook.mention_example(first, stop, label.key) for first, stop in places]
        if examples:
            # One card a label, whatever it shows: a name that finds nothing is not tried again.
            key = f"unused:{label.key}"
            yield Offer(
                key,
                Question(key, "examples", label.kind, tuple(examples), label.key),
                bonus=ASKED_FOR,
            )
