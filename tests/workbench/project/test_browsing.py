import itertools
import random

import pytest
from slotsmith.corpus.records import SOURCES, Span
from slotsmith.corpus.schema import Cluster
from slotsmith.workbench.project import census


def every_page(find, **arguments):
    found, after = [], 0
    while after is not None:
        turns, after = find(after=after, **arguments)
        found += turns
    return found


def test_cards_come_by_volume_with_values_and_examples(shop):
    food, day = shop.cards("slot")
    assert (food.name, food.turns, day.turns) == ("food", 24, 12)
    assert {value[:2] for value in day.values} == {("monday", 4), ("friday", 4), ("sunday", 4)}
    assert [[span.slot for span in turn.labelling.spans] for turn in day.examples] == [["day"]] * 3
    assert [(card.name, card.can_split) for card in shop.cards("intent")] == [
        ("wish", True),
        ("bye", False),
    ]


def test_a_card_shows_typical_values_before_those_that_seldom_repeat(orders, propose, log_file):
    many = {f"m{n}": ["book thai for monday"] for n in range(200)}
    orders.import_files(log_file(many | {"odd": ["please deliver pizza now"]}))
    typical = Cluster("food", "slot", "food", typical=(orders.dialogue("greek-monday")[0].id,))
    propose(orders, [typical, Cluster("day", "slot", "day")])
    assert [value[:2] for value in orders.card("food").values[:3]] == [
        ("thai", 206),
        ("greek", 6),
        ("pizza", 7),
    ]
    assert [value.value for value in orders.values("food")[:2]] == ["thai", "pizza"]


def test_cards_follow_decisions(shop):
    shop.name_clusters({"food": "cuisine", "day": None})
    assert shop.card_counts("slot") == {"named": 1, "rejected": 1, "label": 1}
    assert shop.cards("slot", "named")[0].label == "cuisine"
    shop.fix_turn(shop.dialogue("thai-monday")[0].id, [], None)
    (card,) = shop.cards("slot", "label")
    assert (card.turns, card.exact, card.values[-1][:2]) == (23, True, ("thai", 5))
    assert len(every_page(shop.members, card=card.key, value="thai", limit=2)) == 5
    assert len(every_page(shop.members, card="wish", limit=5)) == 23


def test_counts_are_estimated_in_a_large_project_and_rare_labels_still_show(shop, monkeypatch):
    monkeypatch.setattr(census, "SAMPLE_TURNS", 4)
    shop.name_clusters({"day": "date"})
    shop.move_turns([shop.dialogue("sushi-sunday")[4].id], "rare")
    (date,), (rare,) = shop.cards("slot", "label"), shop.cards("intent", "label")
    assert (date.turns, date.exact, len(date.values)) == (12, False, 3)
    assert rare.turns >= 1
    shop.fix_turn(shop.dialogue("thai-monday")[0].id, [Span(0, 4, "verb")], None)
    shop.move_mention(shop.dialogue("thai-friday")[0].id, 5, 9, "date")
    intents, mentions, _ = shop.status().coverage
    assert (intents["confirmed"], intents[None], mentions["confirmed"]) == (1, 1, 2)
    assert [turn.text for turn in rare.examples] == ["thanks and goodbye"]


def test_filters_find_exactly_what_reading_every_turn_finds(shop, log_file):
    imported = {"text": "greek on friday", "intent": "ask", "spans": []}
    checked = imported | {"intent_source": "confirmed"}
    filler = {f"f{n}": ["thanks and goodbye"] * 3 for n in range(150)}
    shop.import_files(
        log_file(filler | {"far": [imported, "ok", "book pizza for monday now", "ok", checked]})
    )
    shop.name_clusters({"food": "cuisine"})
    shop.move_values("day", ["monday"], "start")
    shop.label_values(["now"], "start")
    shop.fix_turn(shop.dialogue("thai-friday")[0].id, [Span(0, 4, "start")], "ask")
    everything = every_page(shop.search, limit=500)
    names = shop.names("slot") | shop.names("intent")

    def passes(turn, text, label, source, confidence):
        spans, intent, sureness, origin = turn.labelling
        claims = [span[2:5] for span in spans] + [(intent, sureness, origin)]
        return text in turn.text and any(
            (label is None or name == names[label])
            and source in (None, origin)
            and confidence[0] <= (1 if sureness is None else sureness) <= confidence[1]
            for name, sureness, origin in claims
        )

    middle = everything[0].labelling.spans[0].confidence
    filters = itertools.product(["", "monday"], [None, *names], [None, *SOURCES])
    for number, (text, label, source) in enumerate(filters):
        wanted = {"text": text, "label": label, "source": source}
        wanted["confidence"] = [(0, 1), (0, middle), (middle, 1)][number % 3]
        if text or label or source:
            expected = [turn for turn in everything if passes(turn, **wanted)]
            assert every_page(shop.search, limit=200, **wanted) == expected, wanted


