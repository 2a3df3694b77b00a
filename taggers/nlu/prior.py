"""A prior: an encoder, and a joint model that is quick to adapt on top of it."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from ...corpus.atomic import staged
from ...corpus.progress import Progress, silent
from ...corpus.records import Utterance
from ..encoder import encoder_for
from ..encoder.body import Body
from ..encoder.families import MULTILINGUAL
from ..examples import Example
from ..targets import targets_of
from .files import as_arrays, as_tensors, packed, unpacked
from .meta import MetaParameters, MetaSettings
from .tasks import EncodedExamples


class Prior(NamedTuple):
    body: Body
    start: MetaParameters
    settings: MetaSettings

    def encode(
        self, examples: Sequence[Example], language: str, progress: Progress = silent
    ) -> EncodedExamples:
        utterances = [example.utterance for example in examples]
        words, states, _ = self.body.encode(utterances, progress)
        meanings = meanings_of(utterances, language, progress)
        return EncodedExamples(
            words, targets_of(examples, words), torch.from_numpy(states), meanings
        )

    def save(self, path: Path, with_body: bool = True) -> None:
        """With its encoder, a prior does not depend on the weights of one release."""
        groups = {name: as_arrays(part) for name, part in self.start._asdict().items()}
        if with_body:
            groups["body"] = self.body.stored
        with staged(path) as stand_in:
            stand_in.write_bytes(packed("prior", {"settings": asdict(self.settings)}, groups))

    @classmethod
    def load(cls, path: Path) -> "Prior":
        with unpacked(path, "prior") as (description, groups):
            stored = groups.get("body")
            return cls(
                Body(MULTILINGUAL, stored) if stored else encoder_for(MULTILINGUAL.language).body,
                MetaParameters(*(as_tensors(groups[name]) for name in MetaParameters._fields)),
                MetaSettings(**description["settings"]),
            )


@cache
def shipped_prior() -> Prior:
    return Prior.load(MULTILINGUAL.folder / "prior.safetensors")


def meanings_of(
    utterances: Sequence[Utterance], language: str, progress: Progress = silent
) -> Tensor:
    """Sentence embeddings from the language's untuned encoder, as a second input for intents."""
    texts = [text for text, _ in utterances]
    return torch.from_numpy(encoder_for(language).meaning(texts, progress).turns)
