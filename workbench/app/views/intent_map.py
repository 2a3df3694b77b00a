"""The map of turns, with what can be done to those that were circled."""

import streamlit as st

from ....corpus.reports import counted
from ..markup import hint, tag
from ..visit import Visit
from . import moving
from .parts import line

_SHOWN = 8
_TIP_CHARACTERS = 160


def show(visit: Visit) -> None:
    points = visit.project.intent_map()
    if not points:
        return moving.await_engine(visit)
    groups = {name: place for place, name in enumerate(dict.fromkeys(p.intent for p in points))}
    when, turns = st.session_state.get("circled", (None, []))
    turns = turns if when == visit.round else []
    bar = line(key="selection")
    event = visit.mount(
        "map",
        points=[
            (p.turn, round(p.x, 3), round(p.y, 3), p.text[:_TIP_CHARACTERS], groups[p.intent])
            for p in points
        ],
        groups=[
            {"name": name or "no intent", "colour": visit.palette.colour("intent", name)}
            for name in groups
        ],
        # What is highlighted is what the buttons move, whenever the map is drawn anew.
        round=visit.round,
        initial=turns,
    )
    if event:
        turns = [int(turn) for turn in event["turns"]]
        st.session_state.circled = visit.round, turns
    if not turns:
        bar.html(hint("Draw around points, or click one, to give them an intent."))
        return None
    with bar:
        st.html(hint(counted(len(turns), "turn")))
        moving.controls(
            visit, "intent", f"map-{visit.round}", lambda to: moving.move_turns(visit, turns, to)
        )
    shown = visit.project.turns(turns[:: -(-len(turns) // _SHOWN)])
    rest = hint(f"and {len(turns) - len(shown):,} more") if len(turns) > len(shown) else None
    st.html(
        tag("div", (tag("div.ss-example", moving.turn_row(visit, turn)) for turn in shown), rest)
    )
    return moving.more_like(visit, turns, "map")
