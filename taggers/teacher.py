"""The value finder's encoder, tuned on checked turns to tag a project's own slots.

It is too slow to refit between answers or to label large logs, so it only teaches the CNN.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from random import Random

import numpy as np
import torch
from torch import Tensor, nn

from ..corpus.progress import Progress, silent
from ..corpus.records import Utterance
from .arrays import Floats, ranges
from .encoder import encoder_for
from .encoder.body import Body
from .encoder.finetuning import FinetunePlan, Tokenised, TunableEncoder, finetune, seeded_training
from .examples import Example, ValueSwapper, usable_examples
from .heads import WIDTH

STEPS_PER_ROOT, MOST_STEPS, STEP_PIECES = 12, 340, 320
TUNED_LAYERS = 4
ENCODER_RATE, HEAD_RATE = 3e-4, 8e-3
SWAP = 0.7
OWN_VALUES = 5
"""A checked value is swapped in as often as this many that were only found."""
_LENGTH_JITTER = 4
"""In pieces. Batches of one exact length would be copies of a few examples."""


class Teacher:
    def __init__(self, slots: Sequence[str], language: str) -> None:
        self.slots = slots
        self.encoder = TunableEncoder(encoder_for(language).body)
        # O, then I against B, which all slots share, then each slot.
        self.head = nn.Linear(WIDTH, 2 + len(slots))
        nn.init.zeros_(self.head.weight)

    @torch.no_grad()
    def read(self, utterances: Sequence[Utterance]) -> Floats:
        """For each word, the log probability of each BIO tag."""
        return self._tags(torch.from_numpy(self._tuned.encode(utterances).states)).numpy()

    @cached_property
    def _tuned(self) -> Body:
        """In integers, which is twice as fast."""
        return self.encoder.to_body()

    def _tags(self, states: Tensor) -> Tensor:
        outside, continues, slots = self.head(states).tensor_split([1, 2], 1)
        inside = torch.stack([slots - continues, slots + continues], 2).flatten(1)
        return torch.cat([outside, inside], 1).log_softmax(1)

    def loss(self, examples: Tokenised, batch: list[int], states: Tensor) -> Tensor:
        bounds, targets, chosen = examples.words.bounds, examples.targets, np.array(batch)
        own = ranges(bounds[chosen], bounds[chosen + 1] - bounds[chosen])
        wanted, weights = map(torch.from_numpy, (targets.tags[own], targets.tag_weights[own, 0]))
        losses = nn.functional.nll_loss(self._tags(states), wanted, reduction="none")
        return losses @ weights / STEP_PIECES


def train_teacher(
    examples: Sequence[Example],
    found: Sequence[Example],
    language: str,
    seed: int = 0,
    progress: Progress = silent,
) -> Teacher:
    """`found` has unchecked turns. Only their values are used, to swap into the examples."""
    examples, rng = usable_examples(examples), Random(seed)
    steps = round(min(STEPS_PER_ROOT * math.sqrt(len(examples)), MOST_STEPS))
    slots = sorted({span.slot for example in examples for span in example.spans or ()})
    swapper = ValueSwapper([*examples * OWN_VALUES, *found], rng, SWAP)
    plan = FinetunePlan(
        "Tuning the encoder", steps, STEP_PIECES, swapper, _LENGTH_JITTER, ENCODER_RATE
    )
    with seeded_training(seed):
        teacher = Teacher(slots, language)
        teacher.encoder.unfreeze(-TUNED_LAYERS)
        head = [{"params": teacher.head.parameters(), "lr": HEAD_RATE}]
        finetune(teacher.encoder, head, teacher.loss, examples, plan, rng, progress)
    return teacher
