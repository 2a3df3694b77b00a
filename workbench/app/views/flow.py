"""Flow: the map of intents and acts, its main paths, and the dialogues behind each part."""

from collections.abc import Mapping, Sequence
from functools import partial

import streamlit as st

from ....corpus.errors import SlotsmithError
from ....corpus.reports import counted
from ....dialogue.drawing import MOST_NODES, draw_flow
from ....dialogue.flow import Example, Flow, Node
from ..markup import Html, hint, meter, row, tag
from ..visit import Visit
from . import dialogue_model
from .parts import Pager, heading, line, panel, title

_PER_PAGE = 3
_TURNS_AROUND = 6
_ENDINGS_SHOWN = 8


def show(visit: Visit) -> None:
    title("Flow", "How conversations go. Click a box or an arrow to read its dialogues.")
    if not dialogue_model.is_possible(visit, "The flow map"):
        return
    try:
        flow = visit.project.flow(st.session_state.get("flow-nodes", MOST_NODES))
    except SlotsmithError:
        if visit.project.dialogue_run():
            raise
        dialogue_model.training(visit)
        return
    nodes = {node.id: node for node in flow.nodes}
    picture, paths, endings = st.tabs(["Map", "Main paths", "Endings"])
    with picture:
        left, right = st.columns([3, 2])
        with left:
            st.slider("Boxes", 6, 40, MOST_NODES, key="flow-nodes", width=260)
            if event := visit.mount("flow", svg=draw_flow(flow)):
                _choose("map", [_step(nodes[n]) for n in str(event["id"]).split("-") if n in nodes])
        with right:
            _chosen(visit, flow, "map")
    with paths:
        left, right = st.columns([3, 2])
        with left:
            _paths(visit, flow, nodes)
        with right:
            _chosen(visit, flow, "paths")
    with endings:
        left, right = st.columns([3, 2])
        with left:
            _endings(visit, flow)
        with right:
            _chosen(visit, flow, "endings")


def _step(node: Node) -> tuple[str, str]:
    return node.kind, node.name


def _choose(tab: str, steps: Sequence[tuple[str, str]]) -> None:
    """A choice is kept by name, since ids change with the map."""
    st.session_state[f"flow-{tab}"] = tuple(steps)


def _chips(visit: Visit, nodes: Sequence[Node]) -> Html:
    chips = [visit.chip("act" if node.kind == "system" else "intent", node.name) for node in nodes]
    return row([hint("→") if place else None, chip] for place, chip in enumerate(chips))


def _paths(visit: Visit, flow: Flow, nodes: Mapping[str, Node]) -> None:
    heading("Main paths", "The longest openings that many dialogues share")
    for place, path in enumerate(flow.paths):
        own = [nodes[node] for node in path.nodes]
        with line(key=f"row-path-{place}"):
            st.html(_chips(visit, own[1:]))
            choose = partial(_choose, "paths", [_step(node) for node in own])
            st.button(f"Read {path.dialogues:,}", key=f"path-{place}", on_click=choose)
    if not flow.paths:
        st.html(hint("No two dialogues begin alike. Merge some intents or acts."))


def _endings(visit: Visit, flow: Flow) -> None:
    heading("Where dialogues end", "The bar is the share of visits after which nothing follows")
    for node in sorted(flow.nodes, key=lambda node: -node.ends)[:_ENDINGS_SHOWN]:
        if node.ends:
            with line(key=f"row-end-{node.id}"):
                st.html(_chips(visit, [node]))
                st.html(meter([(node.ends / node.visits, "0")]), width=140)
                choose = partial(_choose, "endings", [_step(node), ("end", "end")])
                st.button(f"Read {node.ends:,}", key=f"end-{node.id}", on_click=choose, width=110)


def _chosen(visit: Visit, flow: Flow, tab: str) -> None:
    by_step = {_step(node): node for node in flow.nodes}
    steps = st.session_state.get(f"flow-{tab}", ())
    nodes = [by_step[step] for step in steps if step in by_step]
    ids = tuple(node.id for node in nodes)
    found: list[tuple[str, Sequence[Example]]] = [
        *(
            (f"{counted(n.visits, 'time')} in {counted(n.dialogues, 'dialogue')}", n.examples)
            for n in flow.nodes
            if ids == (n.id,)
        ),
        *(
            (f"{counted(e.count, 'time')}, {e.share:.0%} of what follows", e.examples)
            for e in flow.edges
            if ids == (e.source, e.target)
        ),
        *((counted(p.dialogues, "dialogue"), p.examples) for p in flow.paths if ids == p.nodes),
    ]
    if not found or len(nodes) < len(steps):
        st.html(hint("The dialogues that you choose appear here."))
        return
    volume, examples = found[0]
    st.html(tag("div", _chips(visit, nodes), hint(volume)))
    pager = Pager(f"flow-{tab}", steps)
    for example in examples[pager.start :][:_PER_PAGE]:
        with panel(f"{tab}-{examples.index(example)}"):
            _excerpt(visit, example, f"{tab}-{examples.index(example)}")
    following = pager.start + _PER_PAGE
    pager.buttons(following if following < len(examples) else None)


def _excerpt(visit: Visit, example: Example, key: str) -> None:
    turns = visit.project.dialogue(example.dialogue_id)
    place = next((at for at, turn in enumerate(turns) if turn.turn == example.turn), 0)
    shown = turns[max(place - _TURNS_AROUND // 2, 0) :][:_TURNS_AROUND]
    bubbles = (
        tag(
            f"div.ss-bubble.ss-{turn.speaker}{'.ss-current' if turn.turn == example.turn else ''}",
            tag("span.ss-who", turn.speaker.title()),
            visit.highlighted(turn.text, turn.labelling.spans),
        )
        for turn in shown
    )
    st.html(tag("div.ss-transcript", bubbles))
    with line(key=f"open-{key}"):
        st.html(hint(tag("bdi", example.dialogue_id)))
        if turns and st.button("Open", key=f"read-{key}", type="tertiary"):
            st.switch_page(visit.pages["Dialogues"], query_params={"turn": str(turns[place].id)})
