"""Dialogues: search and filter the turns, then read and fix them in place."""

import shutil
from functools import partial

import streamlit as st

from ....corpus.records import SOURCES, Source
from ....corpus.schema import Key
from ...project.views import TurnView
from .. import wire
from ..markup import hint, row, tag
from ..visit import Visit
from . import jobs_panel
from .moving import turn_row
from .parts import Pager, empty, line, title

_PER_PAGE = 15
_MOST_TURNS = 200
"""Of one dialogue, around the turn that was opened."""
_FILTERS = ("search-text", "search-label", "search-source", "search-confidence")


def show(visit: Visit) -> None:
    # Streamlit forgets widgets that are not drawn, as the filters are while a dialogue is open.
    st.session_state.update(
        {key: st.session_state[key] for key in _FILTERS if key in st.session_state}
    )
    wanted = st.query_params.get("turn", "")
    if wanted.isdecimal() and len(wanted) < 10 and (found := visit.project.turns([int(wanted)])):
        return _dialogue(visit, found[0])
    title("Dialogues", "Find any turn, read it in its dialogue, and fix it there.")
    jobs_panel.outcome(visit, "forget")
    filters = _filters(visit)
    pager = Pager("search", filters)
    page = visit.project.search(*filters, after=pager.start, limit=_PER_PAGE)
    for turn in page.turns:
        with line(key=f"row-{turn.id}"):
            st.html(turn_row(visit, turn))
            st.html(hint(_trust(turn)), width=110)
            st.button(
                "Open",
                key=f"open-{turn.id}",
                on_click=partial(st.query_params.update, turn=turn.id),
            )
    if not page.turns and page.next is not None:
        empty(visit, "No match so far", "The project is large. Next goes on searching.")
    elif not page.turns and filters == ("", None, None, (0.0, 1.0)):
        empty(visit, "No dialogues yet", "Add your chat logs first.", "Overview")
    elif not page.turns:
        empty(visit, "No turn matches", "Try fewer words, or clear a filter.")
    return pager.buttons(page.next)


def _filters(visit: Visit) -> tuple[str, Key | None, Source | None, tuple[float, float]]:
    names = {
        key: f"{name} ({kind})"
        for kind, own in visit.palette.names.items()
        for key, name in own.items()
        if kind != "act"
    }
    columns = st.columns([3, 2.4, 1.6, 2])
    text = columns[0].text_input(
        "Search", key="search-text", placeholder="Words in a turn", icon=":material/search:"
    )
    label = columns[1].selectbox(
        "Label", list(names), None, names.__getitem__, key="search-label", placeholder="Any"
    )
    source = columns[2].selectbox("Source", SOURCES, None, key="search-source", placeholder="Any")
    st.session_state.setdefault("search-confidence", (0.0, 1.0))
    columns[3].slider("Confidence", 0.0, 1.0, step=0.05, key="search-confidence")
    low, high = st.session_state["search-confidence"]
    return text.strip(), label, source, (low, high)


def _trust(turn: TurnView) -> str:
    said = turn.labelling
    doubt = said.intent_confidence is not None and said.intent_source in ("model", "cluster")
    return (
        f"{said.intent_source} · {said.intent_confidence:.0%}"
        if doubt
        else said.intent_source or ""
    )


def _dialogue(visit: Visit, focus: TurnView) -> None:
    with line():
        st.button(
            "All turns",
            type="tertiary",
            icon=":material/arrow_back:",
            on_click=st.query_params.clear,
        )
        st.html(row(hint("Dialogue"), tag("bdi.ss-strong", focus.dialogue_id)))
        if visit.visitor.admin:
            with st.popover("Erase", icon=":material/delete:", type="tertiary"):
                st.write(
                    "This erases the dialogue with its labels and history. It cannot be undone."
                )
                jobs_panel.button(
                    visit, "Erase for good", visit.action(partial(_erase, visit, focus.dialogue_id))
                )
    # Read once for each opening: newer data would rebuild the editor under the annotator's hands.
    opening = focus.id, visit.round
    if (
        st.session_state.get("dialogue", (None,))[0] != opening
        or "mounted-dialogue" not in st.session_state
    ):
        turns = visit.project.around(focus.id, _MOST_TURNS // 2, _MOST_TURNS // 2, live=True)
        tracked = {turn.turn: turn for turn, _ in visit.project.tracked(focus.dialogue_id)}
        st.session_state.dialogue = (
            opening,
            [wire.turn(turn) | wire.tracked(tracked.get(turn.turn)) for turn in turns],
            visit.palette.for_editors(),
        )
    _, shown, labels = st.session_state.dialogue
    visit.mount("dialogue", turns=shown, labels=labels, focus=focus.id)


def _erase(visit: Visit, dialogue_id: str) -> None:
    site = visit.site
    site.jobs.start("forget", "Erasing a dialogue", {"dialogue_id": dialogue_id})
    # Prepared downloads and reports may quote it.
    for task in set(site.jobs.latest) - {"forget"}:
        del site.jobs.latest[task]
    for folder in site.scratch.iterdir():
        shutil.rmtree(folder)
    st.query_params.clear()
