"""The shipped detector of personal data, on wordings that it did not learn from."""

import gzip
import json
from itertools import islice
from random import Random

import pytest
from slotsmith.corpus.progress import silent
from slotsmith.corpus.records import Turn
from slotsmith.pipeline.redaction import redactor_for
from slotsmith.taggers.personal import detector
from slotsmith.taggers.personal.features import TAGS


def turns_of(texts, name="a"):
    """The last is the user's."""
    speakers = ("user", "system")
    return [Turn(name, n, speakers[(len(texts) - n - 1) % 2], text) for n, text in enumerate(texts)]


def redacted(*texts):
    return [turn.text for turn in redactor_for().redact_turns(turns_of(texts))]


@pytest.mark.parametrize(
    ("before", "text", "shown"),
    [
        ("", "Thanks, Richard", "Thanks, <NAME>"),
        ("Who is the booking for?", "wiremu paraone", "<NAME>"),
        ("", "pls tell priyanka that i rang", "pls tell <NAME> that i rang"),
        ("", "we're now at 14 larch close, leeds ls6 2qt", "we're now at <ADDRESS>"),
        ("", "> 9 Rue Haute\n> Apt. 3\n> 1000 Brussels", "> <ADDRESS>"),
        ("Just your postcode, then", "EH8 9YL", "<POSTCODE>"),
        ("Which username did you pick?", "moonpie_77", "<USERNAME>"),
        ("I'd need the account ID", "KQ7TR2ZD9M", "<ACCOUNT>"),
        ("", "passport no X4481923, if that helps", "passport no <ID_NUMBER>, if that helps"),
        ("Your date of birth, please", "3rd of May 1984", "<BIRTH_DATE>"),
        ("", "the Sarah Green booking needs changing", "the <NAME> booking needs changing"),
        ("", "close the John Brown account", "close the <NAME> account"),
        ("", "has the peter hill policy lapsed", "has the <NAME> policy lapsed"),
        ("And the PIN?", "its 4821", "its <SECRET>"),
        ("", "the password Tr0ub4dor! is refused", "the password <SECRET> is refused"),
        ("What was your first pet called?", "Biscuit", "<SECRET>"),
    ],
)
def test_personal_data_is_masked_with_no_labels(before, text, shown):
    assert redacted(before, text)[1] == shown


@pytest.mark.parametrize(
    ("before", "text"),
    [
        ("", "PHL 734 1135am"),
        ("", "One of my order IDs is 6718494776"),
        ("", "she would like the Teddy Bear"),
        ("", "cancel my Amazon Prime subscription"),
        ("", "Will my PIN still work in May?"),
        ("When should it arrive?", "3rd of May 2027"),
        ("Which flavour?", "Biscuit"),
        ("What is your name?", "why do you ask"),
        ("", "Thanks, <NAME_2>. It went to <ADDRESS>."),
        ("", ""),
        ("\ud83d", "\0 \ud83d 📦"),
    ],
)
def test_the_rest_stays(before, text):
    assert redacted(before, text)[1] == text


def test_a_question_outlasts_an_aside():
    assert redacted("Your PIN?", "hang on", "Take your time", "4821")[-1] == "<SECRET>"


def test_a_name_is_found_at_any_place_in_a_long_turn():
    filler = "the parcel is late again. "
    texts = [f"{filler * n}My name is Hodan Warsame. {filler * (45 - n)}" for n in range(45)]
    shown = redactor_for().redact([turns_of([text]) for text in texts])
    assert [turn.text for (turn,) in shown] == [t.replace("Hodan Warsame", "<NAME>") for t in texts]


def test_a_dialogue_is_masked_alike_alone_and_among_others():
    random = Random(0)
    words = "hi I am Tevita from 12 Elm Road pin 4821 order late thanks ok ?".split()  # noqa: SIM905
    dialogues = [
        turns_of([" ".join(random.choices(words, k=random.randint(0, 30))) for _ in range(3)])
        for _ in range(30)
    ]
    finder = detector.LearntDetector("en")
    assert finder.find(dialogues) == [finder.find([turns])[0] for turns in dialogues]


def test_each_dialogue_is_read_in_its_own_language():
    dialogues = [
        ["Buenas tardes, mi nombre es Iratxe Goikoetxea y no me ha llegado la factura de este mes"],
        ["你好，我叫王小明，我的包裹还没到"],
        ["Goedemiddag, ik heet Marieke en mijn pakket is nog steeds niet aangekomen"],
        ["This is Eneko, and the bill never came"],
    ]
    shown = [[t.text for t in own] for own in redactor_for().redact(map(turns_of, dialogues))]
    assert shown == [
        ["Buenas tardes, mi nombre es <NAME> y no me ha llegado la factura de este mes"],
        ["你好，我叫<NAME>，我的包裹还没到"],
        ["Goedemiddag, ik heet <NAME> en mijn pakket is nog steeds niet aangekomen"],
        ["This is <NAME>, and the bill never came"],
    ]


def test_training_gives_a_detector_that_runs(tmp_path, monkeypatch):
    from slotsmith.taggers.personal.training import fit, samples
    from slotsmith.taggers.training.phrases import CORPORA

    for corpus in CORPORA:
        row = {"dialogue_id": "1", "text": "call bob", "intent": "call", "acts": None}
        row["spans"] = [{"start": 5, "end": 8, "slot": "person"}]
        rows = [row | {"speaker": "user"}, row | {"speaker": "system", "text": "ring bob"}]
        lines = "".join(json.dumps(one) + "\n" for one in rows)
        (tmp_path / corpus).mkdir()
        (tmp_path / corpus / "train.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    sources = samples.Sources(tmp_path)
    drawn = list(islice(fit.draw(sources, False, Random(0)), 4000))
    assert {tag for sample in drawn for _, tag in sample.tagged} == {None, *TAGS}

    monkeypatch.setattr(fit, "Sources", lambda _: sources)
    fit.train(tmp_path, tmp_path / "out", True, 100, 1, silent)
    network = detector.run_graph(tmp_path / "out" / "english.onnx")
    reading = detector.read(
        [one._replace(asked="", said="").exchange() for one in drawn[:20]], True, ()
    )
    assert detector._probabilities(reading, network).sum(1) == pytest.approx(1, abs=1e-3)