def test_text_search_ignores_case_in_any_script(project, log_file):
    rng = random.Random(0)
    words = ["Straße", "ПРИВЕТ", "อาหาร", "上海", "50%", "a_b", "🙂", "O'Neil", "x"]
    texts = [f"{' '.join(rng.sample(words, 2))} n{number}." for number in range(400)]
    project.import_files(log_file({str(n): [text] for n, text in enumerate(texts)}))
    for needle in ["STRASSE", "привет", "หาร", "海", "%", "_", "🙂 x", "o'n", "N399.", "absent"]:
        expected = [
            t for t in texts if all(map(t.casefold().__contains__, needle.casefold().split()))
        ]
        found = every_page(project.search, text=needle, limit=60)
        assert [turn.text for turn in found] == expected


def test_a_turn_among_its_neighbours(orders):
    turns = orders.dialogue("thai-friday")
    assert orders.around(turns[2].id, before=5, after=1) == turns[:4]
    assert (orders.around(10_000), orders.dialogue("none")) == ([], [])


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_status_names_the_next_step(project, propose, log_file):
    assert project.status().next_step == "import"
    project.import_files(log_file({"a": ["book thai for monday"]}))
    assert project.status().next_step == "induce"
    propose(project)
    project.name_clusters({"food": "cuisine"})
    status = project.status()
    assert (status.next_step, status.decisions_since_model) == ("review", 1)
    assert status.coverage == ({"model": 1}, {"cluster": 1, "model": 1}, True)


def test_a_page_is_not_empty_while_there_is_more_to_find(shop, log_file, monkeypatch):
    monkeypatch.setattr("slotsmith.workbench.project.search._MOST_CANDIDATES", 50)
    labelled = {"text": "book thai for monday", "intent": "old", "spans": []}
    after = shop.dialogue("sushi-sunday")[-1].id
    shop.import_files(log_file({**{str(n): [labelled] for n in range(200)}, "z": ["book greek"]}))
    page = shop.search(source="model", after=after)
    assert [turn.dialogue_id for turn in page.turns] == ["z"]


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_search_takes_words_in_any_order_and_any_apostrophe(shop, log_file):
    shop.import_files(log_file({"a": ["I can’t find it"], "b": ["find it, can't you"]}))
    assert [turn.text for turn in shop.search("MONDAY  thai").turns] == ["book thai for monday"]
    for text in ("can't find", "find can’t"):
        assert [turn.dialogue_id for turn in shop.search(text).turns] == ["a", "b"]


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_cards_keep_their_place_and_count_only_their_members(shop):
    shop.split_cluster("wish")
    assert [card.key for card in shop.cards("intent")] == ["book", "order", "bye"]
    first, second, third = (turn.id for turn in shop.members("book").turns[:3])
    shop.move_turns([first], "other")
    shop.move_mention(second, 5, 9, None)
    shop.fix_turn(third, [], None)
    for key, turns in {"book": 10, "food": 22, "day": 11}.items():
        assert shop.card(key).turns == len(shop.members(key).turns) == turns


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_value_that_no_turn_has_is_listed_and_can_be_taken_away(shop):
    shop.create_label("slot", "when", values=["now", "someday"])
    (label,) = shop.labels()
    assert [value[:2] for value in shop.values(label.key)] == [("now", 12), ("someday", 0)]
    shop.move_values(label.key, ["someday"], None)
    assert [value.value for value in shop.values(label.key)] == ["now"]
