"""The rules of redaction, with a detector that says only what a test tells it to."""

import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from slotsmith.corpus.records import Span, Turn
from slotsmith.corpus.redaction.finds import Find
from slotsmith.corpus.redaction.masks import Mask, masked, masks_between
from slotsmith.corpus.redaction.redactor import Redactor, redact_id


class Scripted:
    """Finds each given wording once in a dialogue. A kind that ends in `?` is a doubt."""

    def __init__(self, kinds):
        self.kinds = kinds

    def find(self, dialogues):
        return [list(self._finds(turns, dict(self.kinds))) for turns in dialogues]

    def _finds(self, turns, left):
        for turn in turns:
            matches = filter(None, [re.search(wording, turn.text) for wording in left])
            kinds = [(match.span(), left.pop(match.re.pattern)) for match in matches]
            yield [Find(*place, kind.rstrip("?"), "?" not in kind) for place, kind in kinds]

    def is_ordinary(self, word):
        return word in {"will", "bear", "road", "support", "everyone", "the", "mill"}


def redact_dialogue(turns, slots=(), found=None):
    return list(Redactor(Scripted(found or {}), slots).redact_turns(turns))


def chat(found, *texts):
    turns = [Turn("a", number, "user", text) for number, text in enumerate(texts)]
    return [turn.text for turn in redact_dialogue(turns, found=found)]


def redacted(text):
    return redact_dialogue([Turn("a", 0, "user", text)])[0].text


@pytest.mark.parametrize(
    ("secret", "mask"),
    [
        ("ada.o'neil+x@mail.example.co.uk", "<EMAIL>"),
        ("jörg@bücher.example", "<EMAIL>"),
        ("ann%40example.org", "<EMAIL>"),
        ("ann [at] example [dot] org", "<EMAIL>"),
        ("@ann_1985", "<USERNAME>"),
        ("GB82 WEST 1234 5698 7654 32", "<ACCOUNT>"),
        ("93.184.216.34", "<IP_ADDRESS>"),
        ("4111,1111,1111,1111", "<CARD>"),
        ("4111, 1111, 1111, 1112", "<CARD>"),
        ("4111\n1111\r\n1111\n1111", "<CARD>"),
        ("3782, 822463, 10005", "<CARD>"),
        ("07700\n900456", "<PHONE>"),
        ("+44 (0)20 7946 0958", "<PHONE>"),
        ("(202) 555-0143", "<PHONE>"),
        ("8 (4912) 12-30-56", "<PHONE>"),
        ("555-0143", "<PHONE>"),
        ("06.39.98.12.34", "<PHONE>"),
        ("030 / 23125000", "<PHONE>"),
        ("07700900123", "<PHONE>"),
        ("０３-１２３４-５６７８", "<PHONE>"),
        ("4111 1111 1111 1111", "<CARD>"),
        ("4111-1111-1111-1112 12/29", "<CARD>"),
        ("378282246310005", "<CARD>"),
    ],
)
def test_patterns_are_masked(secret, mask):
    assert redacted(f"use {secret}, or {secret}.") == f"use {mask}, or {mask}."


@pytest.mark.parametrize(
    "text",
    [
        "on 2026-03-04 10:30 or 04/03/2026 11:00",
        "from 04.03.26 - 09.03.26",
        "open 9.00-17.30 or 10:00-18:30",
        "order 55120 for 2 at 7",
        "it cost $12345.67",
        "@KettleCoHelp 2@3.50",
        "@everyone see you @5pm",
        "PHL 734 1135am",
        "leaves 1204 945 pm",
        "in 2019, 2020, 2021, 2023",
        "send 2500000 euros",
    ],
)
def test_dates_amounts_and_short_numbers_stay(text):
    assert redacted(text) == text


@pytest.mark.parametrize(
    "texts",
    [
        ["my order number is 5512098765", "Thanks, 5512098765 is on its way."],
        ["Order #112-3456789-1234567, 2 items"],
        ["invoice no. 4111111111111112"],
        ["tracking id: 1Z999AA10123456784"],
        ["where is ORD-20260304?"],
        ["my parcel is late", "it says 9400111899223197428490"],
        ["What is your order number?", "it is 55120987"],
        ["One of my order IDs is 6718494776"],
        ["订单号是55120987"],
    ],
)
def test_the_numbers_of_orders_stay(texts):
    turns = [Turn("a", number, "user", text) for number, text in enumerate(texts)]
    assert redact_dialogue(turns) == turns


