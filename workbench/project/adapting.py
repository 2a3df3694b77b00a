"""The NLU model: adapting it, meta-training a prior, and finding the turns of a new intent."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...corpus.atomic import staged
from ...corpus.errors import SlotsmithError
from ...corpus.progress import Progress, silent
from ...corpus.records import Item, Utterance
from ...corpus.reports import counted
from ...corpus.schema import Key
from ...db import models, turns
from .base import listed
from .modelling import Modelling
from .reviewing import Reviewing
from .search import Filter, search
from .views import TurnView

if TYPE_CHECKING:
    from ...taggers.cnn import Lesson
    from ...taggers.nlu.prior import Prior

MODEL = "nlu"
_MOST_EXAMPLES = 30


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
        with self._database.write() as connection:
            self._store_model(connection, MODEL, tagger.save)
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
        from ...pipeline.few_shot import likely_turns, places_to_read

        typed = tuple(filter(None, map(str.strip, listed(examples))))
        with self._reading() as (connection, state):
            if (label := state.labels.get(intent)) is None or label.kind != "intent":
                raise SlotsmithError("That intent was merged or removed in the meantime.")
            if (asked := f"found {intent} {typed}") in state.cache:
                return state.cache[asked]
            given = [Utterance(text) for text in typed]
            for source in ("confirmed", "imported"):
                page = search(connection, state, Filter("", intent, source), 0, _MOST_EXAMPLES)
                given += [Utterance(turn.text, turn.context) for turn in page.turns]
            if not given:
                raise SlotsmithError(f"Give an example of {label.name!r}, or move a turn to it.")
            nearest = engine.nearest([text for text, _ in given])
            ids = [nearest[place].turn for place in places_to_read(len(nearest))]
            read = {turn.id: turn for turn in turns.by_id(connection, ids, state.layers)}
        ranked = [(Item(turn.id, turn.utterance), state.resolve(turn)) for turn in read.values()]
        found = likely_turns(intent, given, ranked, state.knowledge, self.language)
        state.cache[asked] = [state.view(read[turn]) for turn in found]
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
