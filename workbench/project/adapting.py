"""The NLU model: adapting it, meta-training a prior, and finding the turns of a new intent."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...corpus.atomic import staged
from ...corpus.errors import SlotsmithError
from ...corpus.progress import Progress, silent
from ...corpus.records import SOURCES, Utterance
from ...corpus.reports import counted
from ...corpus.schema import Key
from ...db import models, turns
from .modelling import Modelling
from .reviewing import Reviewing
from .search import Filter, search
from .views import TurnView

if TYPE_CHECKING:
    from ...taggers.cnn import Lesson
    from ...taggers.nlu.prior import Prior

MODEL = "nlu"
_CANDIDATES, _RIVALS, _MOST_EXAMPLES = 200, 60, 30
_LIKELY = 0.3


class NluReport(NamedTuple):
    lessons: int
    slots: int
    intents: int
    seconds: float

    def line(self) -> str:
        return (
            f"Adapted the NLU model to {counted(self.lessons, 'turn')} with "
            f"{counted(self.slots, 'slot')} and {counted(self.intents, 'intent')}, "
            f"in {self.seconds:.0f} s."
        )


class Adapting(Modelling, Reviewing):
    def train_nlu(
        self,
        prior: str | Path | None = None,
        seed: int = 0,
        effort: float = 1.0,
        progress: Progress = silent,
    ) -> NluReport:
        """Adapt the shipped prior, or one from `meta_train`, to all that was reviewed or imported.

        The tagger stays the project's current model; `labeller("nlu")` gives this one.
        """
        started = time.monotonic()
        start, lessons = self._prior_and_lessons(prior, seed, progress)
        from ...pipeline.few_shot import name_lessons
        from ...taggers.nlu.learning import adapt

        named = name_lessons(lessons, self._state().labels)
        tagger = adapt(start, lessons + named, self.language, seed, effort, progress)
        with TemporaryDirectory() as folder:
            tagger.save(Path(folder))
            with self._database.write() as connection:
                models.store(connection, MODEL, Path(folder))
        seconds = round(time.monotonic() - started, 1)
        return NluReport(len(lessons), len(tagger.slots), len(tagger.intents), seconds)

    def meta_train(
        self,
        output: str | Path,
        prior: str | Path | None = None,
        steps: int | None = None,
        eta: float | None = None,
        seed: int = 0,
        progress: Progress = silent,
    ) -> None:
        """Write a prior that has learned how to learn this project's kind of task."""
        self._refuse_own_file(output)
        with staged(Path(output)) as stand_in:
            start, lessons = self._prior_and_lessons(prior, seed, progress)
            from ...taggers.nlu.learning import META_SETTINGS, learn_prior

            given = {name: one for name, one in (("steps", steps), ("eta", eta)) if one is not None}
            settings = replace(META_SETTINGS, **given)  # type: ignore[arg-type]
            learn_prior(start, lessons, self.language, settings, seed, progress).save(stand_in)

    def has_nlu_model(self) -> bool:
        with self._database.read() as connection:
            return models.version(connection, MODEL) is not None

    def find_turns(
        self, intent: Key, examples: Sequence[str] = (), wait: bool = True
    ) -> list[TurnView] | None:
        """Unchecked turns that seem to have an intent, likeliest first.

        It learns from `examples`, which are not stored, and from the turns that were confirmed or
        imported with the intent. Without `wait` it gives None while the review engine starts.
        """
        if (engine := self._engine(wait)) is None:
            return None
        from ...pipeline.few_shot import chances_of, name_lessons
        from ...taggers.cnn import Lesson

        with self._reading() as (connection, state):
            if (label := state.labels.get(intent)) is None or label.kind != "intent":
                raise SlotsmithError("That intent was merged or removed in the meantime.")
            typed = tuple(filter(None, map(str.strip, examples)))
            if (asked := f"found {intent} {typed}") in state.cache:
                return state.cache[asked]
            given = [Utterance(text) for text in typed] + [
                Utterance(turn.text, turn.context)
                for source in SOURCES[:2]
                for turn in search(
                    connection, state, Filter("", intent, source), 0, _MOST_EXAMPLES
                ).turns
            ]
            if not given:
                raise SlotsmithError(f"Give an example of {label.name!r}, or move a turn to it.")
            nearest = [item.turn for item in engine.nearest([text for text, _ in given])]
            # The rivals are mostly near, where the line must be drawn, and some are far.
            farther = nearest[min(_CANDIDATES, len(nearest) // 2) :]
            places = np.unique((np.linspace(0, 1, _RIVALS, False) ** 2 * len(farther)).astype(int))
            near, rivals = (
                [(turn, state.resolve(turn)) for turn in turns.by_id(connection, ids, state.layers)]
                for ids in (nearest[:_CANDIDATES], [farther[place] for place in places])
            )
        known = state.knowledge
        open_turns = []
        for turn, said in near:
            settled = turn.id in known.intents or said.intent_source == "imported"
            if settled or intent in known.excluded.get(turn.id, ()):
                rivals.append((turn, said))
            else:
                open_turns.append(turn)
        lessons = [Lesson(utterance, None, {intent: 1.0}) for utterance in given]
        lessons += name_lessons(lessons, state.labels)
        lessons += [
            Lesson(turn.utterance, None, {said.intent or "": 1.0})
            for turn, said in rivals
            if said.intent != intent and turn.id not in known.audited
        ]
        chances = chances_of(intent, lessons, [t.utterance for t in open_turns], self.language)
        order = np.argsort(-chances, kind="stable")[: np.count_nonzero(chances >= _LIKELY)]
        state.cache[asked] = [state.view(open_turns[place]) for place in order]
        return state.cache[asked]

    def _prior_and_lessons(
        self, prior: str | Path | None, seed: int, progress: Progress
    ) -> tuple["Prior", list["Lesson"]]:
        state = self._state()
        if not self._has_lessons(state):
            raise SlotsmithError(
                "The NLU model learns from reviewed labels, and there are none yet. "
                "Review some turns or clusters, or import labels."
            )
        progress("Loading models", 0, None)
        from ...pipeline.few_shot import checked_lessons
        from ...taggers.nlu.prior import Prior, shipped_prior

        start = shipped_prior() if prior is None else Prior.load(Path(prior))
        known = state.knowledge
        # What is said of a cluster, a value or one mention takes the review engine to spread.
        if any(known.verdicts.values()) or any(known.rules.values()) or known.mentions:
            return start, self._fitted_engine(seed, progress)[0].lessons(progress)
        with self._reading() as (connection, state):
            checked = self._labelled_cases(connection, state, seed)
        return start, checked_lessons(checked, state.knowledge)
