"""Both learners fitted to one state of knowledge."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...corpus.decisions import Knowledge
from ...corpus.records import Labelling, Span
from ...taggers.encoder import Floats
from .chains import spans_of
from .features import Sheet
from .intent_model import IntentModel, fit_intents
from .lessons import Course
from .pool import Pool
from .slot_model import SlotModel, fit_slots

if TYPE_CHECKING:
    from ...taggers.teacher import Teacher

FOLDS = 4
_HEATS = (0.5, 0.65, 0.8, 1.0, 1.25, 1.6)
_FEWEST_TO_CALIBRATE = 20


@dataclass(frozen=True)
class Learner:
    slots: SlotModel
    intents: IntentModel
    slot_heat: float = 1.0
    intent_heat: float = 1.0
    """Temperatures, which make the confidences honest."""
    teacher: "Teacher | None" = None

    def label(self, sheet: Sheet) -> tuple[list[Labelling], Floats]:
        """Each turn's labels, and its chances of every intent."""
        spans: list[list[Span]] = [[] for _ in sheet.items]
        tags = self.slots.chances(sheet, heat=self.slot_heat, teacher=self.teacher)
        found = spans_of(tags, sheet.owners)
        for first, stop, slot, confidence in zip(
            *(column.tolist() for column in found), strict=True
        ):
            span = Span(*sheet.stretch(first, stop), self.slots.slots[slot], confidence, "model")
            spans[sheet.owners[first]].append(span)
        chances = self.intents.chances(sheet.turn_vectors, self.intent_heat)
        labellings = [Labelling(tuple(found)) for found in spans]
        if self.intents.intents:
            labellings = [
                Labelling(one.spans, self.intents.intents[row.argmax()], float(row.max()), "model")
                for one, row in zip(labellings, chances, strict=True)
            ]
        return labellings, chances


def fit(pool: Pool, course: Course, knowledge: Knowledge) -> Learner:
    return Learner(
        fit_slots(course.sheet, course.slots, pool.slot_head, knowledge, course.slot_hints),
        fit_intents(course.intents, pool.intent_head, knowledge),
    )


def split(course: Course, fold: int) -> tuple[Course, Course]:
    """The lessons outside one fold of the turns, and those inside it."""

    def inside(row: int | None) -> bool:
        return row is not None and row % FOLDS == fold

    owners = course.sheet.owners
    rest, held_out = (
        course._replace(
            slots=[one for one in course.slots if inside(owners[one.first]) == held],
            intents=[one for one in course.intents if inside(one.row) == held],
        )
        for held in (False, True)
    )
    return rest, held_out


def truth(course: Course) -> tuple[dict[int, set[tuple]], dict[int, str]]:
    """By row, the mentions of the turns that were checked whole, and the intents."""
    sheet = course.sheet
    spans = {
        int(sheet.owners[one.first]): {
            (*sheet.stretch(a, b), slot) for a, b, slot in one.marks if slot
        }
        for one in course.slots
        if one.whole
    }
    return spans, {
        one.row: one.intent for one in course.intents if one.intent and one.row is not None
    }


def calibrated(learner: Learner, pool: Pool, course: Course, knowledge: Knowledge) -> Learner:
    """With the temperatures at which confidences best foretell success on held-out turns."""
    outcomes: list[list[list[tuple[float, bool]]]] = [[[] for _ in _HEATS] for _ in range(2)]
    for fold in range(FOLDS):
        outside, inside = split(course, fold)
        spans, intents = truth(inside)
        blind = fit(pool, outside, knowledge)
        for place, heat in enumerate(_HEATS):
            said, _ = replace(blind, slot_heat=heat, intent_heat=heat).label(course.sheet)
            outcomes[0][place] += [
                (span.confidence or 0, span[:3] in spans[row])
                for row in spans
                for span in said[row].spans or ()
            ]
            outcomes[1][place] += [
                (said[row].intent_confidence or 0, said[row].intent == intent)
                for row, intent in intents.items()
            ]
    slot_heat, intent_heat = map(_best_heat, outcomes)
    # Turns are asked about for being hard, which sways so small a sample of intents either way.
    return replace(learner, slot_heat=slot_heat, intent_heat=min(max(intent_heat, 1.0), 1.25))


def _best_heat(outcomes: list[list[tuple[float, bool]]]) -> float:
    if min(map(len, outcomes)) < _FEWEST_TO_CALIBRATE:
        return 1.0
    errors = [np.mean([(confidence - right) ** 2 for confidence, right in one]) for one in outcomes]
    return _HEATS[int(np.argmin(errors))]
