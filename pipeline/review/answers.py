"""What a question starts from, and what a reply to it establishes."""

from collections.abc import Callable, Sequence

from ...corpus.decisions import (
    ClusterFact,
    Fact,
    IntentFact,
    Knowledge,
    MentionFact,
    ReasonFact,
    SpansFact,
    StateAct,
    StateFact,
    SynonymFact,
    ValueFact,
)
from ...corpus.questions import Question, Reply, ShownTurn
from ...corpus.records import Span
from ...corpus.schema import Key, Kind, lineage


def default_label(key: Key, knowledge: Knowledge) -> tuple[Key | None, str]:
    """The label, if there is one, and the name that a question on a cluster starts from."""
    cluster = knowledge.clusters[key]
    # A part called thank_2 or thank_you would only duplicate its parent's label.
    whole = knowledge.clusters[lineage(key, knowledge.clusters)[-1]].name
    name = whole if cluster.name.startswith(whole) or cluster.name[-1].isdigit() else cluster.name
    alike = (
        k for k, one in knowledge.labels.items() if (one.kind, one.name) == (cluster.kind, name)
    )
    inherited = knowledge.meaning(key) if knowledge.decided(key) else None
    return next(alike, inherited), name


def cluster_key(cluster: Key) -> str:
    return f"cluster:{cluster}"


def cluster_question(
    key: Key, examples: Sequence[ShownTurn], knowledge: Knowledge, expected: Key | None = None
) -> Question:
    """On a slot or intent cluster."""
    (usual, name), kind = default_label(key, knowledge), knowledge.clusters[key].kind
    about = kind, tuple(examples), expected or usual, name, key
    return Question(cluster_key(key), "cluster", *about, checks=kind == "intent")


def facts_of(question: Question, reply: Reply, key_of: Callable[[Kind, str], Key]) -> list[Fact]:
    """`key_of` gives the key of a label's name, and creates the label where it is new."""
    if reply.skipped:
        return []
    if question.form == "synonyms":
        assert question.label is not None
        return [
            SynonymFact(question.label, value, reply.changes.get(position, canonical) or value)
            for position, (value, canonical) in enumerate(question.synonyms)
        ]
    kind = question.kind or "intent"
    label = None if reply.label is None else key_of(kind, reply.label)
    if question.form == "turn":
        turn = question.examples[0].turn
        spans = tuple(Span(span.start, span.end, key_of("slot", span.slot)) for span in reply.spans)
        return [SpansFact(turn, spans), IntentFact(turn, label)]

    if question.form == "dontcare" or question.form == "request":
        return _state_facts(question, question.form, reply, label, key_of)

    facts: list[Fact] = []
    if question.cluster is not None:
        facts.append(ClusterFact(question.cluster, label))
    if question.value is not None:
        facts.append(ValueFact(question.value, label))
    on_card = label or question.label or question.cluster
    for position, example in enumerate(question.examples):
        if position in reply.changes:
            name = reply.changes[position]
            facts += _verdict(kind, example, None if name is None else key_of(kind, name), on_card)
        elif question.form == "examples" or (question.checks and label):
            facts += _verdict(kind, example, label, on_card)
    return facts


def _state_facts(
    question: Question,
    act: StateAct,
    reply: Reply,
    label: Key | None,
    key_of: Callable[[Kind, str], Key],
) -> list[Fact]:
    facts: list[Fact] = []
    for position, example in enumerate(question.examples):
        name = reply.changes.get(position, reply.label)
        slot = None if name is None else key_of("slot", name)
        if slot is not None:
            facts.append(StateFact(example.turn, slot, act))
        if (on_card := label or question.label) not in (None, slot):
            facts.append(StateFact(example.turn, on_card or "", act, holds=False))
    return facts


def _verdict(kind: Kind, example: ShownTurn, label: Key | None, on_card: Key | None) -> list[Fact]:
    if kind == "slot":
        return [MentionFact(example.turn, span.start, span.end, label) for span in example.spans]
    fact = ReasonFact if kind == "reason" else IntentFact
    if label is not None:
        return [fact(example.turn, label)]
    return [] if on_card is None else [fact(example.turn, on_card, holds=False)]
