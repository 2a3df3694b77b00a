"""Flow: the map of intents and acts, its main paths, and the dialogues behind each part."""

from collections.abc import Mapping, Sequence

import streamlit as st

from ....corpus.errors import SlotsmithError
from ....corpus.reports import counted
from ....dialogue.drawing import MOST_NODES, draw_flow
from ....dialogue.flow import EXAMPLES, Edge, Flow, FlowExample, FlowNode
from ..markup import Html, bubble, hint, meter, row, tag
from ..visit import Visit
from . import dialogue_model
from .parts import Pager, heading, line, panel, title

_PER_PAGE = 2
_TURNS_AROUND = 6
_ENDINGS_SHOWN = 12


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
    dialogue_model.training_if_behind(visit)
    nodes = {node.id: node for node in flow.nodes}
    picture, paths, endings = st.tabs(["Map", "Main paths", "Endings"])
    with picture:
        event = visit.mount("flow", svg=draw_flow(flow))
        st.slider("Boxes", 6, 40, MOST_NODES, key="flow-nodes", width=260)
    for node in flow.nodes:
        if event and event["id"] == node.id:
            volume = f"{counted(node.visits, 'time')} in {counted(node.dialogues, 'dialogue')}"
            _read(visit, [node], volume, node.examples, node.dialogues)
    for edge in flow.edges:
        if event and event["id"] == edge.id:
            _read_edge(visit, edge, nodes)
    with paths:
        _paths(visit, flow, nodes)
    with endings:
        _endings(visit, flow, nodes)


def _chips(visit: Visit, nodes: Sequence[FlowNode]) -> Html:
    chips = [visit.chip("act" if node.kind == "system" else "intent", node.name) for node in nodes]
    return row([hint("→") if place else None, chip] for place, chip in enumerate(chips))


def _paths(visit: Visit, flow: Flow, nodes: Mapping[str, FlowNode]) -> None:
    heading("Main paths", "The longest openings that many dialogues share")
    for place, path in enumerate(flow.paths):
        own, volume = [nodes[node] for node in path.nodes[1:]], counted(path.dialogues, "dialogue")
        with line(key=f"row-path-{place}"):
            st.html(_chips(visit, own))
            if st.button(volume, key=f"path-{place}"):
                _read(visit, own, volume, path.examples, path.dialogues)
    if not flow.paths:
        st.html(hint("No two dialogues begin alike. Merge some intents or acts."))


def _endings(visit: Visit, flow: Flow, nodes: Mapping[str, FlowNode]) -> None:
    heading("Where dialogues end", "The bar is the share of visits after which nothing follows")
    for edge in [edge for edge in flow.edges if nodes[edge.target].kind == "end"][:_ENDINGS_SHOWN]:
        with line(key=f"row-end-{edge.id}"):
            st.html(_chips(visit, [nodes[edge.source]]))
            st.html(meter([(edge.share, "0")]), width=200)
            if st.button(counted(edge.count, "dialogue"), key=f"end-{edge.id}", width=150):
                _read_edge(visit, edge, nodes)


def _read_edge(visit: Visit, edge: Edge, nodes: Mapping[str, FlowNode]) -> None:
    volume = f"{counted(edge.count, 'time')}, {edge.share:.0%} of what follows"
    _read(visit, [nodes[edge.source], nodes[edge.target]], volume, edge.examples, edge.count)


@st.dialog("Dialogues", width="large")
def _read(
    visit: Visit,
    nodes: Sequence[FlowNode],
    volume: str,
    examples: Sequence[FlowExample],
    total: int,
) -> None:
    visit.check_session()
    cut = len(examples) == EXAMPLES < total
    st.html(row(_chips(visit, nodes), hint(volume + f". The first {EXAMPLES} are listed." * cut)))
    pager = Pager("flow", examples)
    for place, column in zip(
        range(pager.start, len(examples)), st.columns(_PER_PAGE), strict=False
    ):
        with column, panel(f"example-{place}"):
            _excerpt(visit, examples[place], str(place))
    following = pager.start + _PER_PAGE
    pager.buttons(following if following < len(examples) else None)


def _excerpt(visit: Visit, example: FlowExample, key: str) -> None:
    turns = visit.project.dialogue(example.dialogue_id)
    place = next((at for at, turn in enumerate(turns) if turn.turn == example.turn), 0)
    shown = turns[max(place - _TURNS_AROUND // 2, 0) :][:_TURNS_AROUND]
    bubbles = (
        bubble(
            turn.speaker,
            visit.highlighted(turn.text, turn.labelling.spans),
            current=turn.turn == example.turn,
        )
        for turn in shown
    )
    st.html(tag("div.ss-transcript", bubbles))
    with line(key=f"open-{key}"):
        st.html(hint(tag("bdi", example.dialogue_id)))
        if turns and st.button("Open", key=f"read-{key}", type="tertiary"):
            st.switch_page(visit.pages["Dialogues"], query_params={"turn": str(turns[place].id)})
