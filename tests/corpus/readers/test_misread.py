"""Files in other tools' shapes that were once misread, against the results in expected.json."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "fixtures" / "inputs" / "misread"
EXPECTED = json.loads((FOLDER / "expected.json").read_bytes())


@pytest.mark.parametrize("name", EXPECTED)
def test_it_is_read_as_expected(read, name):
    expected = EXPECTED[name]
    flag, *speakers = expected.get("options", ["--user-speaker"])
    turns = read(FOLDER / name, **{f"{flag[2:].replace('-', '_')}s": speakers})
    for count in ("dialogues", "user_turns", "system_turns"):
        assert getattr(turns.report, count) == expected[count]
    assert set(expected["must_contain_text"]) <= set(turns.texts)
    assert not any(
        part in text for part in expected["must_not_contain_text"] for text in turns.texts
    )
    assert turns.texts[0] == expected.get("first_text", turns.texts[0])
    intents = {turn.text: turn.intent for turn in turns}
    spans = {turn.text: [list(span[:3]) for span in turn.spans or ()] for turn in turns}
    assert expected.get("intents", {}).items() <= intents.items()
    assert all(spans[text] == own for text, own in expected.get("spans", {}).items())
