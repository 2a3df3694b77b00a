"""The review queue: handing out questions, and taking answers exactly once."""

import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Literal, get_args

from sqlalchemy import Connection

from ...corpus.decisions import STATE_ACTS
from ...corpus.errors import SlotsmithError, check_choice
from ...corpus.questions import Question, Reply, ShownTurn
from ...corpus.schema import Key
from ...db import questions, turns, unsure
from ...db.log import Decision, Retraction, turn_of
from ...db.questions import Queue
from ...pipeline.review.answers import default_label, facts_of
from .census import value_volume
from .editing import check_current, check_spans
from .replies import reply_of
from .state import State
from .views import Asked, MapPoint, Outcome, QueueStatus, TurnView
from .workspace import LOCAL_AUTHOR, DecisionDraft, Workspace

if TYPE_CHECKING:
    from ...pipeline.review.engine import Engine

LEASE_SECONDS = 20 * 60
_SEAT = "\n"
"""Separates an author's name from a seat's number in a lease. No account's name has it."""


def queue_status(workspace: Workspace, queue: str = "review") -> QueueStatus:
    """The first call starts the engine, in the background."""
    if queue == "state":
        workspace.engine.want_state_questions()
    state = workspace.state()
    workspace.engine.wake(state)
    return workspace.engine.status(state)


def next_questions(
    workspace: Workspace,
    author: str = LOCAL_AUTHOR,
    count: int = 5,
    queue: Queue | Literal["conflict"] = "review",
    wait: bool = False,
    seat: int = 0,
) -> list[Asked]:
    """The author's next questions: those that they hold already, in order, then new ones.

    Nobody else gets them meanwhile. Without `wait` the engine is taken as it is, so there are
    no new questions while `queue_status` says that it is starting. An author who works in
    several places at once gives each its own `seat`.
    """
    check_choice("queue", queue, (*get_args(Queue), "conflict"))
    if queue == "conflict":
        return _conflicts(workspace, author, count)
    if queue == "state":
        workspace.engine.want_state_questions()
    engine = review_engine(workspace, wait)
    holder = f"{author}{_SEAT}{seat}" if seat else author
    with workspace.reading() as (connection, state):
        held, taken, fresh = _held(connection, state, holder, queue)
    # The engine is asked outside any transaction, so others may take some of its questions first.
    candidates: list[Question] = []
    if engine is not None and len(held) < count:
        ask = engine.questions if queue == "review" else engine.audit_questions
        skip = taken | state.ledger.answers.keys()
        candidates = [] if queue == "state" else ask(2 * count, skip)
        if queue == "review":
            candidates = _with_unsure_turns(workspace, engine, candidates, skip, len(held), count)
        if queue != "audit":
            candidates = _with_state_questions(workspace, state, candidates, skip, held.values())
    if fresh and (len(held) >= count or not (candidates or state.header.overlap)):
        with workspace.reading() as (connection, state):
            return _asked(connection, state, dict(islice(held.items(), count)))
    with workspace.writing() as (connection, state):
        held, taken, _ = _held(connection, state, holder, queue)
        again = islice(_second_opinions(state, author, queue, taken), count)
        new = [q for q in candidates if q.key not in taken and _is_open(state, q, None)]
        seconds = questions.read(connection, list(again)).values()
        for question in _with_turns(connection, [*seconds, *new]):
            if len(held) < count:
                held[questions.store(connection, question)] = question
        questions.set_leases(connection, holder, queue, list(held), time.time() + LEASE_SECONDS)
        return _asked(connection, state, dict(islice(held.items(), count)))


def _with_unsure_turns(
    workspace: Workspace,
    engine: "Engine",
    candidates: list[Question],
    skip: Collection[str],
    held: int,
    count: int,
) -> list[Question]:
    """Those that labelling jobs sent back take every other place while there are any."""
    from ...pipeline.review.candidates import turn_key

    with workspace.reading() as (connection, state):
        checked = state.knowledge.spans.keys() & state.knowledge.intents.keys()
        ids = (t for t in unsure.in_order(connection) if turn_key(t) not in skip)
        stored = turns.by_id(connection, islice((t for t in ids if t not in checked), count))
    sent = {}
    for turn, said in zip(stored, engine.suggest([t.utterance for t in stored]), strict=True):
        example = ShownTurn(turn.id, turn.utterance, said.spans or (), said.intent)
        key = turn_key(turn.id)
        sent[key] = Question(key, "turn", examples=(example,), reason="unsure")
    sides = [
        list(sent.values()),
        [candidate for candidate in candidates if candidate.key not in sent],
    ]
    if (state.header.last_decision + held) % 2:
        sides.reverse()
    return [question for pair in zip_longest(*sides) for question in pair if question]


