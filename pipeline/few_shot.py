"""What the NLU model is taught of a project, and finding an intent's turns from a few examples."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..corpus.decisions import Knowledge
from ..corpus.records import Utterance
from ..corpus.schema import Key, Label
from ..taggers.cnn import Lesson
from .resolve import Resolver

if TYPE_CHECKING:
    from .review import Case

NAME_WEIGHT = 0.5
NAMES_HELP_UP_TO = 10
"""With more examples than this, an intent's name has nothing to add."""


def checked_lessons(cases: Iterable["Case"], knowledge: Knowledge) -> list[Lesson]:
    """From the labels that a person confirmed or a file gave. Audited turns stay unseen."""
    resolver, lessons = Resolver(knowledge), []
    for (turn, utterance, _), imported, _ in cases:
        if turn not in knowledge.audited:
            known = resolver.resolve(utterance.text, turn=turn, imported=imported)
            whole = turn in knowledge.spans or imported.spans is not None
            intent = {known.intent: 1.0} if known.intent else None
            if whole or intent:
                lessons.append(Lesson(utterance, known.spans if whole else None, intent))
    return lessons


def name_lessons(lessons: Sequence[Lesson], labels: Mapping[Key, Label]) -> list[Lesson]:
    """The name and the description of each intent that has few examples, as further examples."""
    examples: Counter[Key] = Counter()
    for lesson in lessons:
        examples.update(lesson.intent)
    return [
        Lesson(Utterance(text), None, {key: 1.0}, weight=NAME_WEIGHT)
        for key, count in examples.items()
        if count <= NAMES_HELP_UP_TO and key in labels
        for text in (_as_words(labels[key].name), labels[key].description)
        if text
    ]


def _as_words(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z])", " ", name).strip().lower()


def chances_of(
    intent: Key, lessons: Sequence[Lesson], candidates: Sequence[Utterance], language: str
) -> np.ndarray:
    """How likely each candidate has an intent, by the shipped prior adapted to a few lessons."""
    from ..taggers.nlu.learning import adapt
    from ..taggers.nlu.prior import shipped_prior

    tagger = adapt(shipped_prior(), lessons, language, effort=0)
    return tagger.read(candidates).intents[:, tagger.intents.index(intent)]
