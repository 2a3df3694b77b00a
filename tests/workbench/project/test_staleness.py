"""Two views of one project: what is refused, what is shown, and how conflicts end."""

import time
import uuid

import pytest
from slotsmith import SlotsmithError
from slotsmith.corpus.questions import Question, Reply, ShownTurn
from slotsmith.corpus.records import Span, Utterance
from slotsmith.db import questions
from slotsmith.workbench.project.staleness import StaleViewError, View

pytestmark = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def view_of(project):
    return View(uuid.uuid4().hex, project.revision[1])


def deal(project, card, author="local"):
    with project._workspace.database.write() as connection:
        held = [questions.store(connection, card)]
        questions.set_leases(connection, author, "review", held, time.time() + 3600)
    return held[0]


def rows(turns, intent=None):
    return tuple(ShownTurn(turn.id, Utterance(turn.text), (), intent) for turn in turns)


def key_of(project, name):
    return next(label.key for label in project.labels() if label.name == name)


def test_a_decision_on_what_has_changed_is_refused_with_the_reason(shop):
    turn = shop.dialogue("thai-monday")[0].id
    shop.name_clusters({"day": "date"})
    date = key_of(shop, "date")
    asked = deal(shop, Question("turn", "turn", examples=rows(shop.turns([turn]))))

    def fix(slot, **by):
        return shop.fix_turn(turn, [Span(14, 20, slot)], "mine", **by)

    cases = [
        (lambda: fix("x"), lambda v: shop.answer(asked, Reply("wish"), view=v)),
        (lambda: shop.move_mention(turn, 5, 9, "dish"), lambda v: fix("x", view=v)),
        (lambda: shop.name_clusters({"bye": "a"}), lambda v: shop.accept_clusters("bye", view=v)),
        (lambda: shop.name_clusters({"book": "a"}), lambda v: shop.accept_clusters("wish", view=v)),
        (lambda: shop.split_cluster("wish"), lambda v: shop.accept_clusters("wish", view=v)),
        (lambda: shop.name_clusters({"food": "dish"}), lambda v: fix("food", view=v)),
        (lambda: shop.edit_label(date, "when"), lambda v: fix("date", view=v)),
        (lambda: shop.merge_labels([date], None), lambda v: fix("date", view=v)),
        (lambda: shop.edit_label(date, "when"), lambda v: shop.edit_label(date, "date", view=v)),
        (lambda: shop.undo(shop.history(limit=99)[-1].id), lambda v: fix("date", view=v)),
    ]
    for change, decide in cases:
        view = view_of(shop)
        changed = change().decision
        with pytest.raises(StaleViewError) as refusal:
            decide(view)
        (newest,) = shop.history(limit=1)
        assert newest.id == changed and newest.summary in str(refusal.value)
        shop.undo(changed)
        shop.undo(decide(view).decision)


def test_a_views_own_decisions_and_those_on_other_things_are_no_clash(shop):
    first, second = (shop.dialogue(name)[0].id for name in ("thai-monday", "thai-friday"))
    view = view_of(shop)
    shop.move_turns([second], "theirs", author="bo")
    shop.move_mention(first, 5, 9, "dish", author="bo")
    shop.name_clusters({"bye": "end"}, author="bo")
    shop.name_clusters({"bye": "end"}, view=view)
    shop.move_mention(first, 14, 20, "when", view=view)
    shop.fix_turn(first, [Span(5, 9, "dish")], None, view=view)
    shop.name_clusters({"book": "end"}, author="bo")
    shop.name_clusters({"wish": "end"}, view=view)
    for intent in ("one", "two"):
        shop.move_turns([first], intent, view=view)
    assert shop.turns([first])[0].labelling.intent == "two"


def test_a_double_click_is_one_decision(shop):
    view = view_of(shop)
    first, second = (shop.name_clusters({"food": None}, view=one) for one in (view, view))
    assert first == second == shop.name_clusters({"food": None}, view=view_of(shop))
    shop.undo(second.decision)
    assert shop.card("food").status == "open"


def test_a_held_card_shows_only_what_its_answer_decides(shop):
    turns = shop.members("wish").turns[:10]
    deal(shop, Question("cluster:wish", "cluster", "intent", rows(turns, "wish"), cluster="wish"))
    shop.name_clusters({"book": "booking"})
    shop.move_turns([turns[1].id], "other")
    (asked,) = shop.questions(count=1)
    shop.answer(asked.id, Reply("request"))
    shown = shop.turns([example.turn for example in asked.shown.examples])
    assert [turn.labelling.intent for turn in shown] == ["request"] * 4

    deal(shop, Question("turn", "turn", examples=rows(turns[:1], "wish")))
    shop.move_turns([turns[0].id], "other")
    assert shop.questions(count=1)[0].shown.examples[0].intent == "other"


def test_a_second_opinion_is_not_told_the_first(shop):
    shop.set_overlap(1.0)
    examples = rows(shop.members("bye").turns[:3], "bye")
    card = Question("cluster:bye", "cluster", "intent", examples, name="bye", cluster="bye")
    shop.answer(deal(shop, card, "ann"), Reply("her_name", {0: None}), "ann")
    (asked,) = shop.questions("bo", 1)
    assert (asked.shown.key, len(asked.shown.examples)) == (card.key, 3)
    assert "her_name" not in repr(asked)


@pytest.fixture
def disputed(shop):
    """A turn on whose mention two people agree, and on whose intent they do not."""
    turn = shop.dialogue("thai-monday")[0]
    asked = deal(shop, Question("turn", "turn", examples=rows([turn])))
    for author, view in [("ann", view_of(shop)), ("bo", view_of(shop))]:
        shop.answer(asked, Reply(author, spans=(Span(5, 9, "dish"),)), author, view=view)
    assert shop.status().conflicts == 1
    return turn.id


def test_what_is_disputed_is_not_confirmed_until_any_page_decides_it(shop, disputed):
    said = shop.turns([disputed])[0].labelling
    assert (said.intent, said.intent_source) == ("wish", "model")
    assert [span.source for span in said.spans] == ["confirmed"]
    shop.move_mention(disputed, 14, 20, "when")
    assert shop.status().conflicts == 1
    fixed = shop.fix_turn(disputed, [], "third").decision
    assert (shop.status().conflicts, shop.turns([disputed])[0].labelling.intent) == (0, "third")
    shop.undo(fixed)
    assert (shop.status().conflicts, shop.turns([disputed])[0].labelling.intent) == (1, "wish")


def test_a_conflict_that_two_people_settle_stays_settled(shop, disputed):
    (conflict,) = shop.questions("cy", 1, "conflict")
    replies, views = dict(conflict.replies), [view_of(shop) for _ in range(3)]
    shop.answer(conflict.id, replies["ann"], "cy", view=views[0])
    alike = shop.answer(conflict.id, replies["ann"], "di", view=views[1])
    with pytest.raises(StaleViewError, match="by di"):
        shop.answer(conflict.id, replies["bo"], "ed", view=views[2])
    for _ in range(2):
        assert (shop.status().conflicts, shop.turns([disputed])[0].labelling.intent) == (0, "ann")
        shop.undo(alike.decision)


def test_an_annotator_undoes_only_their_own(shop):
    decision = shop.name_clusters({"food": None}, author="admin").decision
    with pytest.raises(SlotsmithError, match="Only admins"):
        shop.undo(decision, own_only=True, author="ann")
    assert shop.card("food").status == "rejected"
