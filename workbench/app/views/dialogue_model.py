"""What the Acts, Flow and Chat pages share: the dialogue model's training, and its beliefs."""

import streamlit as st

from ....corpus.reports import counted
from ....dialogue.records import Belief, no_system_turns
from ..markup import Html, hint, row, table, tag, value_badge
from ..visit import Visit
from . import jobs_panel
from .parts import ago, empty, heading, note_if_behind, panel

_RULES_SHOWN = 100


def is_possible(visit: Visit, feature: str) -> bool:
    """Says why not."""
    status = visit.project.status()
    if not status.user_turns:
        empty(visit, "No dialogues yet", "Add your chat logs first.", "Overview")
    elif not status.system_turns:
        empty(visit, "No system turns", str(no_system_turns(feature)))
    return bool(status.user_turns and status.system_turns)


def training(visit: Visit) -> None:
    with panel("train-dialogue"):
        if run := visit.project.dialogue_run():
            report = run.report
            values = ", ".join(
                f"{used} of {size}"
                for used, size in zip(report["values_in_use"], report["codes"], strict=True)
            )
            heading(
                "Dialogue model",
                f"Trained {ago(run.time)} on {counted(report['dialogues'], 'dialogue')}. "
                f"{counted(report['codes_in_use'], 'code')} in use. The latents use {values}.",
            )
        else:
            heading(
                "No dialogue model yet",
                "It tracks the state, groups the system's turns into acts, and replies. "
                "Training takes a minute or two, and learns from all that was reviewed.",
            )
        behind = note_if_behind(visit, "dialogue", "dialogue model")
        start = jobs_panel.starter(visit, "train_dialogue", "Training the dialogue model")
        jobs_panel.button(visit, "Train the dialogue model", start, primary=run is None or behind)
        jobs_panel.outcome(visit, "train_dialogue")


def training_if_behind(visit: Visit) -> None:
    if visit.project.unlearnt_decisions("dialogue"):
        training(visit)


def rules(visit: Visit) -> None:
    heading("From codes to acts", "A decision tree over the latents z1, z2 and z3, by volume")
    rows = [
        (
            " and ".join(rule.conditions) or "always",
            row([visit.chip("act", act) for act in rule.acts] or hint("no act")),
            f"{rule.turns:,}",
        )
        for rule in visit.project.action_rules()[:_RULES_SHOWN]
    ]
    st.html(table(("If", "Then", "Turns"), rows))


def goals(visit: Visit, belief: Belief) -> Html:
    """Each slot's likeliest values, with their probabilities."""
    rows = []
    for slot, odds in belief.goals.items():
        likely = sorted(odds.items(), key=lambda pair: -pair[1])[:3]
        values = [
            value_badge(value or "none", f"{chance:.0%}")
            for value, chance in likely
            if chance >= 0.02
        ]
        rows.append(row(visit.chip("slot", slot), values))
    if belief.requested:
        rows.append(row(hint("Asks for"), (visit.chip("slot", slot) for slot in belief.requested)))
    return tag("div.ss-goals", rows or hint("No slot has a value yet."))
