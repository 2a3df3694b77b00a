"""What multilingual training reads, packed small enough to travel to a machine with a GPU."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...encoder.families import MULTILINGUAL
from ...encoder.sentence_pieces import BARE_SPACE
from ...encoder.weights import pretrained_weights, quantise
from ...pretrained import piece_embeddings, tokenizer
from .. import bundle as bundles
from ..phrases import WRITTEN, PhraseSet, add_domain, collect
from ..pools import shared_pools
from .switching import Dictionary, dictionary_of

LANGUAGES = sorted((Path(__file__).parent / "languages").glob("*.txt"))
"""Model-written domain files, each named for its Faker locale."""
_EMBEDDING_LEVELS = 31
_COMMON_FROM = 3


def prepare(data: Path, folder: Path) -> None:
    # The prior must learn that corpora differ in what they mark, so none is tidied.
    material = collect(data, bare=False)
    counts = Counter(
        word for text in _texts(material) for word in re.findall("[a-z]+", text.lower())
    )
    common = [word for word, count in counts.items() if count >= _COMMON_FROM]
    dictionary = dictionary_of(
        common, tokenizer(MULTILINGUAL.model), piece_embeddings(MULTILINGUAL.model)
    )
    pools = shared_pools()
    for path in LANGUAGES:
        add_domain(path, pools | _local_pools(path.stem), material)
    folder.mkdir(parents=True, exist_ok=True)
    bundles.write(bundles.Bundle({}, [], [], material), folder)
    (folder / "dictionary.json").write_text(json.dumps(dictionary, ensure_ascii=False), "utf-8")
    translations = {one for words in dictionary.values() for some in words.values() for one in some}
    unspaced = [f"1{word}" for word in translations if word[0] > "\u0dff"]
    texts = [*_texts(material), *translations, *unspaced, *map(chr, range(33, 127))]
    _write_base([*texts, *map(str.lower, texts)], folder)


def _write_base(texts: list[str], folder: Path) -> None:
    """The pretrained model, with only the pieces that some texts use."""
    whole = tokenizer(MULTILINGUAL.model)
    used = {
        piece for encoding in whole.encode_batch_fast(list(set(texts))) for piece in encoding.ids
    }
    kept = sorted(used | set(range(BARE_SPACE + 1)))
    description = json.loads(whole.to_str())
    description["model"]["vocab"] = [description["model"]["vocab"][piece] for piece in kept]
    description["added_tokens"] = []
    (folder / "tokenizer.json").write_text(json.dumps(description, ensure_ascii=False), "utf-8")
    vectors = piece_embeddings(MULTILINGUAL.model)[kept]
    scales = np.abs(vectors).max(1, keepdims=True) / _EMBEDDING_LEVELS
    embeddings = {"pieces": np.rint(vectors / scales).astype(np.int8), "pieces.scale": scales}
    layers = quantise(pretrained_weights(MULTILINGUAL), MULTILINGUAL.weight_bits)
    bundles.write_base(layers | embeddings, folder)


def read(folder: Path) -> tuple[bundles.Bundle, Dictionary]:
    return bundles.read(folder), json.loads((folder / "dictionary.json").read_bytes())


def split_written(material: PhraseSet) -> tuple[PhraseSet, PhraseSet]:
    """Everything in English, and what is written in other languages."""
    others = {path.stem for path in LANGUAGES}
    english, foreign = (
        PhraseSet(
            material.phrases
            | {
                WRITTEN: [
                    one for one in material.phrases[WRITTEN] if (one.domain in others) == abroad
                ]
            },
            {name: slots for name, slots in material.values.items() if (name in others) == abroad},
            material.questions,
        )
        for abroad in (False, True)
    )
    return english, foreign


def _texts(material: PhraseSet) -> Iterator[str]:
    for phrases in material.phrases.values():
        for phrase in phrases:
            yield from ("".join(text for text, _ in phrase.parts), phrase.context)
    for listed in (material.values, material.questions):
        for slots in listed.values():
            for slot, texts in slots.items():
                yield from (slot.replace("_", " "), *set(texts))


def _local_pools(locale: str) -> dict[str, list[str]]:
    from faker import Faker

    fake = Faker(locale)
    fake.seed_instance(0)
    makers = {
        "person": fake.name,
        "first_name": fake.first_name,
        "city": fake.city,
        "address": fake.street_address,
        "company": fake.company,
        "day": fake.day_of_week,
        "number": lambda: fake.random_int(1, 12),
    }
    return {pool: [str(make()).strip() for _ in range(120)] for pool, make in makers.items()}
