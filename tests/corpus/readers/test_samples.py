"""Each sample gives the result in its folder's README, however it is handed over."""

import gzip
import io
import json
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from slotsmith.corpus.errors import SlotsmithError
from slotsmith.corpus.identity import is_material
from slotsmith.corpus.readers import ReadOptions, read_dialogues, read_turns
from slotsmith.corpus.records import Span
from slotsmith.corpus.writers import format_turn

INPUTS = Path(__file__).parents[2] / "fixtures" / "inputs"
COUNTS = {
    cells[1].strip(" `"): tuple(map(int, cells[3:6]))
    for line in (INPUTS / "README.md").read_text("utf-8").splitlines()
    if line.startswith("| `") and (cells := line.split("|"))
}
READABLE = [name for name, counts in COUNTS.items() if any(counts)]


def test_the_readme_covers_every_sample():
    assert {*COUNTS, "README.md", ".gitattributes", "misread"} == {
        path.name for path in INPUTS.iterdir()
    }


@pytest.mark.parametrize("name", READABLE)
class TestEveryReader:
    def test_counts(self, read, name):
        turns = read(INPUTS / name, skip_bad=True)
        speakers = [turn.speaker for turn in turns]
        ids = {turn.dialogue_id for turn in turns}
        assert (len(ids), speakers.count("user"), speakers.count("system")) == COUNTS[name]
        report = turns.report
        assert (report.dialogues, report.user_turns, report.system_turns) == COUNTS[name]

    def test_dialogues_are_whole_and_in_order(self, name):
        dialogues = list(read_dialogues(INPUTS / name, ReadOptions(skip_bad=True)))
        assert len(dialogues) == COUNTS[name][0]
        for turns in dialogues:
            assert all(
                a.dialogue_id == b.dialogue_id and a.turn < b.turn for a, b in pairwise(turns)
            )

    @pytest.mark.parametrize(
        "resave",
        [gzip.compress, lambda data: data.decode("utf-8-sig").encode("utf-16"), bytes],
        ids=["gzip", "utf-16", "unchanged"],
    )
    def test_is_recognised_without_its_name(self, read, name, resave):
        stream = io.BytesIO(resave((INPUTS / name).read_bytes()))
        assert read(stream, skip_bad=True) == read(INPUTS / name, skip_bad=True)

    def test_labels_can_be_ignored(self, read, name):
        turns = read(INPUTS / name, skip_bad=True, labels=False)
        assert {(turn.intent, turn.spans, turn.acts, turn.state) for turn in turns} == {(None,) * 4}

    @settings(max_examples=25, derandomize=True, deadline=None, database=None)
    @given(data=st.data())
    def test_damage_is_read_or_refused_and_never_crashes(self, name, data):
        content = (INPUTS / name).read_bytes()
        if name.endswith((".json", ".ndjson")):
            lines = content.splitlines()[:1] if name.endswith("ndjson") else [content]
            content = json.dumps(_mutated(json.loads(lines[0]), data)).encode()
        else:
            at = data.draw(st.integers(0, len(content)))
            content = content[:at] + data.draw(st.binary(max_size=3)) + content[at + 3 :]
        with suppress(SlotsmithError):
            for turn in read_turns(io.BytesIO(content), ReadOptions(skip_bad=True)):
                assert json.loads(format_turn(turn))["text"].strip()
                assert all(
                    0 <= span.start < span.end <= len(turn.text) for span in turn.spans or ()
                )


def _mutated(value, data):
    if value and isinstance(value, list | dict) and data.draw(st.integers(0, 9)):
        key = data.draw(
            st.sampled_from(list(value if isinstance(value, dict) else range(len(value))))
        )
        value[key] = _mutated(value[key], data)
        return value
    return data.draw(st.sampled_from([None, -1, 1e99, True, "", "\ud83d", [], [1], {}, {"a": []}]))


def test_twitter_threads_follow_links_and_times(read):
    turns = read(INPUTS / "twitter_support.csv")
    first = [turn.text for turn in turns if turn.dialogue_id == "15"]
    endings = ["😤\ncan I get another?", "1/2", "2/2", "one & it is two weeks old", "out today."]
    assert all(map(str.endswith, first, endings))
    assert {turn.dialogue_id for turn in turns} == {"15", "21", "31"}


