"""The review engine: it learns from each answer, and picks the question that is worth most."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from random import Random
from typing import NamedTuple

import numpy as np

from ...corpus.decisions import Knowledge
from ...corpus.errors import SlotsmithError
from ...corpus.progress import Progress, alongside, silent
from ...corpus.questions import Outlook, Question, ShownTurn
from ...corpus.records import Item, Labelling, Utterance
from ...taggers.arrays import unit
from ...taggers.cnn import Tagger, TaggerSettings, train_tagger
from ...taggers.examples import Example
from ..induction.reading import encode
from ..learning.anchoring import Anchor
from ..learning.distillation import (
    augmented,
    encoded_for,
    examples_of,
    lesson_of,
    read_ahead,
    with_teacher,
)
from ..learning.learner import Learner, calibrated, fit
from ..learning.pool import Case, Pool, pool_items
from ..learning.second_opinion import second_opinion
from ..learning.training_set import MOST_IMPORTED, TrainingSet, TrainingSetBuilder
from ..learning.transfer import ENOUGH_EXAMPLES, transfer_examples
from ..learning.warm_start import train_on
from ..sampling import readable
from . import candidates, second_looks, synonyms, unexplained
from .gains import Ranking
from .outlook import outlook_of
from .predictions import PoolPredictions

__all__ = ["MAX_CASES", "Engine"]

MAX_CASES = 20_000
MOST_OUTSIDE_POOL = 7000
"""Unlabelled turns that the learner labels for the tagger, beside those of its pool."""
TRAINING_EFFORT = 1.5


class _Fitted(NamedTuple):
    knowledge: Knowledge
    cases: dict[int, Case]
    training: TrainingSet
    learner: Learner


class Engine:
    """Reads are safe while another thread refits: they see the state before it or after it."""

    def __init__(
        self,
        cases: Sequence[Case],
        seed: int = 0,
        progress: Progress = silent,
        language: str = "en",
        induced: Tagger | None = None,
    ) -> None:
        """`induced` is the tagger that gave the cases their clusters, if that is at hand."""
        self._induced = induced
        self._cases, self._seed = {case.item.turn: case for case in cases}, seed
        items = pool_items(cases, Random(seed))
        if len(items) < 2:
            raise SlotsmithError("There are too few different user turns to learn from.")
        self._pool = Pool(
            [self._cases[item.turn] for item in items], encode(items, language, progress)
        )
        self._builder = TrainingSetBuilder(self._pool)
        self._fitted: _Fitted | None = None
        self._ranking: Ranking | None = None
        self._outlook: Callable[[], Outlook] = Outlook

    def refit(
        self,
        knowledge: Knowledge,
        extra: Sequence[Case] = (),
        ask: bool = True,
        shown: Collection[int] = (),
    ) -> None:
        """Learn from the decisions. `extra` has the decided turns that may not be among the cases.

        Without `ask` the queue stays as it was, which saves time before `distil`. No new
        question shows a turn that is in `shown`.
        """
        cases = self._cases | {case.item.turn: case for case in extra}
        training = self._builder.build(knowledge, cases)
        anchor = Anchor(self._pool, training, knowledge, cases)
        most = MOST_IMPORTED if ask else ENOUGH_EXAMPLES
        opinion = second_opinion(self._pool, self._builder, knowledge, cases, most)
        learner = replace(fit(self._pool, training, knowledge), anchor=anchor, opinion=opinion)
        self._fitted = _Fitted(knowledge, cases, training, learner)
        if not ask:
            return
        seed = self._seed + len(training.slots) + len(training.intents)
        predictions = PoolPredictions(self._pool, learner, training, knowledge, seed, shown)
        proposed = [
            *candidates.turn_candidates(predictions),
            *candidates.slot_cluster_candidates(predictions),
            *candidates.intent_cluster_candidates(predictions),
            *candidates.value_candidates(predictions),
            *candidates.example_candidates(predictions),
            *unexplained.unexplained_candidates(predictions),
            *unexplained.unused_label_candidates(predictions),
            *synonyms.synonym_candidates(predictions),
            *second_looks.doubted_turns(predictions, training, cases),
            *second_looks.doubted_clusters(predictions),
        ]
        self._ranking = Ranking(proposed, predictions.words, predictions.turns)
        self._outlook = cache(partial(outlook_of, predictions, self._ranking))

    def questions(self, count: int, skip: Collection[str] = ()) -> list[Question]:
        """The best first. `skip` has the keys of those answered, or held by other reviewers."""
        return self._ranking.best(count, skip.__contains__) if self._ranking else []

    def outlook(self) -> Outlook:
        return self._outlook()

    def audit_questions(self, count: int, skip: Collection[str] = ()) -> list[Question]:
        """Turns in one fixed random order, each as likely as it is frequent, with no suggestion."""
        knowledge, items = self._state().knowledge, [case.item for case in self._cases.values()]
        volumes = np.array([item.turns for item in items])
        questions: list[Question] = []
        for index in np.argsort(np.random.default_rng(self._seed).exponential(1 / volumes)):
            turn, utterance, _ = items[index]
            key = candidates.turn_key(turn)
            if len(questions) == count:
                break
            if key not in skip and not any(
                turn in known for known in (knowledge.spans, knowledge.intents, knowledge.mentions)
            ):
                questions.append(
                    Question(key, "turn", examples=(ShownTurn(turn, utterance),), reason="audit")
                )
        return questions

    def suggest(self, utterances: Sequence[Utterance]) -> list[Labelling]:
        """What the learner now thinks of any text."""
        if not utterances:
            return []
        encoded = self._pool.featurizer.read([readable(Item(-1, one)) for one in utterances])
        return self._state().learner.label(encoded)[0]

    def similar(self, turns: Sequence[int], count: int) -> list[Item]:
        """The pool's turns that are nearest in meaning to these."""
        cases = self._state().cases
        if not (given := [cases[turn].item for turn in turns if turn in cases]):
            return []
        centre = unit(self._builder.encoded(given).turn_vectors).mean(0)
        nearest = np.argsort(-self._pool.turn_likeness @ centre)[: count + len(given)]
        items = (self._pool.cases[row].item for row in nearest)
        return [item for item in items if item.turn not in turns][:count]

    def nearest(self, texts: Sequence[str]) -> list[Item]:
        """All the pool's turns, from the nearest in meaning to these texts to the farthest."""
        pool = self._pool
        centre = pool.encoder.meaning(texts, silent).turns.mean(0)
        return [pool.cases[row].item for row in np.argsort(-pool.meanings @ centre)]

    def intent_map(self) -> list[tuple[Item, float, float]]:
        """Some of the pool's turns on a plane, near those that mean the same."""
        return [
            (case.item, x, y)
            for case, (x, y) in zip(self._pool.cases, self._pool.plane.tolist(), strict=False)
        ]

    def distil(self, progress: Progress = silent) -> Tagger:
        """A tagger taught by the decisions, and by the learner's labels of the rest."""
        knowledge, _, _, learner = self._state()
        induced, anchor = self._induced, learner.anchor
        if induced and induced.checkpoint and anchor and not anchor.trusts_slots:
            keep_intents = not (anchor.trusts_intents or anchor.schema_is_named)
            examples = self.examples(progress, augment=not keep_intents)
            return train_on(induced, examples, knowledge, keep_intents, self._seed, progress)
        settings = TaggerSettings(self._seed, TRAINING_EFFORT)
        return train_tagger(self.examples(progress), settings, progress)

    def examples(self, progress: Progress = silent, augment: bool = True) -> list[Example]:
        knowledge, cases, training, learner = self._state()
        decided = knowledge.decided_turns()
        spare = [
            turn
            for turn, case in cases.items()
            if case.imported == Labelling() and not (turn in decided or turn in self._pool.rows)
        ]
        left_out = set(Random(self._seed).sample(spare, len(spare))[MOST_OUTSIDE_POOL:])
        own = [case for turn, case in cases.items() if turn not in left_out]
        more = augmented(own, self._induced, self._seed) if augment else []
        lesson = lesson_of(learner, own, more)
        unread = encoded_for(lesson, self._pool)
        # Tuning the teacher keeps one core busy, so the lesson's turns are encoded on the others.
        with alongside(partial(read_ahead, unread), progress) as ahead:
            learner = calibrated(learner, self._pool, training, knowledge)
            learner = with_teacher(learner, self._pool, training, self._seed, progress)
            portions = chain(ahead(), unread)
        examples = examples_of(lesson, portions, learner, knowledge, progress)
        if augment:
            examples += transfer_examples(
                self._pool, learner, examples, knowledge, self._seed, progress
            )
        return examples

    def _state(self) -> _Fitted:
        assert self._fitted is not None, "refit comes first"
        return self._fitted
