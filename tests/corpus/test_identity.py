import pytest
from slotsmith.corpus.identity import is_material, other_ids, source_ids
from slotsmith.corpus.merging import merge
from slotsmith.corpus.records import Turn


def dialogue(*texts):
    return [Turn("1", n, "user" if n % 2 else "system", text) for n, text in enumerate(texts)]


STORED = dialogue("How can I help?", "freeze my gym pass for June")


def test_an_edited_or_longer_dialogue_is_the_same():
    assert merge(STORED, dialogue("Hi", "please freeze my gym pass for July", "Done"))
    assert merge(STORED, [Turn("1", 5, "user", "one more thing")]).numbers == [0, 1, 5]
    assert merge(dialogue("Yes?", "call 0770 123456"), dialogue("Yes?", "call <PHONE>"))


def test_a_shared_greeting_does_not_make_it_the_same():
    other = dialogue("How can I help?", "I lost my locker key")
    assert not merge(STORED, other)
    assert other_ids(other)[0] == other_ids([*other, Turn("1", 2, "system", "Oh")])[0] != "1"
    assert all(list(source_ids(name))[-1] == "1" for name in other_ids(other))


def test_turns_without_times_join_where_they_overlap():
    whole = dialogue(
        "Hello", "my lamp is broken", "Which lamp?", "the tall red one", "Thanks", "ok"
    )
    later = [Turn("1", n, turn.speaker, turn.text) for n, turn in enumerate(whole[2:])]
    merged = merge(whole[:4], later)
    assert merged.places == [(0, None), (1, None), (2, 0), (3, 1), (None, 2), (None, 3)]
    assert merge(later, whole[:4]).numbers == merged.numbers == list(range(6))


@pytest.mark.parametrize(
    "text", ["/affirm", '/inform{"city": "Porto"}', '/inform {"city":"x"}', " "]
)
def test_payloads_are_no_material(text):
    assert not is_material(text)


@pytest.mark.parametrize("text", ["yes", "4", "/ or maybe not", "1/2", "/etc/hosts"])
def test_typed_text_is_material(text):
    assert is_material(text)