@pytest.mark.parametrize(
    ("before", "text", "masked"),
    [
        ("", "order 55120987, or call 07700900123", "order 55120987, or call <PHONE>"),
        ("", "about my order, I am on 07700900123", "about my order, I am on <PHONE>"),
        ("", "cancel the order 07700 900123", "cancel the order <PHONE>"),
        ("", "cancel the order 202-555-0143", "cancel the order <PHONE>"),
        ("", "order 4111111111111111", "order <CARD>"),
        ("Your order?", "4111111111111112 or 41111111111111111229", "<CARD> or <CARD>"),
        ("Your order?", "pay to DE89370400440532013000", "pay to <ACCOUNT>"),
        (
            "What is your order number?",
            "I dont have it, my number is 07700900456",
            "I dont have it, my number is <PHONE>",
        ),
        (
            "What is your order number?",
            "no idea, try me on 2025550143",
            "no idea, try me on <PHONE>",
        ),
        ("What is your order number?", "07700900456", "<PHONE>"),
        ("Which ac no?", "99004411220033445", "<CARD>"),
        ("Your order number or phone?", "2025550143", "<PHONE>"),
        (
            "Your order number?",
            "no idea, but my mobile is 2025550143",
            "no idea, but my mobile is <PHONE>",
        ),
    ],
)
def test_a_number_that_may_be_personal_goes_even_near_an_order(before, text, masked):
    turns = [Turn("a", 0, "system", before), Turn("a", 1, "user", text)]
    assert redact_dialogue(turns)[1].text == masked


def test_a_number_beside_a_date_is_masked_alone():
    assert redacted("04/03/2026 555 0143 10:30") == "04/03/2026 <PHONE> 10:30"


def test_a_personal_value_goes_from_every_turn_and_field():
    spans = (Span(5, 14, "name", value="Lopez, A."), Span(18, 23, "city"))
    turns = [
        Turn("a", 0, "system", "Is that ADA  LOPEZ of Canada?"),
        Turn("a", 1, "user", "I am ada lopez in Porto", spans=spans, state={"name": "Lopez, A."}),
        Turn("a", 2, "system", "Thanks, Ada.", acts=("thank(name=ada lopez)",)),
    ]
    first, second, third = redact_dialogue(turns, {"name"})
    assert (first.text, third.text) == ("Is that <NAME> of Canada?", "Thanks, <NAME>.")
    assert second.text == "I am <NAME> in Porto"
    assert second.spans == (Span(5, 11, "name"), Span(15, 20, "city"))
    assert (second.state, third.acts) == ({"name": "<NAME>"}, ("thank(name=<NAME>)",))
    assert redact_dialogue([first, second, third], {"name"}) == [first, second, third]


def test_each_person_keeps_one_placeholder():
    found = {"Ada Lopez": "name", "Ben Lopez": "name", "Christopher": "name", "Chris,": "name"}
    assert chat(
        found,
        "Hello ada",
        "I am Ada Lopez, with Ben Lopez and Christopher",
        "Thanks, BEN. Chris, is Adá there? Ada's login is alopez85",
    ) == [
        "Hello <NAME>",
        "I am <NAME>, with <NAME_2> and <NAME_3>",
        "Thanks, <NAME_2>. <NAME_3> is <NAME> there? <NAME>'s login is <USERNAME>",
    ]


def test_a_name_that_is_a_word_goes_only_where_the_detector_has_a_doubt():
    found = {"Will Byers": "name", "(?<=bye )will": "name?", "Zed": "name?"}
    texts = chat(found, "Will Byers", "Will it come? It will, says Zed", "bye will", "Oh no, Will")
    assert texts == ["<NAME>", "Will it come? It will, says Zed", "bye <NAME>", "Oh no, <NAME>"]


def test_short_and_everyday_values_go_from_the_state():
    turn = Turn("a", 0, "user", "I am 42", state={"name": "will", "age": "42", "size": "4"})
    (shown,) = redact_dialogue([turn], {"name", "age"})
    assert shown.text == "I am <AGE>"
    assert shown.state == {"name": "<NAME>", "age": "<AGE>", "size": "4"}


@pytest.mark.parametrize(
    ("question", "answer", "shown"),
    [
        ("May I have your name?", "paj ndiaye.", "<NAME>."),
        ("May I have your name?", "okay", "okay"),
        ("May I have your name?", "the mill", "the mill"),
        ("How can I help?", "7QTFKAEB2P", "<ACCOUNT>"),
        ("Which promo did you use?", "WINTER2027", "WINTER2027"),
        ("What is the full name of the game?", "zelda", "zelda"),
        ("What was your first pet called?", "bear", "<SECRET>"),
        ("What was your first pet called?", "not sure", "not sure"),
    ],
)
def test_a_bare_answer_goes_by_its_question(question, answer, shown):
    assert chat({}, question, answer)[1] == shown


