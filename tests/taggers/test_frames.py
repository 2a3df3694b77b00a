from pathlib import Path

import pytest
from slotsmith import SlotsmithError
from slotsmith.taggers.parsers.frames import Evoked, Role, parse_frames
from slotsmith.taggers.parsers.sesame import read_sesame


def parse(*texts):
    return parse_frames(texts)


def test_targets_frames_and_roles():
    text = "😀 My sister bought a cheap bicycle from her neighbour"
    empty, frames = parse("", text)
    by_word = {text[one.start : one.end]: one for one in frames}
    assert empty == []
    assert (by_word["bought"].frame, by_word["cheap"].frame) == ("Commerce_buy", "Expensiveness")
    roles = {role.name: text[role.start : role.end] for role in by_word["bought"].roles}
    assert roles == {
        "Buyer": "My sister",
        "Goods": "a cheap bicycle",
        "Seller": "from her neighbour",
    }


def test_a_long_text_is_parsed_to_its_end():
    text = "We talked about the weather. " * 120 + "Then I bought a ticket."
    assert text.index("bought") in {one.start for one in parse(text)[0]}


def block(*rows):
    return "".join(
        f"{number}\t{form}\t_\t{form}\t_\tNN\t0\t_\t_\t_\t_\t_\t{unit}\t{frame}\t{role}\n"
        for number, (form, unit, frame, role) in enumerate(rows, 1)
    )


def test_open_sesames_output_is_matched_to_turns_by_its_words(tmp_path):
    path = tmp_path / "predicted-args.conll"
    rows = [("ca", "_", "_", "O"), ("n't", "_", "_", "O"), ("buy", "buy.v", "Commerce_buy", "O")]
    rows += [("UNK", "_", "_", "B-Goods"), ("tea", "_", "_", "I-Goods"), (".", "_", "_", "O")]
    path.write_text(block(*rows) + "\n" + block(("hello", "hello.intj", "Greeting", "O")) + "\n")
    assert read_sesame(path, ["Thanks", "Can't buy  Lapsang tea."]) == [
        [],
        [Evoked("Commerce_buy", 6, 9, (Role("Goods", 11, 22),))],
    ]


def test_turns_that_differ_only_in_unknown_words_are_told_apart_by_their_numbers(tmp_path):
    folder = Path(__file__).parents[1] / "fixtures" / "inputs" / "misread" / "frames"
    texts, notes = (folder / "turns.txt").read_text().splitlines(), []
    content = (folder / "predicted-args.conll").read_text().replace("Activity_stop", "First", 1)
    (tmp_path / "out.conll").write_text(content + block(("hello", "hello.intj", "Greeting", "O")))
    found = read_sesame(tmp_path / "out.conll", [*texts, "please cancel order 5 now"], notes.append)
    assert [[one.frame for one in own] for own in found] == [
        ["First"],
        ["Activity_stop"],
        ["Desiring"],
        [],
    ]
    assert found[1][0].roles == (Role("Activity", 14, 27),)
    assert "1 matched no user turn" in notes[0] and "1 got no frames" in notes[0]


def test_any_number_of_words_may_be_unknown(tmp_path):
    rows = [("buy", "buy.v", "Commerce_buy", "O"), ("UNK", "_", "_", "S-Goods")]
    rows += [*[("UNK", "_", "_", "O")] * 30, ("UNK", "_", "_", "S-Place")]
    (tmp_path / "out.conll").write_text(block(*rows))
    text = "Buy X-200 📦 " + "zq " * 29 + "Łódź"
    ((evoked,),) = read_sesame(tmp_path / "out.conll", [text])
    assert [text[role.start : role.end] for role in evoked.roles] == ["X-200", "Łódź"]


@pytest.mark.parametrize(
    ("content", "message"),
    [("1\tword\n", "line 1: 2 tab-separated columns"), ("", "none of its frames")],
)
def test_another_file_is_refused(tmp_path, content, message):
    (tmp_path / "frames").write_text(content)
    with pytest.raises(SlotsmithError, match=message):
        read_sesame(tmp_path / "frames", ["word"])
