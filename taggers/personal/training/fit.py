"""Training one of the two detectors."""

import gzip
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
import torch
from numpy.typing import NDArray

from ....corpus.progress import Progress
from ..features import (
    ENGLISH_WIDTH,
    KNOWN_NAMES,
    MULTILINGUAL_WIDTH,
    ORDINARY_WORDS,
    TAGS,
    WordTable,
    batches,
    graph_name,
    read,
)
from .grammar import FOLDER
from .lists import known_names
from .network import Network, export
from .samples import Sample, Sampler, Sources

_IGNORED = -100
_BATCH_WORDS = 640
_ROUND_TURNS = 20_000
_LISTED_SHARE = 0.75
_ENGLISH_SHARE = 0.4
"""Of the multilingual detector's turns. English has by far the most wordings."""


def train(
    data: Path, folder: Path, english: bool, turns: int, epochs: int, progress: Progress
) -> None:
    """Draw `turns` turns, and learn from each of them `epochs` times."""
    random = Random(0)
    torch.manual_seed(0)
    sources = Sources(data)
    samples = draw(sources, english, random)
    rounds: Iterator[tuple[WordTable, NDArray]] | list[tuple[WordTable, NDArray]] = (
        _prepared(list(islice(samples, min(_ROUND_TURNS, turns - done))), english, random)
        for done in range(0, turns, _ROUND_TURNS)
    )
    if epochs > 1:
        rounds = list(rounds)
    network = Network(ENGLISH_WIDTH if english else MULTILINGUAL_WIDTH)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    done = 0
    for reading, tags in (each for _ in range(epochs) for each in rounds):
        chosen = list(batches(reading, _BATCH_WORDS, random))
        for windows in random.sample(chosen, len(chosen)):
            share = done / (turns * epochs)
            optimiser.param_groups[0]["lr"] = 4e-3 * max(0.01, min(50 * share, 1 - share))
            inputs, places = reading.inputs(windows)
            scores = network(*map(torch.from_numpy, inputs)).flatten(0, 1)
            wanted = torch.from_numpy(tags[places].ravel())
            optimiser.zero_grad()
            loss = torch.nn.functional.nll_loss(scores, wanted, reduction="sum")
            (loss / _BATCH_WORDS).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
            optimiser.step()
            done += len(windows)
        progress("Training", done, turns * epochs)
    folder.mkdir(parents=True, exist_ok=True)
    export(network, reading.inputs(chosen[0][:1])[0], folder / graph_name(english))
    if english:
        for name, words in {ORDINARY_WORDS: sources.ordinary, KNOWN_NAMES: known_names()}.items():
            (folder / name).write_bytes(gzip.compress("\n".join(sorted(words)).encode(), mtime=0))


def draw(sources: Sources, english: bool, random: Random) -> Iterator[Sample]:
    locales = [path.stem for path in sorted(FOLDER.glob("*_*.txt"))]
    share = _ENGLISH_SHARE
    if english:
        # A short turn in another language can pass for English, and its words are not all names.
        locales, share = [one for one in locales if one[:2] in "de es fr it pl pt"], 0.96
    own, *others = (Sampler(sources, locale, random).draw() for locale in ["en", *locales])
    while True:
        yield next(own if random.random() < share else random.choice(others))


def _prepared(
    samples: Sequence[Sample], english: bool, random: Random
) -> tuple[WordTable, NDArray]:
    """With each word's tag, and a last one for padding."""
    # Many a real name is on no list.
    names = {name for name in sorted(known_names()) if random.random() < _LISTED_SHARE}
    reading = read([sample.exchange() for sample in samples], english, names)
    tags = np.full(len(reading.starts) + 1, _IGNORED)
    for sample, own in zip(samples, reading.own, strict=True):
        ends = np.cumsum([len(text) for text, _ in sample.tagged])
        numbers = np.array([TAGS.index(tag) if tag else _IGNORED for _, tag in sample.tagged])
        tags[own[0] : own[1]] = numbers[np.searchsorted(ends, reading.starts[slice(*own)], "right")]
    return reading, tags
