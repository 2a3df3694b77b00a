"""How conversations flow: which intents and actions follow which, and where dialogues end."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import groupby, pairwise, takewhile
from typing import Literal, NamedTuple

from ..corpus.records import Turn
from .records import Dialogue, act_types

FORMAT_VERSION = 1
EXAMPLES = 50
_MAIN_PATHS = 10
_LONGEST_PATH = 12

NodeKind = Literal["start", "user", "system", "end"]


class Step(NamedTuple):
    kind: NodeKind
    name: str


START, END = Step("start", "start"), Step("end", "end")
UNLABELLED, OTHER = "(unlabelled)", "(other)"


class FlowExample(NamedTuple):
    dialogue_id: str
    turn: int
    """The number of the turn at which the node or edge is reached."""


@dataclass(frozen=True, slots=True)
class FlowNode:
    id: str
    kind: NodeKind
    name: str
    visits: int
    dialogues: int
    ends: int
    """How many dialogues end here."""
    examples: tuple[FlowExample, ...]


@dataclass(frozen=True, slots=True)
class Edge:
    id: str
    source: str
    target: str
    count: int
    share: float
    """Of all that follows the source."""
    examples: tuple[FlowExample, ...]


@dataclass(frozen=True, slots=True)
class FlowPath:
    """An opening that many dialogues share. It may reach the end node."""

    nodes: tuple[str, ...]
    dialogues: int
    examples: tuple[FlowExample, ...]


@dataclass(frozen=True, slots=True)
class Flow:
    """Everything is in order of falling frequency."""

    dialogues: int
    nodes: tuple[FlowNode, ...]
    edges: tuple[Edge, ...]
    paths: tuple[FlowPath, ...]

    def knows(self, kind: NodeKind) -> bool:
        """Whether any turn of this side has a label."""
        return any(node.kind == kind and node.name != UNLABELLED for node in self.nodes)

    def as_json(self) -> dict[str, object]:
        described = asdict(self)
        for entry in (*described["nodes"], *described["edges"], *described["paths"]):
            entry["examples"] = [example._asdict() for example in entry["examples"]]
        return {"format_version": FORMAT_VERSION, **described}


class Walk(NamedTuple):
    dialogue_id: str
    steps: list[Step]
    turns: list[int]


def walk_of(dialogue: Dialogue) -> Walk:
    """A dialogue from start to end. The same step twice running counts once."""
    runs = [(step, next(turns).turn) for step, turns in groupby(dialogue, _step_of)]
    runs = [(START, dialogue[0].turn), *runs, (END, dialogue[-1].turn)]
    return Walk(dialogue[0].dialogue_id, [step for step, _ in runs], [turn for _, turn in runs])


def _step_of(turn: Turn) -> Step:
    if turn.speaker == "user":
        return Step("user", turn.intent or UNLABELLED)
    return Step("system", "+".join(sorted(act_types(turn.acts or ()))) or UNLABELLED)


def map_flow(walks: list[Walk], most_nodes: int | None = None) -> Flow:
    """Beyond `most_nodes`, the rarer intents and actions are folded into one node for each side."""
    visits = Counter(step for walk in walks for step in walk.steps[1:-1])
    # The two sides take turns, so that neither crowds out the other.
    places: Counter[NodeKind] = Counter()
    ranks = {}
    for step, _ in visits.most_common():
        places[step.kind] = ranks[step] = places[step.kind] + 1
    rare = sorted(ranks, key=ranks.__getitem__)[most_nodes or len(ranks) :]
    sides = Counter(step.kind for step in rare)
    folded = {step: Step(step.kind, OTHER) for step in rare if sides[step.kind] > 1}
    nodes, edges = _Tally(), _Tally()
    routes = []
    for walk in walks:
        route = tuple(folded.get(step, step) for step in walk.steps)
        nodes.add(
            walk.dialogue_id,
            (((step,), turn) for step, turn in zip(route, walk.turns, strict=True)),
        )
        edges.add(walk.dialogue_id, zip(pairwise(route), walk.turns[1:], strict=True))
        opening = tuple(takewhile(lambda step: step not in folded, walk.steps))
        routes.append((opening, FlowExample(walk.dialogue_id, walk.turns[0])))
    ids = {step: f"n{place}" for place, ((step,), _) in enumerate(nodes.counts.most_common())}
    return Flow(
        len(walks),
        tuple(
            FlowNode(
                ids[step],
                *step,
                nodes.counts[step,],
                nodes.dialogues[step,],
                edges.counts[step, END],
                tuple(nodes.examples[step,]),
            )
            for step in ids
        ),
        tuple(
            Edge(
                f"{ids[source]}-{ids[target]}",
                ids[source],
                ids[target],
                count,
                count / nodes.counts[source,],
                tuple(edges.examples[source, target]),
            )
            for (source, target), count in edges.counts.most_common()
        ),
        tuple(
            FlowPath(tuple(ids[step] for step in route), len(examples), tuple(examples[:EXAMPLES]))
            for route, examples in sorted(
                _openings(routes, 1, max(2, len(walks) // 100)),
                key=lambda path: -len(path[1]) * len(path[0]),
            )[:_MAIN_PATHS]
        ),
    )


class _Tally:
    def __init__(self) -> None:
        self.counts: Counter[tuple[Step, ...]] = Counter()
        self.dialogues: Counter[tuple[Step, ...]] = Counter()
        self.examples: dict[tuple[Step, ...], list[FlowExample]] = defaultdict(list)

    def add(self, dialogue_id: str, visits: Iterable[tuple[tuple[Step, ...], int]]) -> None:
        first: dict[tuple[Step, ...], int] = {}
        for steps, turn in visits:
            self.counts[steps] += 1
            first.setdefault(steps, turn)
        for steps, turn in first.items():
            self.dialogues[steps] += 1
            if len(self.examples[steps]) < EXAMPLES:
                self.examples[steps].append(FlowExample(dialogue_id, turn))


def _openings(
    routes: list[tuple[tuple[Step, ...], FlowExample]], depth: int, fewest: int
) -> Iterator[tuple[tuple[Step, ...], list[FlowExample]]]:
    """The longest openings that at least `fewest` of these routes, alike to `depth`, share."""
    branches = defaultdict(list)
    for route, example in routes:
        if depth < min(len(route), _LONGEST_PATH):
            branches[route[depth]].append((route, example))
    shared = [branch for branch in branches.values() if len(branch) >= fewest]
    for branch in shared:
        yield from _openings(branch, depth + 1, fewest)
    if not shared and depth > 2:
        yield routes[0][0][:depth], [example for _, example in routes]
