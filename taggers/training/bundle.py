"""Everything that training reads, in one folder that can travel to a machine with a GPU."""

import json
import lzma
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..encoder.families import ENGLISH
from ..encoder.weights import Stored, dequantise, pretrained_weights
from ..pretrained import fetch, piece_embeddings
from .framenet import Annotation, Frame, Sentence, read_documents, read_exemplars, read_frames
from .phrases import Phrase, PhraseSet, collect


class Bundle(NamedTuple):
    frames: dict[str, Frame]
    documents: list[Sentence]
    exemplars: list[Sentence]
    material: PhraseSet


def prepare(framenet: Path, split_file: Path, data: Path, folder: Path) -> None:
    splits = read_documents(framenet, split_file)
    # The dictionary repeats full-text sentences, those of dev and test included.
    seen = {_letters(sentence.text) for sentences in splits.values() for sentence in sentences}
    exemplars = [found for found in read_exemplars(framenet) if _letters(found.text) not in seen]
    bundle = Bundle(read_frames(framenet), splits["train"], exemplars, collect(data))
    folder.mkdir(parents=True, exist_ok=True)
    write(bundle, folder)
    shutil.copyfile(fetch(ENGLISH.model, "tokenizer.json"), folder / "tokenizer.json")
    weights = pretrained_weights(ENGLISH) | {"pieces": piece_embeddings(ENGLISH.model)}
    write_base({name: weight.astype(np.float16) for name, weight in weights.items()}, folder)


def write_base(stored: Stored, folder: Path) -> None:
    """The pretrained encoder, with its word pieces' vectors under `pieces`."""
    np.savez_compressed(folder / "base.npz", allow_pickle=False, **stored)


def read_base(folder: Path) -> dict[str, Floats]:
    return dequantise(dict(np.load(folder / "base.npz")))


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.lower()))


def write(bundle: Bundle, folder: Path) -> None:
    encoded = json.dumps(bundle, separators=(",", ":")).encode()
    (folder / "bundle.json.xz").write_bytes(lzma.compress(encoded, preset=4))


def read(folder: Path) -> Bundle:
    packed = (folder / "bundle.json.xz").read_bytes()
    frames, documents, exemplars, (phrases, values, questions) = json.loads(lzma.decompress(packed))

    def sentences(rows: list) -> list[Sentence]:
        return [Sentence(text, [Annotation(*one) for one in found]) for text, found in rows]

    by_source = {source: [Phrase(*row) for row in rows] for source, rows in phrases.items()}
    return Bundle(
        {name: Frame(*fields) for name, fields in frames.items()},
        sentences(documents),
        sentences(exemplars),
        PhraseSet(by_source, values, questions),
    )
