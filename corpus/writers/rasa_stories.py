"""Rasa stories from dialogues whose system turns have acts, and a response for each action."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import dropwhile, groupby

from ..records import Turn

_TEXTS_COUNTED = 1000
"""For each action. A stock reply turns up long before so many others have."""


@dataclass
class Stories:
    stories: dict[str, str] = field(default_factory=dict)
    """The steps of each distinct story, with the id of its first dialogue."""
    texts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    cut: list[Turn] = field(default_factory=list)
    """The turns without a label at which stories end early."""

    def collect(
        self, turns: Iterable[Turn], quoted: Callable[[str], str], intent_name: Callable[[str], str]
    ) -> Iterator[Turn]:
        """Pass the turns on, and keep each dialogue's story from the user's first turn."""
        for dialogue_id, own in groupby(turns, lambda turn: turn.dialogue_id):
            dialogue, steps, answered = list(own), [], 0
            for turn in dropwhile(lambda turn: turn.speaker == "system", dialogue):
                if (turn.intent if turn.speaker == "user" else turn.acts) is None:
                    self.cut += [turn] * bool(answered)
                    break
                if turn.speaker == "user":
                    steps.append(f"  - intent: {quoted(intent_name(turn.intent or ''))}\n")
                    if slots := sorted({span.slot for span in turn.spans or ()}):
                        steps += ["    entities:\n", *(f"    - {quoted(s)}\n" for s in slots)]
                elif turn.acts:
                    steps.append(f"  - action: {quoted(self._action(turn))}\n")
                    answered = len(steps)
            if answered:
                self.stories.setdefault("".join(steps[:answered]), dialogue_id)
            yield from dialogue

    def _action(self, turn: Turn) -> str:
        action = "utter_" + "__".join(re.sub(r"\W+", "_", a).strip("_") for a in turn.acts or ())
        if len(texts := self.texts[action]) < _TEXTS_COUNTED or turn.text in texts:
            texts[turn.text] += 1
        return action

    def responses(self) -> dict[str, str]:
        """The commonest wording, if possible without figures, or braces that Rasa would fill."""
        return {
            action: min(texts, key=lambda t: (bool(re.search(r"[\d{}]", t)), -texts[t], len(t)))
            for action, texts in sorted(self.texts.items())
        }