def test_later_mentions_of_any_value_go():
    found = {"7 Ashgrove Road": "address", "tulip-9": "secret", "zq_fan": "username"}
    first = "7 Ashgrove Road, tulip-9, zq_fan"
    _, second = chat(found, first, "Is ashgrove the road? Try TULIP-9 as Zq_Fan at 7")
    assert second == "Is <ADDRESS> the road? Try <SECRET> as <USERNAME> at 7"


def test_placeholders_stay_and_their_numbers_are_not_given_again():
    found = {"<NAME>": "name", "Bo": "name", "<NAME_2> Okoro": "address"}
    assert chat(found, "<NAME> met Bo", "<NAME_2> Okoro") == [
        "<NAME> met <NAME_3>",
        "<NAME_2> <ADDRESS>",
    ]


def test_the_detector_decides_a_number_that_nobody_named():
    said = "Your order number?", "this is all I have: 55120987"
    assert chat({"55120987": "reference"}, *said)[1] == said[1]
    assert chat({}, *said)[1] == "this is all I have: <PHONE>"
    assert chat({"55120987": "phone"}, said[0], "55120987")[1] == "<PHONE>"


def test_a_model_s_slips_in_a_slot_of_names_are_not_masked():
    text = "she wants a Teddy Bear for Imogen"
    spans = tuple(Span(a, b, "who", source="model") for a, b in ((0, 3), (12, 22), (27, 33)))
    turn = Turn("a", 0, "user", text, spans=tuple(span._replace(slot="name") for span in spans))
    assert redact_dialogue([turn], {"name"})[0].text == "she wants a Teddy Bear for <NAME>"
    # Nothing says that this slot holds names, so its everyday words may well be what is personal.
    turn = Turn("a", 0, "user", text, spans=spans)
    assert redact_dialogue([turn], {"who"})[0].text == "she wants a <WHO> for <WHO>"


def test_masks_are_counted_by_kind():
    redactor = Redactor(Scripted({"Ada": "name", "Bo": "name"}))
    list(redactor.redact_turns([Turn("a", 0, "user", "Ada, Bo and Ada: a@example.org")]))
    assert redactor.counts == {"name": 3, "email": 1}


def test_scripts_without_spaces():
    turns = [
        Turn("a", 0, "user", "我是王伟", spans=(Span(2, 4, "name"),)),
        Turn("a", 1, "system", "王伟你好"),
    ]
    assert redact_dialogue(turns, {"name"})[1].text == "<NAME>你好"


def test_only_personal_ids_change():
    plain = ["r1", "801", "1_00012", "Ticket 4471", "PMUL0012.json", "abcdefabcdefabcd"]
    assert [redact_id(name) for name in plain] == plain
    numbers = "whatsapp:+447700900123", "447700900123", "+1 202 555"
    names = "Ada Lopez", "Lopez, Ada 2026-03-01", "ada.lopez", "alopez", "王明"
    for name in ("ada@example.com", *numbers, *names):
        assert redact_id(redact_id(name)) == redact_id(name) != name


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(text=st.text("ab <>", min_size=1), data=st.data())
def test_masks_can_be_told_from_their_result(text, data):
    edges = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=6)))
    masks = [Mask(start, end, "<X_2>") for start, end in zip(edges[::2], edges[1::2], strict=False)]
    shown = masked(text, masks)
    assert masked(text, masks_between(text, shown)) == shown
    assert masks_between(text, f"z{shown}") is None


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    pieces=st.lists(
        st.sampled_from(["a@example.com", " ", "555 0143", "📦", "Ada", "x"]), min_size=1
    ),
    data=st.data(),
)
def test_spans_stay_on_their_words(pieces, data):
    text = "".join(pieces)
    edges = sorted(data.draw(st.sets(st.integers(0, len(text)), max_size=6)))
    spans = tuple(Span(start, end, f"s{n}") for n, (start, end) in enumerate(pairwise(edges)))
    (turn,) = redact_dialogue([Turn("a", 0, "user", text, spans=spans)], {"s1"})
    assert "555 0143" not in turn.text and "a@example.com" not in turn.text
    assert all(first.end <= second.start for first, second in pairwise(turn.spans))
    for span in turn.spans:
        before = spans[int(span.slot[1:])]
        mention = turn.text[span.start : span.end]
        assert mention.count("<") == mention.count(">")
        assert "<" in mention or mention in text[before.start : before.end]