def _with_state_questions(
    workspace: Workspace,
    state: State,
    candidates: list[Question],
    skip: Collection[str],
    held: Iterable[Question],
) -> list[Question]:
    """One of them leads when it is due. They all come when there is nothing else."""
    from ...pipeline.review.state_questions import is_due

    prepared = workspace.engine.state_questions
    own = [q for q in prepared if q.key not in skip and q.form in workspace.engine.state_forms]
    if not candidates or any(question.form in STATE_ACTS for question in held):
        return candidates or own
    spent = sum(
        answer.cost
        for key, answers in state.ledger.answers.items()
        if key.startswith(STATE_ACTS)
        for answer in answers
    )
    return own[:1] + candidates if is_due(state.ledger.cost, spent) else candidates


def release(workspace: Workspace, author: str = LOCAL_AUTHOR) -> None:
    """Give back the questions that an author holds. They may still answer them."""
    with workspace.database.write() as connection:
        questions.set_leases(connection, author, "review", [], 0)


def answer(
    workspace: Workspace,
    asked: str,
    reply: Reply,
    author: str = LOCAL_AUTHOR,
    decision_id: str | None = None,
) -> Outcome:
    """Record a reply to the question with this id. Sent again with its id, it is ignored."""

    def compose(draft: DecisionDraft) -> None:
        connection, state = draft.connection, draft.state
        if (question := questions.read(connection, [asked]).get(asked)) is None:
            raise SlotsmithError("That question is not of this project, or it was erased.")
        ids = [example.turn for example in question.examples]
        texts = turns.former_texts(connection, ids)
        texts |= {turn.id: turn.text for turn in turns.by_id(connection, ids)}
        positions = range(len(question.synonyms or question.examples))
        if any(position not in positions for position in reply.changes):
            raise SlotsmithError("The answer changes an item that is not on its card.")
        if question.form == "turn" and texts.get(ids[0]):
            check_spans(reply.spans, texts[ids[0]])
        if question.cluster is not None and not reply.skipped and question.reason != "conflict":
            check_current(state, question.cluster)
        draft.action = "audit" if question.reason == "audit" else "answer"
        draft.question, draft.card, draft.cost = question.key, asked, reply.cost
        if question.reason == "conflict" and reply.skipped:
            draft.question = _passed_over(question.key)
        elif question.reason == "conflict":
            draft.action = "settle"
            earlier = state.ledger.answers.get(question.key, ())
            draft.facts += [Retraction(decision.number) for decision in earlier]
        facts = facts_of(question, reply, draft.key_of)
        draft.facts += [fact for fact in facts if turn_of(fact) in (None, *texts)]
        draft.turns = _volume(connection, state, question)

    return workspace.decide(compose, author, decision_id)


def intent_map(workspace: Workspace, wait: bool = False) -> list[MapPoint]:
    """Turns laid out by meaning. Empty while the engine is starting."""
    if (engine := review_engine(workspace, wait)) is None:
        return []
    places = {item.turn: (float(x), float(y)) for item, x, y in engine.intent_map()}
    with workspace.reading() as (connection, state):
        return [
            MapPoint(turn.id, turn.text, *places[turn.id], state.view(turn).labelling.intent)
            for turn in turns.by_id(connection, places, state.layers)
        ]


def similar(
    workspace: Workspace, ids: Sequence[int], count: int = 20, wait: bool = False
) -> list[TurnView]:
    """More turns like these. Empty while the engine is starting."""
    engine = review_engine(workspace, wait)
    found = [] if engine is None else [item.turn for item in engine.similar(ids, count)]
    with workspace.reading() as (connection, state):
        return [state.view(turn) for turn in turns.by_id(connection, found, state.layers)]


def review_engine(workspace: Workspace, wait: bool) -> "Engine | None":
    if wait:
        return workspace.engine.refresh()
    workspace.engine.wake(workspace.state())
    return workspace.engine.engine


def _conflicts(workspace: Workspace, author: str, count: int) -> list[Asked]:
    with workspace.writing() as (connection, state):
        answers, found = state.ledger.answers, []
        # Those that the author passed over come last.
        keys = sorted(
            state.ledger.disputed,
            key=lambda key: max(
                (d.number for d in answers.get(_passed_over(key), ()) if d.author == author),
                default=0,
            ),
        )
        for key in keys[:count]:
            last = {decision.author: decision for decision in answers[key] if decision.facts}
            cards = questions.read(connection, [d.card or "" for d in last.values()])
            question = replace(cards[min(cards)], reason="conflict")
            replies = tuple(
                (name, reply_of(question, list(state.ledger.facts_of(decision)), state))
                for name, decision in last.items()
            )
            (asked,) = _asked(connection, state, {questions.store(connection, question): question})
            found.append(replace(asked, replies=replies))
        return found


