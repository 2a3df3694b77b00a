"""The training commands, from a miniature FrameNet and corpus to weights that load."""

import gzip
import json
import re
from dataclasses import replace

import pytest
from slotsmith.corpus.records import Utterance
from slotsmith.taggers.encoder import Encoder
from slotsmith.taggers.encoder.families import MULTILINGUAL
from slotsmith.taggers.nlu.meta import MetaSettings
from slotsmith.taggers.parsers.frames import Target, find_roles
from slotsmith.taggers.training import batches, bundle, phrases
from slotsmith.taggers.training.fit import Recipe, fit
from slotsmith.taggers.training.multilingual import bundle as multilingual_bundle
from slotsmith.taggers.training.multilingual import episodes, prior
from slotsmith.taggers.training.multilingual.fit import RECIPE
from slotsmith.taggers.training.multilingual.fit import fit as fit_multilingual

XMLNS = 'xmlns="http://framenet.icsi.berkeley.edu"'


def sentence(text):
    return f"""<sentence><text>{text}</text>
    <annotationSet frameName="Giving" luName="give.v" status="MANUAL">
    <layer rank="1" name="Target"><label name="Target" start="3" end="6"/></layer>
    <layer rank="1" name="FE"><label name="Donor" start="0" end="1"/>
    <label name="Theme" itype="INI"/></layer>
    </annotationSet></sentence>"""


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    root = tmp_path_factory.mktemp("training")
    roles = '<FE name="Donor" coreType="Core"/><FE name="Theme"/><lexUnit name="give.v"/>'
    files = {
        "frame/Giving.xml": f'<frame {XMLNS} name="Giving">{roles}</frame>',
        "fulltext/a.xml": f"<text {XMLNS}>{sentence('We gave it')}</text>",
        "fulltext/b.xml": f"<text {XMLNS}>{sentence('He gave up')}</text>",
        "lu/lu1.xml": f"<unit {XMLNS}>{sentence('He gave up')}{sentence('It gave way')}</unit>",
        "split.txt": "# held out\ntest b.xml\n",
    }
    for name, content in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(content)
    turn = {"dialogue_id": "d", "speaker": "user", "text": "wake me at six", "intent": "setAlarm"}
    turn |= {"spans": [{"start": 8, "end": 14, "slot": "time"}], "acts": None}
    asked = {"dialogue_id": "d", "speaker": "system", "text": "What now?", "spans": [], "acts": []}
    lines = "\n".join(map(json.dumps, [turn, asked, turn]))
    for corpus in phrases.CORPORA:
        (root / corpus).mkdir()
        (root / corpus / "train.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    bundle.prepare(root, root / "split.txt", root, root / "bundle")
    return root / "bundle"


def test_test_documents_are_kept_out_even_where_the_dictionary_repeats_them(prepared):
    found = bundle.read(prepared)
    assert [one.text for one in found.documents + found.exemplars] == ["We gave it", "It gave way"]
    assert ["six", "time"] in found.material.phrases["sgd"][0].parts


def test_every_placeholder_of_the_written_domains_has_values(prepared):
    material = bundle.read(prepared).material
    assert len(material.questions) >= 96
    for phrase in material.phrases[phrases.WRITTEN]:
        for text, slot in phrase.parts:
            assert material.values[phrase.domain][slot] if slot else "{" not in text


def test_training_writes_weights_that_the_parser_runs(prepared, tmp_path, monkeypatch):
    for name in ("PHRASES", "DOCUMENT_SENTENCES", "EXEMPLARS"):
        monkeypatch.setattr(batches, name, 8 if name == "PHRASES" else 1)
    fit(prepared, tmp_path, Recipe(steps=8, frames=True, dialogue_share=0.3, workers=0))
    encoder = Encoder("en", tmp_path)
    encoding = encoder.encode([Utterance("We gave it")])
    assert find_roles(encoder, encoding, [Target(0, 1, 2, "Giving")]) == [(("Donor", 0, 2),)]


def test_multilingual_training_writes_an_encoder_and_its_prior(prepared, tmp_path, monkeypatch):
    monkeypatch.setattr(multilingual_bundle, "_COMMON_FROM", 1000)
    monkeypatch.setattr(episodes, "TASK_SHARES", {phrases.WRITTEN: 1})
    monkeypatch.setattr(episodes, "SHARES", {phrases.WRITTEN: 1})
    monkeypatch.setattr(episodes, "TASKS", 1)
    monkeypatch.setattr(episodes, "LOOSE_PHRASES", 1)
    monkeypatch.setattr(prior, "EPISODES", 6)
    monkeypatch.setattr(prior, "SETTINGS", MetaSettings(steps=1))
    whole = multilingual_bundle.pretrained_weights(MULTILINGUAL)
    one_layer = {name: one for name, one in whole.items() if not re.match(r"layers\.[1-9]", name)}
    monkeypatch.setattr(multilingual_bundle, "pretrained_weights", lambda _: one_layer)
    folder, output = tmp_path / "bundle", tmp_path / "weights"
    multilingual_bundle.prepare(prepared.parent, folder)
    fit_multilingual(folder, output, replace(RECIPE, steps=2, workers=0))
    prior.meta_train_shipped(folder, output)
    assert {file.name for file in output.iterdir()} == {
        file.name for file in MULTILINGUAL.folder.iterdir()
    }
    encoder = Encoder("es", output)
    assert (
        encoder.body.stored["segments.weight"].tolist()
        != whole["segments.weight"].astype("f2").tolist()
    )
    assert encoder.head("value", encoder.encode([Utterance("a las seis")]).states).shape == (3, 3)
