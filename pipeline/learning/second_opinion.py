"""How far the intent teacher has a say beside the clusters, and where it may say out of scope."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...corpus.decisions import Knowledge
from ...corpus.records import Item, Utterance
from ...corpus.schema import OUT_OF_SCOPE, Key, parts_of
from .features import EncodedTurns
from .intent_teacher import IntentTeacher
from .pool import Case, Pool
from .training_set import TrainingSetBuilder

FEWEST_EXAMPLES = 30
VERDICT_TURNS = 20
"""The teacher knows nothing of clusters. A named one weighs against it as so many turns."""
_UNSEEN = 3
"""What did not happen in n tries has a chance below 3 / n, nineteen times in twenty."""


class SecondOpinion(NamedTuple):
    teacher: IntentTeacher
    weight: float
    """Its share of the say on the intents that it knows."""
    examples: int

    def mixed(
        self, encoded: EncodedTurns, learnt: Sequence[dict[Key, float]]
    ) -> list[dict[Key, float]]:
        """The process's distributions, with what they give the teacher's intents shared anew."""
        known, found = set(self.teacher.intents), []
        for shares, taught, outside in zip(
            learnt, *self.teacher.distributions(encoded), strict=True
        ):
            own = {key: share for key, share in shares.items() if known.issuperset(parts_of(key))}
            total = sum(own.values())
            mixed = defaultdict(float, {key: shares[key] for key in shares if key not in own})
            for weight, part in ((1 - self.weight, own), (self.weight * total, taught)):
                for key, share in part.items():
                    mixed[key] += weight * (1 - float(outside)) * share
            mixed[OUT_OF_SCOPE] += total * float(outside)
            found.append({key: share for key, share in mixed.items() if share > 1e-3})
        return found


def second_opinion(
    pool: Pool,
    builder: TrainingSetBuilder,
    knowledge: Knowledge,
    cases: Mapping[int, Case],
    most: int,
) -> SecondOpinion | None:
    """From at most so many labelled turns. None where they are too few."""
    labelled = builder.labelled(knowledge, cases, most)
    keys = sorted({part for _, key in labelled for part in parts_of(key)})
    if len(labelled) < FEWEST_EXAMPLES or len(keys) < 2:
        return None
    names = [
        (Item(-1, Utterance(text)), key)
        for key in keys
        if key in knowledge.labels and key != OUT_OF_SCOPE
        for text in knowledge.labels[key].wordings()
    ]
    items, intents = zip(*labelled, *names, strict=True)
    unexplained = [
        row
        for row, ((turn, *_), imported, (_, leaf, *_), _) in enumerate(pool.cases)
        if imported[:2] == (None, None)
        and not (turn in knowledge.intents or (leaf and knowledge.decided(leaf)))
    ]
    unlabelled = pool.wording(pool.encoded).at(np.array(unexplained, int))
    examples = builder.encoded(items)
    teacher = IntentTeacher(pool.wording, examples, intents, unlabelled, most_outside(knowledge))
    verdicts = len(knowledge.verdicts.keys() & pool.intent_members(knowledge).keys())
    weight = len(labelled) / (len(labelled) + VERDICT_TURNS * verdicts)
    return SecondOpinion(teacher, weight, len(labelled))


def most_outside(knowledge: Knowledge) -> float:
    """A bound on the share of turns that are out of scope, from the answers to the queue.

    The queue seeks out odd turns, so the others are in scope at least as often.
    """
    answers = [intent for turn, intent in knowledge.intents.items() if turn in knowledge.asked]
    outside = sum(intent in (None, OUT_OF_SCOPE) for intent in answers)
    return min((2 * outside + _UNSEEN) / (len(answers) + _UNSEEN), 1)
