"""Teaching the CNN tagger everything that the learner and the reviewers know."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

from ...corpus.decisions import Knowledge
from ...corpus.progress import Progress
from ...corpus.records import Item, Labelling, Span
from ...corpus.schema import Key
from ...taggers.examples import Example
from ...taggers.predictor import Predictor
from ..labelling.resolve import Resolver
from ..sampling import readable, unread
from .augmentation import reworded
from .features import EncodedTurns
from .learner import Learner
from .pool import Case, Pool
from .slot_model import SlotExample
from .training_set import MOST_IMPORTED, TrainingSet

CHECKED_WEIGHT = 3.0
OUTCLASSED_WEIGHT = 0.2
"""Of the learner's labels, where there are far more imported ones than it could be fitted on."""
ENOUGH_TURNS, REWORDINGS, REWORDED_WEIGHT = 6000, 3, 0.5
FEWEST_TO_TUNE = 15
TEACHER_TEMPERATURE = 1.4
"""A tuned encoder is too sure of itself, and too slow to calibrate on held-out turns."""
SURE = 0.9
_AT_ONCE = 1500
_WORDS_AHEAD = 150_000


def with_teacher(
    learner: Learner, pool: Pool, training: TrainingSet, seed: int, progress: Progress
) -> Learner:
    """The learner with a second opinion on slots, where enough turns were checked to tune one."""
    marked = {
        training.encoded.owners[one.first] for one in training.slots if one.whole and one.marks
    }
    if len(marked) < FEWEST_TO_TUNE:
        return learner
    from ...taggers.teacher import train_teacher  # needs torch

    found = [
        Example(item.utterance, tuple(s for s in said.spans or () if (s.confidence or 0) > SURE))
        for item, said in zip(pool.encoded.items, learner.label(pool.encoded)[0], strict=True)
    ]
    checked = [_as_example(training.encoded, one) for one in training.slots]
    teacher = train_teacher(checked, found, pool.language, seed, progress)
    return replace(
        learner,
        teacher=teacher,
        slot_temperature=TEACHER_TEMPERATURE * learner.slot_temperature**0.5,
    )


def _as_example(encoded: EncodedTurns, example: SlotExample) -> Example:
    spans = (
        Span(*encoded.stretch(first, stop), slot) for first, stop, slot in example.marks if slot
    )
    utterance = encoded.items[encoded.owners[example.first]].utterance
    if example.whole:
        return Example(utterance, tuple(spans))
    start, end = encoded.stretch(*example.marks[0][:2])
    unknown = (0, start), (end, len(utterance.text))
    return Example(utterance, tuple(spans), None, unknown, example.weight)


class Lesson(NamedTuple):
    """The turns that the tagger is taught."""

    cases: list[Case]
    made_up: Sequence[Case]
    """Those of them that are from `augmented`."""
    whole: set[int]
    """Those whose imported labels leave the learner nothing to add."""
    weight: float
    """Of the learner's labels."""


def lesson_of(learner: Learner, cases: Sequence[Case], made_up: Sequence[Case]) -> Lesson:
    def is_whole(case: Case) -> bool:
        has_spans = case.imported.spans is not None or not learner.slots.slots
        return has_spans and (bool(case.imported.intent) or not learner.intents.intents)

    if sum(map(is_whole, cases)) > 2 * MOST_IMPORTED:
        made_up, weight = [], OUTCLASSED_WEIGHT
    else:
        weight = 1.0
    cases = [*cases, *made_up]
    return Lesson(cases, made_up, {case.item.turn for case in cases if is_whole(case)}, weight)


def encoded_for(lesson: Lesson, pool: Pool) -> Iterator[EncodedTurns]:
    """All the turns that the learner must label, in portions."""
    known = lesson.whole | pool.rows.keys()
    unseen = [readable(case.item) for case in lesson.cases if case.item.turn not in known]
    yield pool.encoded
    for first in range(0, len(unseen), _AT_ONCE):
        yield pool.featurizer.read(unseen[first : first + _AT_ONCE])


def read_ahead(portions: Iterator[EncodedTurns], progress: Progress) -> list[EncodedTurns]:
    """The first of them, as far as memory allows."""
    read, words = [], 0
    while words < _WORDS_AHEAD and (portion := next(portions, None)):
        progress("Reading turns for the tagger", words, None)
        read.append(portion)
        words += len(portion.owners)
    return read


def examples_of(
    lesson: Lesson,
    portions: Iterable[EncodedTurns],
    learner: Learner,
    knowledge: Knowledge,
    progress: Progress,
) -> list[Example]:
    resolver, (cases, made_up, whole, weight) = Resolver(knowledge), lesson
    learner = replace(learner, anchor=learner.anchor and learner.anchor.including(made_up))
    said: dict[int, tuple[Labelling, dict[Key, float]]] = {}
    for encoded in portions:
        progress("Labelling turns for the tagger", len(said), len(cases) - len(whole))
        turns = (item.turn for item in encoded.items)
        said.update(zip(turns, zip(*learner.label(encoded), strict=True), strict=True))
    examples = []
    for case in cases:
        turn, utterance, _ = case.item
        checked = turn not in knowledge.audited
        suggested, chances = said.get(turn, (Labelling(), None))
        known = resolver.resolve(
            utterance.text, suggested, turn=turn if checked else None, imported=case.imported
        )
        intent = {known.intent: 1.0} if known.intent else None
        if chances is not None and known.intent_source not in ("confirmed", "imported"):
            intent = {
                key: share
                for key, share in chances.items()
                if not (checked and knowledge.excludes(turn, key))
            } or None
        by_hand = checked and turn in knowledge.spans
        unknown = () if by_hand or case.imported.spans is not None else unread(utterance.text)
        confirmed = by_hand or known.intent_source == "confirmed"
        trust = CHECKED_WEIGHT if confirmed else 1.0 if turn in whole else weight
        trust *= REWORDED_WEIGHT if turn < 0 else 1
        spans = known.spans and tuple(
            span._replace(confidence=_softened(span.confidence)) for span in known.spans
        )
        examples.append(Example(utterance, spans, intent, unknown, trust))
    return examples


def augmented(cases: Sequence[Case], induced: Predictor | None, seed: int) -> list[Case]:
    """Reworded turns, under negative ids, as far as the corpus is small.

    `induced` is the induction's tagger, which says what clusters they are in.
    """
    count = min(ENOUGH_TURNS - len(cases), REWORDINGS * len(cases))
    if count <= 0:
        return []
    utterances = reworded([readable(case.item).utterance for case in cases], count, Random(seed))
    members = induced.label(utterances) if induced else [Labelling()] * len(utterances)
    pairs = enumerate(zip(utterances, members, strict=True), 2)
    return [Case(Item(-number, utterance), membership=own) for number, (utterance, own) in pairs]


def _softened(confidence: float | None) -> float | None:
    """The tagger reads 1 - confidence as the chance of no slot, though most is another slot's."""
    return None if confidence is None else max(confidence, 0.6)
