"""Chat: talk to the dialogue model, and see its state, its act and its reply."""

from typing import TYPE_CHECKING

import streamlit as st

from ..markup import Html, bubble, hint, row, tag
from ..visit import Visit
from . import dialogue_model
from .parts import heading, panel, title

if TYPE_CHECKING:
    from ....pipeline.dialogue_labeller import Answer

_LONGEST_MESSAGE = 400


def show(visit: Visit) -> None:
    title("Chat", "Play the user. What only a back end could know stays in [brackets].")
    if not dialogue_model.is_possible(visit, "The chat"):
        return
    if visit.project.dialogue_run() is None:
        dialogue_model.training(visit)
        return
    dialogue_model.training_if_behind(visit)
    answers: list[Answer] = st.session_state.setdefault("chat", [])
    left, right = st.columns([3, 2])
    transcript = left.container()
    message = left.chat_input("Say something", max_chars=_LONGEST_MESSAGE)
    if message and message.strip():
        earlier = [text for answer in answers for text in (answer.heard.text, answer.text)]
        with transcript, st.spinner("Thinking"):
            answers.append(visit.project.dialogue_labeller().reply([*earlier, message]))
    if answers:
        transcript.html(tag("div.ss-transcript", (_exchange(visit, answer) for answer in answers)))
    with right, panel("state"):
        heading("State", "Each slot's likeliest values")
        if answers:
            st.html(dialogue_model.goals(visit, answers[-1].belief))
        st.button("Start again", disabled=not answers, on_click=answers.clear)


def _exchange(visit: Visit, answer: "Answer") -> list[Html]:
    heard = answer.heard
    intent = heard.intent and visit.chip("intent", heard.intent)
    acts = [visit.chip("act", act) for act in answer.acts]
    code = hint("code " + ".".join(map(str, answer.code)))
    return [
        bubble("user", visit.highlighted(heard.text, heard.spans), row(intent)),
        bubble("system", visit.highlighted(answer.text, ()), row(acts, code)),
    ]
