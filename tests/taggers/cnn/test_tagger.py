import json
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from slotsmith.corpus.errors import SlotsmithError
from slotsmith.corpus.records import Labelling, Span, Utterance
from slotsmith.pipeline.labelling.labeller import Labeller
from slotsmith.taggers.cnn import Tagger, TaggerSettings, train_tagger, vectors
from slotsmith.taggers.examples import Example

QUICK = TaggerSettings(effort=0.5)


@pytest.fixture(scope="module")
def tagger(travel_model):
    return Tagger.load(travel_model)


def mentions(tagger, text, context=""):
    (found,) = tagger.label([Utterance(text, context)])
    return [(text[span.start : span.end], span.slot) for span in found.spans]


def test_roles_are_found_for_values_that_it_never_saw(tagger):
    text = "i need to go to Madrid from new york"
    assert mentions(tagger, text) == [("Madrid", "to"), ("new york", "from")]
    assert tagger.label([Utterance(text)])[0].intent == "fly"


def test_the_question_before_decides_what_a_number_is(tagger):
    assert mentions(tagger, "4", "Nights? " * 500 + " " * 80 + "How many people?") == [
        ("4", "people")
    ]
    assert mentions(tagger, "4", "For how many nights?") == [("4", "nights")]


def test_a_script_without_spaces(tagger):
    assert mentions(tagger, "我想去上海出差") == [("上海", "城市")]


def test_a_long_turn_is_labelled_to_its_end(tagger):
    text = "a flight from oslo to lima please " * 600 + "a flight from cairo to boston please"
    found = mentions(tagger, text)
    assert len(found) == 1202
    assert found[-1] == ("boston", "to")


def test_turns_without_words(tagger):
    assert tagger.label([Utterance(""), Utterance(" \n", "Hello?")]) == [Labelling(())] * 2
    assert tagger.label([]) == []


WORDS = st.sampled_from(["to", "from", "new", "york", "4", "北京", "😀", "e\u0301", "\ud83d", ","])
TEXTS = st.lists(WORDS | st.text(max_size=6), max_size=12).map(" ".join)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.builds(Utterance, TEXTS, TEXTS), max_size=8))
def test_labels_are_sound_and_independent_of_the_batch(tagger, utterances):
    together = tagger.label(utterances)
    assert together == [tagger.label([utterance])[0] for utterance in utterances]
    for (text, _), found in zip(utterances, together, strict=True):
        assert all(
            0 <= s.start < s.end <= len(text) and 0 <= s.confidence <= 1 for s in found.spans
        )
        assert all(first.end <= second.start for first, second in pairwise(found.spans))


def test_threads_and_a_full_cache_change_nothing(tagger, travel_model, monkeypatch):
    batches = [[Utterance(f"to x{a}y{b} from rome") for b in range(300)] for a in range(20)]
    expected = tagger.label([utterance for batch in batches for utterance in batch])
    monkeypatch.setattr(vectors, "MOST_CACHED", 500)
    with ThreadPoolExecutor(4) as threads:
        found = threads.map(Tagger.load(travel_model).label, batches)
        assert [labelling for batch in found for labelling in batch] == expected


def test_training_is_repeatable(travel_examples):
    first, again, other = (
        train_tagger(travel_examples[:20], TaggerSettings(seed, effort=0.1)) for seed in (1, 1, 2)
    )
    assert first.fingerprint() == again.fingerprint() != other.fingerprint()


def test_training_without_bfloat16(travel_examples, monkeypatch):
    monkeypatch.setattr("torch.cpu.get_capabilities", dict)
    tagger = train_tagger(travel_examples, QUICK)
    assert mentions(tagger, "i need to go to oslo from lima") == [("oslo", "to"), ("lima", "from")]


def test_it_beats_a_careless_teacher(travel_examples):
    rng = random.Random(0)
    noisy = [
        example._replace(spans=tuple(span for span in example.spans if rng.random() > 0.2))
        for example in travel_examples
    ]
    found = train_tagger(noisy).label([example.utterance for example in travel_examples])

    def right(turns):
        pairs = zip(turns, travel_examples, strict=True)
        return sum([Span(*s[:3]) for s in a.spans] == list(b.spans) for a, b in pairs) / len(noisy)

    assert right(found) > right(noisy) + 0.1


