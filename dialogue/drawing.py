"""The flow map as SVG. Graphviz places it; names reach the picture only as escaped text."""

import math
import re
import threading
import unicodedata
from collections.abc import Iterator
from html import escape
from itertools import pairwise

import networkx
import pygraphviz

from .flow import Edge, Flow, FlowNode

MOST_NODES = 24
_LINE_LENGTH, _MOST_LINES = 12, 3
_LINE_HEIGHT, _MARGIN, _LEGEND = 15, 16, 28
_ROOM = (
    '<<table border="0" fixedsize="true" width="{width}" height="13" cellpadding="0" '
    'cellspacing="0"><tr><td></td></tr></table>>'
)
"""Space for a count. Given text, Graphviz would load the machine's fonts, and warn about them."""
_GRAPHVIZ = threading.Lock()
"""Its layout engines keep global state."""

_STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1c2330; text-anchor: middle }
text.small { font-size: 11px; fill: #475063 }
text.legend { text-anchor: start }
.node rect { stroke-width: 1.2 }
.user rect { fill: #dbe9ff; stroke: #2f66c4 }
.system rect { fill: #ffeccc; stroke: #b36b00 }
.start rect, .end rect { fill: #e7e9ee; stroke: #5b6475 }
.edge path { fill: none; stroke: #97a0b2 }
.edge polygon { fill: #97a0b2 }
.edge.main path { stroke: #39445a }
.edge.main polygon { fill: #39445a }
.edge path.target { stroke: transparent; stroke-width: 14 }
.edge text { paint-order: stroke; stroke: #fff; stroke-width: 3 }
"""


def strongest_edges(flow: Flow, most: int) -> list[Edge]:
    """Enough to reach and to leave every node, and then the most frequent up to `most`."""
    graph = networkx.DiGraph()
    graph.add_weighted_edges_from((edge.source, edge.target, edge.count) for edge in flow.edges)
    kept = set(networkx.maximum_spanning_arborescence(graph).edges)
    kept |= {*{edge.source: (edge.source, edge.target) for edge in reversed(flow.edges)}.values()}
    end = next(node.id for node in flow.nodes if node.kind == "end")
    kept |= {
        (e.source, end) for e in flow.edges if e.target == end and e.count >= flow.dialogues / 10
    }
    for edge in flow.edges:
        if len(kept) < most:
            kept.add((edge.source, edge.target))
    return [edge for edge in flow.edges if (edge.source, edge.target) in kept]


def draw_flow(flow: Flow, most_edges: int | None = None) -> str:
    """Each node and edge is a group with its id in `data-id`."""
    edges = strongest_edges(flow, most_edges or round(1.6 * len(flow.nodes)))
    main = {pair for path in flow.paths[:1] for pair in pairwise(path.nodes)}
    with _GRAPHVIZ:
        graph = _laid_out(flow, edges)
        _, _, width, height = map(float, graph.graph_attr["bb"].split(","))
        placed = {line.name: dict(line.attr) for line in graph.edges()}
        parts = [_edge(edge, placed[edge.id], edges[0].count, main) for edge in edges]
        parts += [_node(node, graph.get_node(node.id).attr["pos"]) for node in flow.nodes]
        graph.close()
    shown = sum(edge.count for edge in edges) / sum(edge.count for edge in flow.edges)
    legend = (
        f"{flow.dialogues:,} dialogues. Round and blue: user intents. Square and amber: system "
        f"acts. The arrows cover {shown:.0%} of all transitions."
    )
    width, top = max(width, 6 * len(legend)) + 2 * _MARGIN, -height - _MARGIN - _LEGEND
    size = f'width="{width:.0f}" height="{_MARGIN - top:.0f}"'
    box = f"{-_MARGIN} {top:.0f} {width:.0f} {_MARGIN - top:.0f}"
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="{box}"><style>{_STYLE}</style>'
        f'<rect x="{-_MARGIN}" y="{top:.0f}" {size} fill="#fff"/>'
        f'<text class="small legend" y="{top + 20:.0f}">{legend}</text>\n'
        + "\n".join(parts)
        + "</svg>\n"
    )


def _laid_out(flow: Flow, edges: list[Edge]) -> pygraphviz.AGraph:
    graph = pygraphviz.AGraph(directed=True, strict=False, nodesep=0.14, ranksep=0.3)
    for node in flow.nodes:
        width, height = _size(node)
        graph.add_node(node.id, label="", shape="box", width=width / 72, height=height / 72)
    start = next(node.id for node in flow.nodes if node.kind == "start")
    depths = networkx.shortest_path_length(
        networkx.DiGraph((e.source, e.target) for e in edges), start
    )
    depths |= {node.id: len(depths) for node in flow.nodes if node.kind == "end"}
    for edge in edges:
        # Arrows that lead back towards the start run upwards.
        top, bottom = sorted((edge.source, edge.target), key=lambda node: (depths[node], node))
        graph.add_edge(
            top,
            bottom,
            edge.id,
            dir="forward" if top == edge.source else "back",
            label=_ROOM.format(width=7 * len(f"{edge.count:,}")),
            weight=1 + round(9 * edge.count / edges[0].count),
        )
    graph.layout("dot")
    return graph


def _lines(node: FlowNode) -> list[str]:
    """The name, broken after underscores too, so that a row of boxes stays narrow."""
    lines = [""]
    for part in re.findall(r"[^_+. -]{1,18}[_+. -]?|.", node.name, re.DOTALL):
        if lines[-1] and len(lines[-1] + part) > _LINE_LENGTH:
            lines.append("")
        lines[-1] += part
    return (
        lines
        if len(lines) <= _MOST_LINES
        else [*lines[: _MOST_LINES - 1], f"{lines[_MOST_LINES - 1]}…"]
    )


def _caption(node: FlowNode) -> str:
    return f"{node.visits:,}" + (f" · {node.ends:,} end" if node.ends else "")


def _size(node: FlowNode) -> tuple[float, float]:
    lines = _lines(node)
    columns = max(sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in own) for own in lines)
    return 16 + max(7.0 * columns, 5.8 * len(_caption(node))), _LINE_HEIGHT * (len(lines) + 1) + 10


def _text(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return escape("".join(character if character.isprintable() else " " for character in text))


def _point(pair: str) -> complex:
    x, y = pair.split(",")[-2:]
    return complex(float(x), -float(y))


def _points(*points: complex) -> Iterator[str]:
    return (f"{point.real:.1f},{point.imag:.1f}" for point in points)


def _node(node: FlowNode, position: str) -> str:
    centre, (width, height) = _point(position), _size(node)
    x, top = centre.real, centre.imag - height / 2
    rows = [*(("name", line) for line in _lines(node)), ("small", _caption(node))]
    texts = (
        f'<text class="{style}" x="{x:.1f}" y="{top + 2 + _LINE_HEIGHT * row:.1f}">'
        f"{_text(line)}</text>"
        for row, (style, line) in enumerate(rows, 1)
    )
    return (
        f'<g class="node {node.kind}" data-id="{node.id}"><title>{_text(node.name)}: '
        f"{node.visits:,} times in {node.dialogues:,} dialogues</title>"
        f'<rect x="{x - width / 2:.1f}" y="{top:.1f}" width="{width:.1f}" height="{height}" '
        f'rx="{3 if node.kind == "system" else 16}"/>{"".join(texts)}</g>'
    )


def _edge(edge: Edge, placed: dict[str, str], most: int, main: set[tuple[str, str]]) -> str:
    """Graphviz gives the arrow's tip, and then the points of a cubic spline that stops short."""
    tip, *spline = map(_point, placed["pos"].split())
    if placed["pos"].startswith("s"):
        spline.reverse()
    thickness = 1 + 4 * math.sqrt(edge.count / most)
    side = (tip - spline[-1]) / (abs(tip - spline[-1]) or 1) * 1j * (2.5 + thickness / 2)
    first, *rest = _points(*spline)
    curve, label = f'd="M{first} C{" ".join(rest)}"', _point(placed["lp"])
    kind = "edge main" if (edge.source, edge.target) in main else "edge"
    return (
        f'<g class="{kind}" data-id="{edge.id}"><title>{edge.count:,} times, '
        f'{edge.share:.0%} of what follows</title><path class="target" {curve}/>'
        f'<path {curve} stroke-width="{thickness:.1f}"/>'
        f'<polygon points="{" ".join(_points(tip, spline[-1] + side, spline[-1] - side))}"/>'
        f'<text class="small" x="{label.real + 3:.1f}" y="{label.imag + 4:.1f}">'
        f"{edge.count:,}</text></g>"
    )
