"""The review engine: it learns from each answer, and picks the question that is worth most."""

from collections.abc import Collection, Sequence
from random import Random
from typing import NamedTuple

import numpy as np

from ...corpus.decisions import Knowledge
from ...corpus.errors import SlotsmithError
from ...corpus.progress import Progress, silent
from ...corpus.questions import Example, Question
from ...corpus.records import Item, Labelling, Utterance
from ...taggers.cnn import Lesson, Tagger, TaggerSettings, train_tagger
from ...taggers.encoder import unit
from ..induction.reading import encode
from . import offers, second_looks, synonyms, unexplained
from .distilling import lessons_of, with_teacher
from .gains import Market
from .learner import Learner, calibrated, fit
from .lessons import Course, Courses
from .outlook import Outlook
from .pool import Case, Pool, pool_items

__all__ = ["MAX_CASES", "Case", "Engine"]

MAX_CASES = 20_000
TRAINING_EFFORT = 1.5


class _Fitted(NamedTuple):
    knowledge: Knowledge
    cases: dict[int, Case]
    course: Course
    learner: Learner


class Engine:
    """Reads are safe while another thread refits: they see the state before it or after it."""

    def __init__(
        self,
        cases: Sequence[Case],
        seed: int = 0,
        progress: Progress = silent,
        language: str = "en",
    ) -> None:
        self._cases, self._seed = {case.item.turn: case for case in cases}, seed
        items = pool_items(cases, Random(seed))
        if len(items) < 2:
            raise SlotsmithError("There are too few different user turns to learn from.")
        self._pool = Pool(
            [self._cases[item.turn] for item in items], encode(items, language, progress)
        )
        self._courses = Courses(self._pool)
        self._fitted: _Fitted | None = None
        self._market: Market | None = None

    def refit(self, knowledge: Knowledge, extra: Sequence[Case] = (), ask: bool = True) -> None:
        """Learn from the decisions. `extra` has the decided turns that may not be among the cases.

        Without `ask` the queue stays as it was, which saves time before `distil`.
        """
        cases = self._cases | {case.item.turn: case for case in extra}
        course = self._courses.build(knowledge, cases)
        learner = fit(self._pool, course, knowledge)
        self._fitted = _Fitted(knowledge, cases, course, learner)
        if not ask:
            return
        seed = self._seed + len(course.slots) + len(course.intents)
        outlook = Outlook(self._pool, learner, course, knowledge, seed)
        on_offer = [
            *offers.turn_offers(outlook),
            *offers.slot_cluster_offers(outlook),
            *offers.intent_cluster_offers(outlook),
            *offers.value_offers(outlook),
            *offers.example_offers(outlook),
            *unexplained.unexplained_offers(outlook),
            *unexplained.unused_label_offers(outlook),
            *synonyms.synonym_offers(outlook),
            *second_looks.doubted_turns(outlook, course, cases),
            *second_looks.doubted_clusters(outlook),
        ]
        self._market = Market(on_offer, outlook.words, outlook.turns)

    def questions(self, count: int, skip: Collection[str] = ()) -> list[Question]:
        """The best first. `skip` has the keys of those answered, or held by other reviewers."""
        return self._market.best(count, skip.__contains__) if self._market else []

    def audit_questions(self, count: int, skip: Collection[str] = ()) -> list[Question]:
        """Turns in one fixed random order, each as likely as it is frequent, with no suggestion."""
        knowledge, items = self._state().knowledge, [case.item for case in self._cases.values()]
        volumes = np.array([item.turns for item in items])
        questions: list[Question] = []
        for index in np.argsort(np.random.default_rng(self._seed).exponential(1 / volumes)):
            turn, utterance, _ = items[index]
            key = offers.turn_key(turn)
            if len(questions) == count:
                break
            if key not in skip and not any(
                turn in known for known in (knowledge.spans, knowledge.intents, knowledge.mentions)
            ):
                questions.append(
                    Question(key, "turn", examples=(Example(turn, utterance),), reason="audit")
                )
        return questions

    def suggest(self, utterances: Sequence[Utterance]) -> list[Labelling]:
        """What the learner now thinks of any text."""
        if not utterances:
            return []
        sheet = self._pool.featurizer.read([Item(-1, utterance) for utterance in utterances])
        return self._state().learner.label(sheet)[0]

    def similar(self, turns: Sequence[int], count: int) -> list[Item]:
        """The pool's turns that are nearest in meaning to these."""
        cases = self._state().cases
        if not (given := [cases[turn].item for turn in turns if turn in cases]):
            return []
        centre = unit(self._courses.sheet(given).turn_vectors).mean(0)
        nearest = np.argsort(-self._pool.turn_likeness @ centre)[: count + len(given)]
        items = (self._pool.cases[row].item for row in nearest)
        return [item for item in items if item.turn not in turns][:count]

    def nearest(self, texts: Sequence[str]) -> list[Item]:
        """All the pool's turns, from the nearest in meaning to these texts to the farthest."""
        pool = self._pool
        centre = pool.encoders.meaning(texts, silent).turns.mean(0)
        return [pool.cases[row].item for row in np.argsort(-pool.meanings @ centre)]

    def intent_map(self) -> list[tuple[Item, float, float]]:
        """Some of the pool's turns on a plane, near those that mean the same."""
        return [
            (case.item, x, y)
            for case, (x, y) in zip(self._pool.cases, self._pool.plane.tolist(), strict=False)
        ]

    def distil(self, progress: Progress = silent) -> Tagger:
        """A tagger taught by the decisions, and by the learner's labels of the rest."""
        settings = TaggerSettings(self._seed, TRAINING_EFFORT)
        return train_tagger(self.lessons(progress), settings, progress)

    def lessons(self, progress: Progress = silent) -> list[Lesson]:
        knowledge, cases, course, learner = self._state()
        learner = calibrated(learner, self._pool, course, knowledge)
        learner = with_teacher(learner, self._pool, course, self._seed, progress)
        return lessons_of(self._pool, learner, [*cases.values()], knowledge, self._seed, progress)

    def _state(self) -> _Fitted:
        assert self._fitted is not None, "refit comes first"
        return self._fitted