def _passed_over(key: str) -> str:
    return f"conflict over {key}"


def _held(
    connection: Connection, state: State, holder: str, queue: Queue
) -> tuple[dict[str, Question], set[str], bool]:
    """The holder's open questions, the keys that anyone holds, and whether no lease is due."""
    now = time.time()
    leases = questions.read_leases(connection, now)
    cards = questions.read(connection, [lease.question for lease in leases])
    leases = [
        lease
        for lease in leases
        if _is_open(state, cards[lease.question], lease.author.partition(_SEAT)[0])
    ]
    own = [lease for lease in leases if (lease.author, lease.queue) == (holder, queue)]
    whole = _with_turns(connection, [cards[lease.question] for lease in own])
    held = {
        lease.question: cards[lease.question] for lease in own if cards[lease.question] in whole
    }
    fresh = all(lease.expires - now > LEASE_SECONDS / 2 for lease in own)
    return held, {cards[lease.question].key for lease in leases}, fresh


def _is_open(state: State, question: Question, holder: str | None) -> bool:
    """Whether a question is still worth the holder's time. None stands for a new holder."""
    known = state.knowledge
    if answers := state.ledger.answers.get(question.key):
        return holder is not None and _wants_second(state, answers, holder)
    if question.label in state.ledger.merged and question.form == "synonyms":
        return False
    if question.cluster is not None and state.is_replaced(question.cluster):
        return False
    if question.reason == "second_look":
        return True
    if question.form == "cluster":
        return question.cluster not in known.split and question.cluster not in known.verdicts
    if question.form == "turn":
        turn = question.examples[0].turn
        return not (turn in known.spans and turn in known.intents)
    return question.value not in known.rules


def _wants_second(state: State, answers: Sequence[Decision], author: str) -> bool:
    first = answers[0]
    return (
        zlib.crc32((first.question or "").encode()) < state.header.overlap * 2**32
        and bool(first.facts)
        and first.action != "settle"
        and {answer.author for answer in answers} == {first.author} != {author}
    )


def _second_opinions(state: State, author: str, queue: Queue, taken: set[str]) -> Iterator[str]:
    """The cards that one other person has answered and that fall in the chosen overlap."""
    for key, answers in (
        state.ledger.answers.items() if state.header.overlap and queue != "state" else ()
    ):
        in_queue = (answers[0].action == "audit") == (queue == "audit")
        if in_queue and key not in taken and _wants_second(state, answers, author):
            yield answers[-1].card or ""


def _with_turns(connection: Connection, cards: Sequence[Question]) -> list[Question]:
    """Those that show no turn which has since been changed or erased."""
    ids = {example.turn for card in cards for example in card.examples}
    present = {turn.id for turn in turns.by_id(connection, ids)}
    return [card for card in cards if present.issuperset(e.turn for e in card.examples)]


def _asked(connection: Connection, state: State, cards: dict[str, Question]) -> list[Asked]:
    ids = {example.turn for card in cards.values() for example in card.examples}
    utterances = {turn.id: turn.utterance for turn in turns.by_id(connection, ids)}
    found = []
    for card_id, card in cards.items():
        examples = tuple(
            replace(example, utterance=utterances[example.turn])
            if example.turn in utterances
            else replace(example, spans=())
            for example in card.examples
        )
        question = replace(card, examples=examples)
        volume = _volume(connection, state, card)
        found.append(Asked(card_id, question, _shown(state, question), volume))
    return found


def _shown(state: State, card: Question) -> Question:
    """With the names that its keys stand for now, which may be after the card was made."""
    known = state.knowledge

    def name_of(key: Key | None) -> str | None:
        key = key and state.ledger.current(key)
        if (key := key and known.meaning(key)) is None:
            return None
        # The engine also proposes groups that are no stored cluster.
        cluster = known.clusters.get(key)
        return cluster.name if cluster else state.names.get(key, card.name)

    examples = []
    for example in card.examples:
        spans = [span._replace(slot=name_of(span.slot) or "") for span in example.spans]
        # A card's one mention is what it asks about, even where that has no slot now.
        kept = tuple(span for span in spans if span.slot or card.form != "turn")
        examples.append(replace(example, spans=kept, intent=name_of(example.intent)))
    label = card.label or (card.cluster and default_label(card.cluster, known)[0])
    return replace(card, examples=tuple(examples), label=name_of(label))


def _volume(connection: Connection, state: State, question: Question) -> int:
    if question.cluster in state.revision.run_of:
        return state.reach(question.cluster)
    values = [question.value] if question.value else [value for value, _ in question.synonyms]
    return max(len(question.examples), value_volume(connection, state, values) if values else 0)
