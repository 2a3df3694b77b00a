"""The value finder's encoder, tuned on checked turns to tag a project's own slots.

It is too slow to refit between answers or to label large logs, so it only teaches the CNN.
"""

import math
from collections.abc import Sequence
from random import Random

import numpy as np
import torch
from torch import Tensor, nn

from ..corpus.progress import Progress, silent
from ..corpus.records import Utterance
from ..corpus.text.words import Words
from . import devices
from .arrays import Floats
from .encoder import SHIPPED
from .examples import Example
from .graphs import weights_in
from .heads import WIDTH
from .multilingual import encoder as multilingual
from .multilingual import rows as multilingual_rows
from .multilingual.graph import dequantise
from .multilingual.tuning import TunableBody
from .network import Body
from .nlu.examples import Swapper, teachable
from .pieces import Row, batches_by_length, rows_of
from .pretrained import ENGLISH, MULTILINGUAL, tokenizer
from .targets import targets_of
from .tuning import descend, half_precision, tuning, word_states

STEPS_PER_ROOT, MOST_STEPS, STEP_PIECES = 18, 500, 320
TUNED_LAYERS = 6
ENCODER_RATE, HEAD_RATE = 1.5e-4, 8e-3
SWAP = 0.7
OWN_VALUES = 5
"""A checked value is swapped in as often as this many that were only found."""
_LENGTH_JITTER = 4
"""In pieces. Batches of one exact length would be copies of a few examples."""


class Teacher:
    def __init__(self, slots: Sequence[str], language: str) -> None:
        self.slots, self._english = slots, language == "en"
        if self._english:
            weights = weights_in(SHIPPED / "body.onnx")
            self.body = Body({name: torch.tensor(table) for name, table in weights.items()})
        else:
            self.body = TunableBody(dequantise(multilingual.tuned_body().stored))
        self.body.to(devices.gpu() or "cpu").requires_grad_(False)
        # O, then whether a mention goes on, which all slots share, then each slot.
        self.head = nn.Linear(WIDTH, 2 + len(slots))
        nn.init.zeros_(self.head.weight)

    @torch.no_grad()
    def read(self, utterances: Sequence[Utterance]) -> Floats:
        """For each word, the log probability of each BIO tag."""
        return self.tags(self.rows_of(utterances)[1]).numpy()

    def rows_of(self, utterances: Sequence[Utterance]) -> tuple[Words, list[Row]]:
        if self._english:
            return rows_of(utterances, tokenizer())
        return multilingual_rows.rows_of(utterances, tokenizer(MULTILINGUAL))

    def tags(self, rows: Sequence[Row]) -> Tensor:
        with half_precision():
            if isinstance(self.body, TunableBody):
                states = self.body.read(rows)
            else:
                states = word_states(self.body, rows, ENGLISH)
        outside, goes_on, slots = self.head(states.float().cpu()).tensor_split([1, 2], 1)
        inside = torch.stack([slots - goes_on, slots + goes_on], 2).flatten(1)
        return torch.cat([outside, inside], 1).log_softmax(1)


def train_teacher(
    examples: Sequence[Example],
    found: Sequence[Example],
    language: str,
    seed: int = 0,
    progress: Progress = silent,
) -> Teacher:
    """`found` has unchecked turns, which only lend their values to the examples."""
    examples, rng = teachable(examples), Random(seed)
    steps = round(min(STEPS_PER_ROOT * math.sqrt(len(examples)), MOST_STEPS))
    slots = sorted({span.slot for example in examples for span in example.spans or ()})
    with tuning(seed):
        teacher = Teacher(slots, language)
        _, rows = teacher.rows_of([example.utterance for example in examples])
        rounds = math.ceil(steps * STEP_PIECES / sum(len(row.pieces) for row in rows))
        swapper = Swapper([*examples * OWN_VALUES, *found], rng, SWAP)
        varied = [swapper.vary(example) for _ in range(rounds) for example in examples]
        words, rows = teacher.rows_of([example.utterance for example in varied])
        targets = targets_of(varied, words)
        lengths = [len(row.pieces) + rng.randrange(_LENGTH_JITTER) for row in rows]
        batches = list(batches_by_length(lengths, STEP_PIECES))
        batches = rng.sample(batches, min(steps, len(batches)))
        upper = teacher.body.layers[-TUNED_LAYERS:].requires_grad_()
        groups = [
            {"params": upper.parameters(), "lr": ENCODER_RATE},
            {"params": teacher.head.parameters(), "lr": HEAD_RATE},
        ]
        descent = descend(
            torch.optim.Adam(groups, fused=True), len(batches), "Tuning the encoder", progress
        )
        for _, batch in zip(descent, batches, strict=False):
            chosen = [rows[index] for index in batch]
            own = np.array([row.first_word + n for row in chosen for n in range(len(row.heads))])
            wanted, weights = map(
                torch.from_numpy, (targets.tags[own], targets.tag_weights[own, 0])
            )
            losses = nn.functional.nll_loss(teacher.tags(chosen), wanted, reduction="none")
            (losses @ weights / STEP_PIECES).backward()
    teacher.body.eval()
    return teacher