def test_zendesk_keeps_private_comments_out(read):
    turns = read(INPUTS / "zendesk_tickets.ndjson")
    assert "batch 7" not in " ".join(turns.texts)
    assert "system: Passing this to the warehouse." in turns.said
    assert turns.left_out == {"private note": 1}


def test_intercom_bodies_become_text(read):
    turns = read(INPUTS / "intercom_conversations.json")
    assert turns.texts[0] == "I was billed twice for March & April"
    assert "Great\nWhen will it show?" in turns.texts
    assert turns.left_out == {"private note": 1, "event": 2}


def test_a_trackers_labels_are_guesses(read):
    turns = read(INPUTS / "rasa_tracker.json")
    assert turns[0].spans == (Span(23, 29, "day", source="model"),)
    assert (turns[0].intent, turns[0].intent_source) == ("book_repair", "model")
    assert [text for text in turns.texts if not is_material(text)] == ["/affirm"]
    assert turns.left_out["trigger that nobody typed"] == 1


def test_openai_prompts_and_calls_are_no_turns(read):
    turns = read(INPUTS / "openai_messages.jsonl")
    assert "user: Do you deliver\u2028on Sundays?" in turns.said
    assert (turns.left_out["prompt"], turns.left_out["function call or result"]) == (2, 2)


def test_an_empty_dialogue_is_named(read):
    notes = read(INPUTS / "sharegpt.json").report.left_out.notes
    assert [note.detail for note in notes if note.reason == "empty dialogue"] == ["sg-3"]


def test_connect_roles_come_from_the_participants(read):
    assert "user: [PII] [PII], the ground floor." in read(INPUTS / "contact_lens_call.json").said


def test_a_transcripts_turn_may_have_several_lines(read):
    texts = read(INPUTS / "speaker_transcript.txt").texts
    assert texts[0] == "My boiler shows a fault\nError: F28\nand it will not restart."


def test_a_spreadsheets_cells_stay_text(read):
    turns = read(INPUTS / "spreadsheet_export.csv")
    texts = [turn.text for turn in turns if turn.dialogue_id == "007"]
    assert {"N/A", "None", "00420", "Then your postcode,\r\nplease."} < set(texts)
    assert texts[-1] == "thanks, bye"


def test_offsets_are_code_points(read):
    found = [
        f"{turn.dialogue_id}/{turn.turn} | {slot} | {start} | {end} | {turn.text[start:end]} |"
        for turn in read(INPUTS / "sgd_offsets.json")
        for start, end, slot, *_ in turn.spans or ()
    ]
    assert len(found) == 9
    assert all(row in (INPUTS / "README.md").read_text("utf-8") for row in found)


def test_spans_that_do_not_fit_are_named_and_not_stored(read):
    turns = read(INPUTS / "sgd_bad_spans.json")
    assert [turn.spans for turn in turns[::2]] == [
        None,
        None,
        (Span(3, 8, "city", None, "imported"),),
    ]
    assert "bad-1, turn 0: city 6–11 covers 'eeds ', not 'Leeds'" in turns.warnings
    assert "bad-1, turn 2: day has start 3, end 40 in a text of length 9" in turns.warnings


def test_a_later_export_has_the_same_keys(read):
    first, second = (
        {(turn.dialogue_id, turn.turn): turn.text for turn in read(INPUTS / f"reimport_{name}.csv")}
        for name in ("first", "second")
    )
    assert [key for key in first if first[key] != second[key]] == [("r1", 1)]


def test_a_broken_line_is_refused_or_skipped_by_its_place(read):
    with pytest.raises(
        SlotsmithError, match=r"broken_line.jsonl, line 2: invalid JSON.*--skip-bad"
    ):
        read(INPUTS / "broken_line.jsonl")
    (note,) = read(INPUTS / "broken_line.jsonl", skip_bad=True).report.left_out.notes
    assert note.place.endswith("line 2")


def test_a_table_without_text_is_refused(read):
    columns = "'Id', 'Status', 'Priority', 'Group', 'Created at'"
    with pytest.raises(SlotsmithError, match=f"no text column.*{columns}.*--column text=NAME"):
        read(INPUTS / "no_text_column.csv")
