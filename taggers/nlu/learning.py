"""Adapting a prior to some examples, and meta-training a prior on them."""

import math
from collections.abc import Sequence
from itertools import groupby
from random import Random

import numpy as np
import torch
from torch import Tensor

from ...corpus.errors import SlotsmithError
from ...corpus.progress import Progress, silent
from .. import devices
from ..examples import Example
from ..heads import WIDTH
from ..multilingual.encoder import Body
from ..multilingual.graph import dequantise, quantise
from ..multilingual.rows import rows_of
from ..multilingual.tuning import TunableBody
from ..pieces import batches_by_length
from ..pretrained import MULTILINGUAL, tokenizer
from ..targets import targets_of
from ..tuning import descend, half_precision, tuning
from .examples import Swapper, of_every_label, teachable
from .meta import MetaSettings, groups_of, inner_loop, meta_train
from .network import VIEWS, Turns, Weights, loss
from .prior import Prior, meanings_of
from .tagger import NluTagger
from .tasks import Draw, Shelf, Task, TaskPool, stack

TUNE_FROM = 25
"""Fewer examples get the meta-learned steps alone. More also tune the encoder."""
PROTOTYPE_EXAMPLES = 20
STEPS_PER_ROOT, MOST_STEPS, STEP_PIECES = 16, 2400, 448
MOST_EFFORT = 20
FROZEN_LAYERS = 4
ENCODER_RATE, JOINT_RATE = 1.5e-4, 1e-3
MEANING_SHARPNESS = 20
"""The untuned encoder's say beside a tuned one, which has grown sure of itself."""
META_SETTINGS = MetaSettings(steps=200, rate=1e-4)
META_ENCODER_RATE = 3e-5
META_QUERIES = 3


def adapt(
    prior: Prior,
    examples: Sequence[Example],
    language: str,
    seed: int = 0,
    effort: float = 1.0,
    progress: Progress = silent,
) -> NluTagger:
    """`effort` scales the steps that tune the encoder. At 0 it stays as it is."""
    if not 0 <= effort <= MOST_EFFORT:
        raise SlotsmithError(f"The effort must lie between 0 and {MOST_EFFORT}, not {effort}.")
    examples, rng = teachable(examples), Random(seed)
    support = of_every_label(examples, PROTOTYPE_EXAMPLES, rng)
    if not any(example.intent or example.spans for example in support):
        raise SlotsmithError("No turn has a label to learn from.")
    shelf = prior.shelve(support, language, progress)
    *_, weights = inner_loop(prior.start, shelf.turns(range(len(support))), prior.settings)
    body = prior.body
    steps = round(effort * min(STEPS_PER_ROOT * math.sqrt(len(examples)), MOST_STEPS))
    if len(examples) >= TUNE_FROM and steps:
        with tuning(seed):
            encoder = _Encoder(body)
            weights = _tune(encoder, weights, examples, steps, prior.settings.eta, rng, progress)
        body = Body(quantise(encoder.body.arrays()))
    labels = tuple(shelf.targets.slots), tuple(shelf.targets.intents)
    return NluTagger(*labels, language, body, weights)


def learn_prior(
    prior: Prior,
    examples: Sequence[Example],
    language: str,
    settings: MetaSettings,
    seed: int = 0,
    progress: Progress = silent,
) -> Prior:
    """Meta-train further on tasks drawn from `examples`. The encoder learns in the outer loop."""
    examples, rng = teachable(examples), Random(seed)
    pool = TaskPool(examples)
    if len(pool.eligible(2)) < 2:
        raise SlotsmithError(
            "Meta-training needs two intents, or two slots, with three differently worded "
            "labelled turns each."
        )
    draws = [pool.draw(rng, rng.randint(1, 2), META_QUERIES) for _ in range(settings.steps)]
    used = sorted({place for draw in draws for place in draw.support + draw.query})
    place_of = {place: index for index, place in enumerate(used)}
    tasks = (Draw(*([place_of[place] for place in side] for side in draw)) for draw in draws)
    with tuning(seed):
        encoder = _Encoder(prior.body)
        chosen = [examples[place] for place in used]
        encoder.take(chosen, meanings_of([one.utterance for one in chosen], language, progress))
        also = [{"params": encoder.parameters, "lr": META_ENCODER_RATE}]
        start = meta_train(
            prior.start, lambda: stack([encoder.task(next(tasks))]), settings, progress, also=also
        )
    return Prior(Body(quantise(encoder.body.arrays())), start, settings)


class _Encoder:
    """Reads examples with gradients, on a GPU if there is one. The joint model stays on the CPU."""

    def __init__(self, body: Body) -> None:
        self.body = TunableBody(dequantise(body.stored))
        self.body.to(devices.gpu() or "cpu").requires_grad_(False)
        self.parameters = [
            *self.body.layers[FROZEN_LAYERS:].parameters(),
            self.body.within,
            self.body.depths,
        ]
        for parameter in self.parameters:
            parameter.requires_grad_()

    def take(self, examples: Sequence[Example], meanings: Tensor) -> None:
        words, rows = rows_of([example.utterance for example in examples], tokenizer(MULTILINGUAL))
        unread = torch.empty(len(words.strings), 0)
        self.shelf = Shelf(words, targets_of(examples, words), unread, meanings)
        self.rows = [list(own) for _, own in groupby(rows, lambda row: row.text)]

    def states(self, chosen: Sequence[int]) -> Tensor:
        with half_precision():
            states = self.body.read([row for example in chosen for row in self.rows[example]])
        return states.float().cpu()

    def turns(self, chosen: Sequence[int]) -> Turns:
        return self.shelf.turns(chosen)._replace(words=self.states(chosen))

    def task(self, draw: Draw) -> Task:
        sides = self.shelf.task(draw)
        states = self.states(draw.support + draw.query).split([len(side.words) for side in sides])
        return Task(*(side._replace(words=own) for side, own in zip(sides, states, strict=True)))


def _tune(
    encoder: _Encoder,
    weights: Weights,
    examples: list[Example],
    steps: int,
    eta: float,
    rng: Random,
    progress: Progress,
) -> Weights:
    """Ordinary training, of the joint model and the encoder's upper layers."""
    _, rows = rows_of([example.utterance for example in examples], tokenizer(MULTILINGUAL))
    pieces = sum(len(row.pieces) for row in rows)
    swapper, rounds = Swapper(examples, rng), math.ceil(steps * STEP_PIECES / pieces)
    varied = [swapper.vary(example) for _ in range(rounds) for example in examples]
    # The untuned encoder keeps out of it, so that its opinion stays a second one.
    encoder.take(varied, torch.zeros(1, WIDTH).expand(len(varied), -1))
    lengths = np.array([sum(len(row.pieces) for row in rows) for rows in encoder.rows])
    order = np.array(rng.sample(range(len(varied)), len(varied)))
    batches = [
        order[batch].tolist() for batch in batches_by_length(lengths[order].tolist(), STEP_PIECES)
    ]
    weights = {name: weight.clone().requires_grad_() for name, weight in weights.items()}
    groups = [{"params": encoder.parameters, "lr": ENCODER_RATE}, *groups_of(weights, JOINT_RATE)]
    optimizer = torch.optim.Adam(groups, fused=True)
    batches = rng.sample(batches, min(steps, len(batches)))
    for _, batch in zip(
        descend(optimizer, len(batches), "Training", progress), batches, strict=False
    ):
        loss(weights, encoder.turns(batch), eta).backward()
    weights = {name: weight.detach() for name, weight in weights.items()}
    weights["sharpness"][VIEWS.index("meaning")] = math.log(MEANING_SHARPNESS)
    return weights
