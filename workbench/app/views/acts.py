"""Acts: groups of system turns, which are named, merged and split like intents."""

from ..visit import Visit
from . import dialogue_model, labels
from .parts import title


def show(visit: Visit) -> None:
    if visit.project.card_counts("act").total():
        labels.show(visit, "act")
    else:
        title("Acts", labels.LEADS["act"])
        if not dialogue_model.is_possible(visit, "Finding acts"):
            return
    dialogue_model.training(visit)
