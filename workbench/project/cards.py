"""Cards of clusters and labels, from counts that were made when their runs were stored."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

from sqlalchemy import Connection

from ...corpus.errors import SlotsmithError
from ...corpus.records import Labelling, value_of
from ...corpus.schema import (
    CONVERSATIONAL,
    DESCRIPTION,
    DOUBT,
    MIXED,
    Cluster,
    Key,
    Kind,
    Label,
    lineage,
)
from ...db import postings, turns
from ...db.turns import StoredTurn
from .census import census_of, label_volume
from .reasons import dialogues_of, reason_members, stating_turns, typical_dialogues
from .search import Filter, narrowed, paged, search
from .state import State
from .views import (
    Card,
    CardStatus,
    Page,
    TurnView,
    Value,
)

_CARD_VALUES = 12
_CARD_EXAMPLES = 3
_RARE_SHARE, _MOST_RARE = 0.05, 9
"""Among values that seldom repeat, such as user names, the few that do are mostly errors."""


def status_of(state: State, cluster: Key) -> CardStatus:
    if state.knowledge.decided(cluster) is None:
        return "open"
    return "rejected" if state.knowledge.meaning(cluster) is None else "named"


def is_conversational(state: State, key: Key) -> bool:
    """Whether an intent only carries the conversation. A label does if most of its clusters do."""
    known = state.knowledge
    if cluster := known.clusters.get(key):
        return CONVERSATIONAL in cluster.evidence
    own = [cluster for cluster, label in known.verdicts.items() if label == key]
    return sum(state.reach(one) * (1 if is_conversational(state, one) else -1) for one in own) > 0


def is_doubtful(state: State, key: Key) -> bool:
    cluster = state.knowledge.clusters.get(key)
    return cluster is not None and DOUBT in cluster.evidence


def is_apart(state: State, key: Key) -> bool:
    return is_doubtful(state, key) or is_conversational(state, key)


def card_keys(
    connection: Connection, state: State, kind: Kind, status: CardStatus | None
) -> list[Key]:
    if status == "label":
        keys = [key for key, label in state.labels.items() if label.kind == kind]
        return sorted(keys, key=lambda key: -label_volume(connection, state, key))
    keys = [cluster.key for cluster in state.visible_clusters(kind)]
    keys.sort(key=lambda key: (is_doubtful(state, key), _is_mixed(state, key), _place(state, key)))
    return [key for key in keys if status in (None, status_of(state, key))]


def _is_mixed(state: State, key: Key) -> bool:
    """By its top cluster, so that parts stay where their whole stood."""
    clusters = state.knowledge.clusters
    return clusters[lineage(key, clusters)[-1]].name.startswith(MIXED)


def _place(state: State, key: Key) -> list[tuple[int, Key]]:
    """Largest first, but the parts of a cluster that was split stand where it stood."""
    wholes = [one for one in lineage(key, state.knowledge.clusters) if one in state.knowledge.split]
    sizes = [(-state.revision.members(whole), whole) for whole in reversed(wholes)]
    return [*sizes, (-state.reach(key), key)]


def cards_of(connection: Connection, state: State, keys: Iterable[Key]) -> list[Card]:
    @cache
    def decided_turns(run: int) -> list[StoredTurn]:
        return turns.by_id(connection, state.decided_turns, (run,))

    def card_of(key: Key) -> Card:
        if state.kind_of(key) == "reason":
            return _reason_card(connection, state, key)
        if key in state.labels:
            return _label_card(connection, state, state.labels[key])
        if (cluster := state.knowledge.clusters.get(key)) is None:
            raise SlotsmithError("That label was merged or removed in the meantime.")
        decided = () if cluster.kind == "act" else decided_turns(state.revision.run_of[key])
        return _cluster_card(connection, state, cluster, _departures(state, key, decided))

    return [card_of(key) for key in keys]


def _reason_card(connection: Connection, state: State, key: Key) -> Card:
    members = list(dialogues_of(connection, state, key))
    shown = typical_dialogues(connection, state, key, members, _CARD_EXAMPLES)
    examples = tuple(stating_turns(connection, state, shown))
    if label := state.labels.get(key):
        described = label.description
        return Card(
            key,
            "reason",
            label.name,
            "label",
            len(members),
            examples=examples,
            description=described,
        )
    return _of_cluster(state, state.knowledge.clusters[key], len(members), examples)


def _label_card(connection: Connection, state: State, label: Label) -> Card:
    key, census = label.key, census_of(connection, state)
    distinct = {turn.text: (turn, said) for turn, said in census.turns.get(key, [])[:20]}
    examples = [state.view(turn, narrowed(said, key)) for turn, said in distinct.values()]
    volume = label_volume(connection, state, key)
    if not examples and volume:
        examples = members_of(connection, state, key, None, 0, _CARD_EXAMPLES).turns
    return Card(
        *(key, label.kind, label.name, "label", volume, census.exact),
        values=tuple(
            values_of(connection, state, key, _CARD_VALUES) if label.kind == "slot" else ()
        ),
        examples=tuple(examples[:_CARD_EXAMPLES]),
        description=label.description,
        personal=label.personal,
        conversational=is_conversational(state, key),
    )


def _cluster_card(connection: Connection, state: State, cluster: Cluster, departed: int) -> Card:
    key, run = cluster.key, state.revision.run_of[cluster.key]
    examples = _typical_members(connection, state, key)
    if len(examples) < _CARD_EXAMPLES:
        examples += members_of(connection, state, key, None, 0, 3 * _CARD_EXAMPLES).turns
    volume, values = state.reach(key) - departed, []
    if cluster.kind == "slot":
        rare = min(max(int(_RARE_SHARE * volume), 1), _MOST_RARE)
        values = values_of(connection, state, key, _CARD_VALUES, rare)
        volume -= postings.count_values(connection, run, [key], _moved_out(state, key))
    return _of_cluster(state, cluster, max(volume, 0), examples, values)


def _of_cluster(
    state: State,
    cluster: Cluster,
    volume: int,
    examples: Iterable[TurnView],
    values: Iterable[Value] = (),
) -> Card:
    key, run = cluster.key, state.proposing_run(cluster.kind)
    meaning, status = state.knowledge.meaning(key), status_of(state, key)
    return Card(
        *(key, cluster.kind, cluster.name, status, volume),
        label=state.names[meaning] if meaning and status == "named" else None,
        values=tuple(values),
        examples=tuple({view.text: view for view in examples}.values())[:_CARD_EXAMPLES],
        evidence={name: text for name, text in cluster.evidence.items() if name != DESCRIPTION},
        description=cluster.evidence.get(DESCRIPTION, ""),
        doubtful=is_doubtful(state, key),
        new=key in (run.report.get("new", ()) if run else ()),
        conversational=is_conversational(state, key),
        can_split=len(state.revision.below[key]) > 1,
    )


def _typical_members(connection: Connection, state: State, key: Key) -> list[TurnView]:
    typical = state.knowledge.clusters[key].typical[: 3 * _CARD_EXAMPLES]
    stored = turns.by_id(connection, typical, (state.revision.run_of[key],))
    return [view for turn in stored if (view := _as_member(state, key, turn, None))]


def _moved_out(state: State, key: Key) -> set[str]:
    """The values that this stored key's mentions may have, and that now mean something else."""
    known = state.knowledge
    moved = known.rules | {v: slot for (owner, v), slot in known.exceptions.items() if owner == key}
    meaning = known.meaning(key)
    # A rule that labels a value is no reason to hide it from a cluster that is still open.
    labelled = {v for v, slot in known.rules.items() if slot} if meaning == key else set()
    kept = labelled if key in known.clusters else set()
    return {value for value, slot in moved.items() if slot != meaning or slot is None} - kept


