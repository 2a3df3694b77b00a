from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from slotsmith.corpus.records import Span, Turn
from slotsmith.corpus.redaction.masking import redact_dialogue, redact_id


def redacted(text):
    return redact_dialogue([Turn("a", 0, "user", text)])[0].text


@pytest.mark.parametrize(
    ("secret", "mask"),
    [
        ("ada.o'neil+x@mail.example.co.uk", "<EMAIL>"),
        ("jörg@bücher.example", "<EMAIL>"),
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
        ("Your order?", "pay to DE89370400440532013000", "pay to DE<CARD>"),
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


def test_scripts_without_spaces():
    turns = [
        Turn("a", 0, "user", "我是王伟", spans=(Span(2, 4, "name"),)),
        Turn("a", 1, "system", "王伟你好"),
    ]
    assert redact_dialogue(turns, {"name"})[1].text == "<NAME>你好"


def test_only_personal_ids_change():
    assert [redact_id(name) for name in ("r1", "801", "1_00012")] == ["r1", "801", "1_00012"]
    for name in ("ada@example.com", "whatsapp:+447700900123", "447700900123"):
        assert redact_id(redact_id(name)) == redact_id(name) != name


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
