import pytest
from slotsmith import SlotsmithError
from slotsmith.corpus.records import Utterance
from slotsmith.taggers.encoder import encoder_for
from slotsmith.taggers.parsers.frames import Evoked, Role, parse_frames
from slotsmith.taggers.parsers.sesame import read_sesame


def parse(*texts):
    finder = encoder_for("en")
    return parse_frames(finder, finder.encode([*map(Utterance, texts)]))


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


@pytest.mark.parametrize(
    ("content", "message"),
    [("1\tword\n", "line 1: 2 tab-separated columns"), ("", "none of its frames")],
)
def test_another_file_is_refused(tmp_path, content, message):
    (tmp_path / "frames").write_text(content)
    with pytest.raises(SlotsmithError, match=message):
        read_sesame(tmp_path / "frames", ["word"])
