"""Models: training, trying a sentence, and the scores of each label."""

import streamlit as st

from ....corpus.reports import counted
from ...project.views import Status
from ..markup import hint, row, tag
from ..visit import Visit
from . import few_shot, jobs_panel, quality
from .parts import ago, empty, heading, note_if_behind, panel, title

_LONGEST_SENTENCE = 400


def show(visit: Visit) -> None:
    status = visit.project.status()
    title("Models", "The current model suggests every label that no person has decided.")
    if not (status.runs or status.slots or status.intents):
        return empty(
            visit, "No model yet", "Finding slots and intents makes the first one.", "Overview"
        )
    with panel("train"):
        _train(visit, status)
    if status.runs or visit.project.has_nlu_model():
        with panel("try"):
            _try_a_sentence(visit, status)
    with panel("quality"):
        quality.summary(visit, status.audited_turns)
        if status.audited_turns:
            quality.details(visit)
    few_shot.training(visit)
    return None


def _train(visit: Visit, status: Status) -> None:
    if status.runs:
        run, unlearnt = status.runs[0], status.decisions_since_model
        made = "Trained" if run.kind == "train" else "Made from the proposed slots and intents"
        news = (
            f"It is older than {counted(unlearnt, 'decision')}."
            if unlearnt
            else "It knows every decision."
        )
        heading("Current model", f"{made} {ago(run.time)}. {news}")
    else:
        heading("No model yet", "Train one on the labels that the project has.")
    jobs_panel.button(visit, "Train", jobs_panel.trainer(visit))
    jobs_panel.outcome(visit, "train")


def _try_a_sentence(visit: Visit, status: Status) -> None:
    heading("Try a sentence")
    left, right = st.columns([3, 2])
    text = left.text_input(
        "The user says", max_chars=_LONGEST_SENTENCE, placeholder="Type, then press Enter"
    )
    context = right.text_input(
        "After the system said", max_chars=_LONGEST_SENTENCE, placeholder="Optional"
    )
    both = bool(status.runs) and visit.project.has_nlu_model()
    with_nlu = st.toggle("With the NLU model") if both else not status.runs
    if text.strip():
        if with_nlu:
            note_if_behind(visit, "nlu", "NLU model")
        said = visit.project.try_sentence(text, context, "nlu" if with_nlu else "cnn")
        intent = (
            [visit.chip("intent", said.intent), hint(f"{said.intent_confidence or 0:.0%} sure")]
            if said.intent
            else hint("none")
        )
        st.html(
            tag(
                "div",
                tag("div.ss-large", visit.highlighted(text, said.spans)),
                row(hint("Intent"), intent),
            )
        )