def values_of(
    connection: Connection, state: State, card: Key, limit: int, rare: int = 1
) -> list[Value]:
    """Most frequent first, but typical values go before others that occur at most `rare` times."""
    counts: Counter[str] = Counter()
    typical: list[str] = []
    if card in state.knowledge.clusters:
        origins = [(state.revision.run_of[card], card)]
        for view in _typical_members(connection, state, card):
            spans = view.labelling.spans or ()
            counts |= Counter({value_of(view.text[span.start : span.end]) for span in spans})
        typical = list(counts)
    else:
        census = census_of(connection, state)
        origins = [] if census.exact else state.origins.get(card, [])
        counts.update({v: round(n * census.scale) for v, n in census.values(card).items()})
        counts.update({value: 0 for value, slot in state.knowledge.rules.items() if slot == card})
    by_run: dict[int, Counter[str]] = {}
    for run, key in origins:
        moved = set() if run == postings.IMPORTED else _moved_out(state, key)
        top = postings.top_values(connection, run, key, limit + len(moved))
        by_run.setdefault(run, Counter()).update({v: n for v, n in top if v not in moved})
    stored: Counter[str] = Counter()
    for run_counts in by_run.values():
        stored |= run_counts
    ranked = sorted({**counts, **stored}.items(), key=lambda pair: pair[::-1], reverse=True)
    # Of values that occur once, such as order numbers, the last in the alphabet are the oddest.
    ranked.sort(key=lambda pair: pair[1] <= rare and pair[0] not in typical)
    synonyms, slot = state.knowledge.synonyms, state.knowledge.meaning(card) or card
    forms = ((value, count, synonyms.get((slot, value), value)) for value, count in ranked[:limit])
    return [Value(value, count, None if form == value else form) for value, count, form in forms]


