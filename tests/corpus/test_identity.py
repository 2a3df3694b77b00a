import pytest
from slotsmith.corpus.identity import distinct_id, is_material, same_dialogue
from slotsmith.corpus.records import Turn

STORED = {0: "How can I help?", 1: "freeze my gym pass for June"}


def dialogue(*texts):
    return [Turn("1", n, "user" if n % 2 else "system", text) for n, text in enumerate(texts)]


def test_an_edited_or_longer_dialogue_is_the_same():
    assert same_dialogue(STORED, dialogue("Hi", "please freeze my gym pass for July", "Done"))
    assert same_dialogue(STORED, [Turn("1", 5, "user", "one more thing")])


def test_a_shared_greeting_does_not_make_it_the_same():
    other = dialogue("How can I help?", "I lost my locker key")
    assert not same_dialogue(STORED, other)
    assert distinct_id(other) == distinct_id([*other, Turn("1", 2, "system", "Oh")]) != "1"


@pytest.mark.parametrize("text", ["/affirm", '/inform{"city": "Porto"}', " "])
def test_payloads_are_no_material(text):
    assert not is_material(text)


@pytest.mark.parametrize("text", ["yes", "4", "/ or maybe not", "1/2"])
def test_typed_text_is_material(text):
    assert is_material(text)
