"""Values out of turns, and back into replies."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from slotsmith.corpus.progress import silent
from slotsmith.corpus.records import Turn
from slotsmith.dialogue.glossary import learn_glossary
from slotsmith.dialogue.names import learn_names
from slotsmith.dialogue.records import split_dialogues
from slotsmith.dialogue.templates import Delexicaliser, render


@pytest.fixture(scope="module")
def template_of(spans_only):
    delexicaliser = Delexicaliser(learn_glossary(split_dialogues(spans_only), {}), ["old mill"])
    return lambda text: delexicaliser.template(
        split_dialogues([[Turn("", 0, "system", text)]])[0][0]
    )


@pytest.mark.parametrize(
    ("text", "rendered"),
    [
        ("old mill serves Thai food. i like it", "[name] serves Uzbek food. I like it"),
        ("It's in the north, at 12 North Street.", "It's in the [district], at [address]."),
        ("That is £12.50, ready by 7:30 pm.", "That is [price], ready by [time]."),
        ("Call 01223 350688 or mail a.b@c.org!", "Call [number] or mail [email]!"),
        ("Thanks Priya, your code is X9KQ2.", "Thanks [name], your code is [code]."),
        ("See https://example.org/a?b=1.", "See [link]."),
        ("[a] <b>", "[a] <b>"),
    ],
)
def test_the_state_fills_slots_and_the_rest_stays_visible(template_of, text, rendered):
    state = {"food": "Uzbek", "area": "dontcare"}
    assert render(template_of(text), {"area": "district"}, state) == rendered


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.text(max_size=40), st.text(min_size=1, max_size=8))
def test_any_text_renders_and_any_value_is_copied_as_it_is(template_of, text, value):
    assert value + "." in render(template_of(f"{text} with thai."), {}, {"food": f"x{value}"})


def test_names_are_found_without_capitals(chat):
    venues = ["la margherita", "saigon city", "royal spice"]
    dialogues = [
        chat("a cheap restaurant", f"> {venue} is a nice restaurant in town")
        for venue in venues * 3
    ]
    texts = split_dialogues(dialogues)
    assert learn_names(texts, learn_glossary(texts, {}).common, "en", silent) == sorted(venues)