def test_unknown_stretches_and_unknown_spans_teach_nothing():
    said = Utterance("go to paris")
    examples = [Example(said, (Span(6, 11, "city"),)), Example(Utterance("go home now"), ())]
    examples += [Example(said, (), unknown=((6, 11),)), Example(said, None, {"go": 1})] * 5
    assert mentions(train_tagger(examples, QUICK), said.text) == [("paris", "city")]


def test_soft_targets_and_weights_become_confidences():
    said = Utterance("go to paris")
    spans = (Span(6, 11, "city", 0.7),)
    examples = [
        Example(said, spans, {"a": 0.5, "b": 0.5}),
        Example(said, spans, {"a": 1}, weight=2),
    ]
    (found,) = train_tagger([*examples, Example(Utterance("hi there"), (), {"c": 1})]).label([said])
    assert (found.intent, found.intent_confidence) == ("a", pytest.approx(5 / 6, abs=0.1))
    assert found.spans[0].confidence == pytest.approx(0.7, abs=0.15)


def test_it_needs_neither_slots_nor_intents(travel_examples):
    three = [travel_examples[index] for index in (0, 3, 5)]
    said = [example.utterance for example in three]
    no_slots = train_tagger([each._replace(spans=None) for each in three], QUICK).label(said)
    assert [found[:2] for found in no_slots] == [((), "fly"), ((), "inform"), ((), "thank")]
    no_intents = train_tagger([each._replace(intent=None) for each in three], QUICK).label(said)
    assert [(len(found.spans), found.intent) for found in no_intents] == [
        (2, None),
        (1, None),
        (0, None),
    ]


@pytest.mark.parametrize(
    "examples", [[], [Example(Utterance("hi"), None)], [Example(Utterance(" "), ())]]
)
def test_nothing_to_learn_is_refused(examples):
    with pytest.raises(SlotsmithError, match="no labelled turn"):
        train_tagger(examples)


def test_the_folder_holds_no_text(tmp_path):
    example = Example(
        Utterance("i am zbigniewski 48601234567", "Hi quenneville"), (Span(5, 16, "n"),)
    )
    train_tagger([example], TaggerSettings(effort=0.1)).save(tmp_path)
    content = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert not any(word in content for word in (b"zbigniewski", b"48601234567", b"quenneville"))


def test_labelling_needs_no_torch(travel_model):
    code = f"""
import sys
from slotsmith.workbench.model import load_model
assert load_model({str(travel_model)!r}).label(["thanks, bye"])[0].intent == "thank"
assert not {{"torch", "spacy", "pandas", "sqlalchemy", "huggingface_hub"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-P", "-c", code], check=True)


def test_a_model_of_format_1_still_labels_as_it_did():
    folder = Path(__file__).parents[2] / "fixtures" / "model-format-1"
    labeller = Labeller.load(folder)
    for text, context, intent, spans in json.loads((folder / "expected.json").read_bytes()):
        (found,) = labeller.label([Utterance(text, context)])
        assert [found.intent, found.intent_confidence] == pytest.approx(intent, abs=0.002)
        assert [part for span in found.spans for part in span] == pytest.approx(spans, abs=0.002)


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("tagger.onnx", "cut short", "no whole model"),
        ("words.safetensors", "", "no whole model"),
        ("labeller.json", "[]", "no whole model"),
        ("tagger.json", '{"format_version": 99}', "Upgrade"),
        ("labeller.json", '{"format_version": 99}', "Upgrade"),
    ],
)
def test_a_damaged_or_newer_folder_is_refused(travel_model, tmp_path, file, content, message):
    folder = shutil.copytree(travel_model, tmp_path / "model")
    (folder / file).write_text(content)
    with pytest.raises(SlotsmithError, match=message):
        Labeller.load(folder)
