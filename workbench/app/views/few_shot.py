"""Learning from very little: an intent's other turns, and the NLU model with its priors."""

from collections.abc import Callable

import streamlit as st

from ....corpus.errors import SlotsmithError
from ....corpus.reports import counted
from ...project.views import Card
from ..markup import hint
from ..visit import Visit
from . import jobs_panel, moving
from .parts import Pager, heading, line, note_if_behind, panel, tick, tick_all, ticked

_SHOWN = 20
_LONGEST_EXAMPLES = 4000
EXAMPLES_CAPTION = "Two or more things that a customer might say, one a line"


def look_for(key: str, examples: str) -> None:
    """Open an intent's card, with the search for its turns under way."""
    st.session_state[f"find-{key}"], st.session_state[f"examples-{key}"] = True, examples
    st.query_params.update(card=key)


def other_turns(visit: Visit, card: Card) -> None:
    if not st.toggle("Find its other turns", key=f"find-{card.key}"):
        return
    with panel("find"):
        typed = st.text_area(
            EXAMPLES_CAPTION, key=f"examples-{card.key}", max_chars=_LONGEST_EXAMPLES
        )
        try:
            with st.spinner("Learning from the examples"):
                found = visit.project.find_turns(card.key, typed.splitlines(), wait=False)
        except SlotsmithError as error:
            st.html(hint(str(error)))
            return
        if found is None:
            moving.await_engine(visit)
            return
        heading(
            f"{counted(len(found), 'likely turn')}",
            "Likeliest first, each with its present intent. Those that you add sharpen the search.",
        )
        pager = Pager("found", (card.key, typed, visit.round))
        pager.back_within(len(found))
        following = pager.start + _SHOWN
        shown, ticks = found[pager.start : following], f"found-{visit.round}"
        chosen = [turn.id for turn in shown if ticked(ticks, turn.id)]
        if shown:
            with line(key="selection-found"):
                tick_all(ticks, [turn.id for turn in shown])
                add = visit.action(lambda: moving.move_turns(visit, chosen, card.name))
                st.button("Add to this intent", type="primary", disabled=not chosen, on_click=add)
        for turn in shown:
            with line(key=f"row-found-{turn.id}"):
                tick(ticks, turn.id)
                st.html(moving.turn_row(visit, turn))
        pager.buttons(following if following < len(found) else None)


def training(visit: Visit) -> None:
    def starter(task: str, title: str, **arguments: str) -> Callable[[], None]:
        def start() -> None:
            file = st.session_state.get("prior")
            uploads = [(file.name, file.getvalue())] if file else []
            jobs_panel.start(visit, task, title, uploads, **arguments)

        return visit.action(start)

    trained = visit.project.has_nlu_model()
    with panel("nlu"):
        heading(
            "NLU model" if trained else "No NLU model yet",
            "A second model for new logs: slower than the current one, and more accurate, above "
            "all with few examples. Adapting takes minutes, and changes no label in this project.",
        )
        note_if_behind(visit, "nlu", "NLU model")
        with line():
            train = starter("train_nlu", "Training the NLU model")
            jobs_panel.button(visit, "Adapt the NLU model", train, primary=False)
            if visit.visitor.admin:
                make = starter(
                    "meta_train", "Meta-training", folder=str(visit.site.scratch / "prior")
                )
                jobs_panel.button(visit, "Make a prior for other projects", make, primary=False)
                caption = "Starts from your" if st.session_state.get("prior") else "Start from a"
                with st.popover(f"{caption} prior", icon=":material/upload:", key="own-prior"):
                    st.file_uploader("A prior that was made from another project", key="prior")
        jobs_panel.outcome(visit, "train_nlu", "meta_train")