def members_of(
    connection: Connection, state: State, card: Key, value: str | None, after: int, limit: int
) -> Page:
    if state.kind_of(card) == "reason":
        return reason_members(connection, state, card, after, limit)
    if card in state.labels and state.labels[card].kind == "act":
        groups = [group for _, group in state.origins.get(card, ())]
        return paged(
            connection,
            state,
            lambda window: (
                postings.turns_with(connection, state.action_layers[0], groups, window)
                if groups
                else []
            ),
            lambda turn: state.view(turn, Labelling()),
            (),
            after,
            limit,
        )
    if card not in state.knowledge.clusters:
        return search(connection, state, Filter(label=card, value=value), after, limit, narrow=True)
    run, keys = state.revision.run_of[card], state.revision.below[card]
    return paged(
        connection,
        state,
        lambda window: postings.turns_with(connection, run, keys, window, value),
        lambda turn: _as_member(state, card, turn, value),
        (run,),
        after,
        limit,
    )


def _as_member(state: State, cluster: Key, turn: StoredTurn, value: str | None) -> TurnView | None:
    """A turn as its cluster's run saw it, unless it was moved out since."""
    said = _claim(state, cluster, turn, value)
    kept = said and _without_moved(state, cluster, turn.id, said)
    return state.view(turn, kept) if kept else None


def _departures(state: State, cluster: Key, decided: Iterable[StoredTurn]) -> int:
    """How many of these turns a decision of their own took out of the cluster."""
    claims = ((turn.id, _claim(state, cluster, turn)) for turn in decided)
    return sum(not _without_moved(state, cluster, turn, said) for turn, said in claims if said)


def _claim(
    state: State, cluster: Key, turn: StoredTurn, value: str | None = None
) -> Labelling | None:
    """What a cluster says of a turn, before any decision on that very turn."""
    known, (said,) = state.knowledge, turn.suggested
    if known.clusters[cluster].kind != "slot":
        above = lineage(said.intent, known.clusters) if said.intent else []
        inside = cluster in above and not any(
            part in known.verdicts for part in above[: above.index(cluster)]
        )
        return said._replace(spans=(), intent=cluster) if inside else None
    spans = tuple(
        span
        for span in said.spans or ()
        if span.slot == cluster
        and (mention := value_of(turn.text[span.start : span.end]))
        not in _moved_out(state, cluster)
        and value in (None, mention)
    )
    return Labelling(spans) if spans else None


def _without_moved(state: State, cluster: Key, turn: int, said: Labelling) -> Labelling | None:
    known = state.knowledge
    meaning = known.meaning(cluster)
    if said.intent:
        stays = known.intents.get(turn, meaning) == meaning
        ruled_out = known.excluded.get(turn, set()) & {cluster, meaning}
        return said if stays and not ruled_out else None
    whole = turn in known.spans
    checked = {s[:2]: s.slot for s in known.spans[turn]} if whole else known.mentions.get(turn, {})
    spans = [s for s in said.spans or () if checked.get(s[:2], "" if whole else meaning) == meaning]
    return Labelling(tuple(spans)) if spans else None
