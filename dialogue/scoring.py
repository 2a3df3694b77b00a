"""How well states, requests and acts were predicted."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from ..corpus.records import Turn, value_of
from .records import act_types, requested_in


@dataclass(frozen=True, slots=True)
class DialogueScores:
    """A figure is None where the gold turns give nothing to compare with."""

    states: int
    joint_goal_accuracy: float | None
    slot_accuracy: float | None
    """Over the gold slots of every state, the unset ones too."""
    slots: Mapping[str, float]
    request_f1: float | None
    act_f1: float | None
    """Micro-F1 over the types of the system's acts."""

    def lines(self) -> list[str]:
        figures = {
            f"Joint goal accuracy, over {self.states:,} states": self.joint_goal_accuracy,
            "Slot accuracy": self.slot_accuracy,
            **{f"  {slot}": accuracy for slot, accuracy in self.slots.items()},
            "Requests, F1": self.request_f1,
            "System acts, F1": self.act_f1,
        }
        return [f"{name}: {figure:.3f}" for name, figure in figures.items() if figure is not None]


def micro_f1(pairs: Iterable[tuple[Collection[str], Collection[str]]]) -> float | None:
    """Of true and predicted sets."""
    right = true = predicted = 0
    for truth, guess in pairs:
        right += len({*truth} & {*guess})
        true, predicted = true + len({*truth}), predicted + len({*guess})
    return 2 * right / (true + predicted) if true else None


def score_dialogues(pairs: Iterable[tuple[Turn, Turn]]) -> DialogueScores:
    """Of gold and predicted turns."""
    states = joint = 0
    wrong: Counter[str] = Counter()
    true_slots: set[str] = set()
    requests, acts = [], []
    for gold, predicted in pairs:
        if gold.speaker == "user" and gold.state is not None:
            truth, guess = _goals(gold), _goals(predicted)
            states, joint = states + 1, joint + (truth == guess)
            true_slots.update(truth)
            for slot in {*truth, *guess}:
                wrong[slot] += truth.get(slot) != guess.get(slot)
        if gold.acts is not None and gold.speaker == "user":
            requests.append((requested_in(gold.acts), requested_in(predicted.acts or ())))
        elif gold.acts is not None:
            acts.append((act_types(gold.acts), act_types(predicted.acts or ())))
    slots = {slot: 1 - wrong[slot] / states for slot in sorted(true_slots)}
    return DialogueScores(
        states,
        joint / states if states else None,
        sum(slots.values()) / len(slots) if slots else None,
        slots,
        micro_f1(requests),
        micro_f1(acts),
    )


def _goals(turn: Turn) -> dict[str, str]:
    values = {slot: value_of(value) for slot, value in (turn.state or {}).items()}
    return {slot: value for slot, value in values.items() if value not in ("", "none")}
