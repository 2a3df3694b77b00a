"""One review engine for a process, kept up with the decisions by a background thread."""

import logging
import threading
from collections.abc import Collection
from math import log1p
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from ...corpus.decisions import STATE_ACTS
from ...corpus.errors import SlotsmithError
from ...corpus.progress import Progress, silent
from ...corpus.questions import Question
from ...db import questions
from ...db.database import batches
from ...db.log import turn_of
from . import cases
from .assisted import to_learn_from
from .state import State, StateReader
from .views import QueueStatus
from .whole_dialogues import learning_sample

if TYPE_CHECKING:
    from ...pipeline.learning.pool import Case
    from ...pipeline.review.engine import Engine

_MOST_IMPORTED = 5000
"""Imported turns to learn from between answers. `train` takes many more."""
_MOST_TURNS_FOR_STATE = 6000
_DECISIONS_A_STATE_REFIT, _STATE_GROWTH = 25, 0.05
"""The tracker is refitted after so many decisions, plus this share of those before."""
_UNLEARNT_SHARE = 0.01
"""Of the decisions. So few new answers or fixed turns would hardly change the queue. Waiting for
more keeps the refits' time for each answer from growing with the project."""


class BackgroundEngine:
    def __init__(self, reading: StateReader, seed: int = 0) -> None:
        self._reading, self._seed = reading, seed
        self.engine: Engine | None = None
        self.state_questions: list[Question] = []
        self.state_forms: Collection[str] = STATE_ACTS
        """The kinds of state question that the reviewer can answer."""
        self.asks_reasons = True
        """Whether the reviewer can answer questions about reasons."""
        self._state_wanted = False
        self._state_fitted_for: object = None
        self._imported: list[Case] = []
        self._turns_on: dict[str, list[int]] = {}
        self._built_for: object = None
        self._fitted_for: tuple[int, int] | None = None
        self._problem = ""
        self._fitting = threading.Lock()
        self._guard = threading.Lock()
        self._thread: threading.Thread | None = None
        self._wanted = self._closed = False
        self.in_background = False
        """Whether anyone has asked for it without waiting, and so will again."""

    def status(self, state: State) -> QueueStatus:
        behind = self._is_behind(state)
        if self._problem and not behind:
            return QueueStatus("failed", self._problem)
        return QueueStatus("starting" if self.engine is None else "learning" if behind else "ready")

    def _is_behind(self, state: State) -> bool:
        if (fitted := self._fitted_for) is None or fitted[0] != state.header.revision:
            return True
        new = state.ledger.log[fitted[1] :]
        if len(new) > _UNLEARNT_SHARE * fitted[1] * (not self._problem):
            return True
        edits = (decision for decision in new if decision.action != "answer")
        return any(turn_of(fact) is None for decision in edits for fact in decision.facts)

    def wake(self, state: State | None = None) -> None:
        """Catch up in the background. Answers that come meanwhile share the next refit."""
        self.in_background = True
        if state is not None and not self._is_behind(state):
            return
        with self._guard:
            self._wanted = True
            if self._thread is None and not self._closed:
                self._thread = threading.Thread(target=self._work, name="slotsmith learner")
                self._thread.start()

    def want_state_questions(self) -> None:
        """Prepare them at the next refit, even before they are due."""
        if not self._state_wanted:
            self._state_wanted, self._fitted_for = True, None

    def _work(self) -> None:
        while True:
            with self._guard:
                if self._closed or not self._wanted:
                    self._thread = None
                    return
                self._wanted = False
            try:
                self.refresh()
            except SlotsmithError:
                pass  # `status` tells the reviewer.
            except Exception:
                logging.getLogger(__name__).exception("The review engine failed")

    def refresh(self, progress: Progress = silent) -> "Engine":
        """Catch up now."""
        with self._fitting:
            with self._reading() as (_, state):
                moment = _moment(state)
            if self.engine is not None and not (self._is_behind(state) or self._problem):
                return self.engine
            try:
                self.engine, self._problem = self._fit(progress), ""
            except Exception as error:
                known = isinstance(error, SlotsmithError)
                self._problem = str(error) if known else f"The review engine failed: {error!r}"
                raise
            finally:
                self._fitted_for = moment
            return self.engine

    def _fit(self, progress: Progress) -> "Engine":
        from ...pipeline.review.engine import Engine

        engine = self.engine
        with self._reading() as (connection, state):
            basis = _basis(state)
            if state.model_run is None and not state.labels:
                raise SlotsmithError("There is nothing to review yet. Induce a schema first.")
            pool = None
            if engine is None or basis != self._built_for:
                pool = cases.pool_cases(connection, state, self._seed)
                self._imported = cases.imported_cases(connection, state, _MOST_IMPORTED, self._seed)
            extra = cases.with_decided(connection, state, self._imported)
            shown = self._shown(connection, state)
        if pool is not None:
            engine = Engine(pool, self._seed, progress, state.header.language)
        assert engine is not None
        engine.refit(to_learn_from(state.knowledge, state.ledger, extra), extra, shown=shown)
        self._built_for = basis
        self._fit_state_questions()
        return engine

    def _shown(self, connection: Connection, state: State) -> set[int]:
        """The turns on the cards that were answered."""
        cards = {one.card for own in state.ledger.answers.values() for one in own if one.card}
        for batch in batches(cards - self._turns_on.keys()):
            read = questions.read(connection, batch)
            self._turns_on |= {c: [one.turn for one in q.examples] for c, q in read.items()}
        return {turn for card in cards for turn in self._turns_on.get(card, ())}

    def _fit_state_questions(self) -> None:
        from ...pipeline.review.state_questions import is_due, state_questions

        with self._reading() as (connection, state):
            cost, checked = state.ledger.cost, state.knowledge.states
            if not (state.header.system_turns and (self._state_wanted or is_due(cost, 0))):
                return
            refits = log1p(_STATE_GROWTH * cost / _DECISIONS_A_STATE_REFIT) // _STATE_GROWTH
            basis = state.header.revision, refits, checked
            if basis == self._state_fitted_for:
                return
            dialogues, checks = learning_sample(connection, state, _MOST_TURNS_FOR_STATE)
        self.state_questions = state_questions(dialogues, state.labels, checks)
        self._state_fitted_for = basis

    def close(self) -> None:
        with self._guard:
            self._closed, thread = True, self._thread
        if thread is not None:
            thread.join()


def _basis(state: State) -> object:
    """Cases hold memberships and imported labels, so these three are all that outdates them."""
    return state.header.revision, state.membership_runs, state.ledger.merged


def _moment(state: State) -> tuple[int, int]:
    return state.header.revision, state.header.last_decision
