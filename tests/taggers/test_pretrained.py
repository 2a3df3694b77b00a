"""What is asked of the libraries that fetch and run the pretrained models."""

import asyncio
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import huggingface_hub.constants
import pytest
from slotsmith import SlotsmithError
from slotsmith.corpus.progress import silent
from slotsmith.corpus.records import Utterance
from slotsmith.taggers import devices, pretrained, spacy_pipeline
from slotsmith.taggers.encoder import encoder_for


def test_encoding_needs_no_slow_import_and_leaves_no_telemetry(tmp_path):
    encoder_for("en").meaning(["fetched"], silent)
    script = (
        "import sys; from slotsmith.taggers.encoder import encoder_for;"
        "en = encoder_for('en'); en.meaning(['hello']); en.encode([]);"
        "print('torch' in sys.modules or 'onnx' in sys.modules)"
    )
    plain = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    # ONNX Runtime keeps its device id and its unsent events in the user's cache.
    own = {"XDG_CACHE_HOME": str(tmp_path), "HF_HUB_CACHE": huggingface_hub.constants.HF_HUB_CACHE}
    own |= {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1,1"}
    said = subprocess.check_output([sys.executable, "-P", "-c", script], env=plain | own, text=True)
    assert said.strip() == "False" or devices.gpu()
    assert not list(tmp_path.iterdir())


def test_offline_the_message_names_all_that_english_needs(tmp_path, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(spacy_pipeline, "pipeline_at_hand", lambda: None)
    commands = r"(hf download [^&]+ --revision \w{40} && ){2,}python -m spacy download"
    steps = []
    with pytest.raises(SlotsmithError, match=commands):
        pretrained.download(pretrained.ENGLISH, lambda step, *_: steps.append(step))
    assert steps == ["Downloading all-MiniLM-L6-v2, once"]


@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.parametrize("texts", [[], [""], ["\0\u200b", "half \ud83d", "<s>a</s>", "x" * 3000]])
def test_any_text_is_encoded(language, texts):
    finder = encoder_for(language)
    meaning = finder.meaning
    for words, states, turns in (
        finder.encode([*map(Utterance, texts, texts)]),
        meaning(texts, silent),
    ):
        assert (len(states), len(turns)) == (len(words.strings), len(texts))
        assert abs(states).sum() + abs(turns).sum() < float("inf")


def test_spacys_pipeline_is_fetched_from_inside_a_notebooks_event_loop(tmp_path, monkeypatch):
    async def download(target):
        (target / "site" / "pipeline").mkdir(parents=True)
        (target / "site" / "pipeline" / "config.cfg").write_text("[broken")

    async def cell():
        spacy_pipeline._fetch(tmp_path / "pipeline")

    monkeypatch.setattr(spacy_pipeline, "_download", download)
    with ThreadPoolExecutor(1) as kernel:  # Playwright may have a loop running in this thread.
        kernel.submit(asyncio.run, cell()).result()
    monkeypatch.setenv(spacy_pipeline.FOLDER_VARIABLE, str(tmp_path / "pipeline"))
    with pytest.raises(SlotsmithError, match=r"spaCy cannot load .*pipeline"):
        spacy_pipeline.english_pipeline()
