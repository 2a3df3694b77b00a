"""Meta-JOSFIN: MAML with the multi-step loss, over joint intent and slot tasks."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.func import grad, vmap

from ...corpus.errors import SlotsmithError
from ...corpus.progress import Progress, silent
from ..encoder.finetuning import optimise
from .joint import OUTPUTS, SCALARS, Turns, Weights, fresh_weights, loss, with_prototypes
from .tasks import Task

LowerLayers = Callable[[Weights, Turns], Turns]
"""Layers below the joint model that are adapted with it, such as a recurrent encoder."""
_FIRST_RATE, _SCALAR_RATE = 0.05, 0.02


def _as_given(weights: Weights, turns: Turns) -> Turns:
    return turns


@dataclass(frozen=True, slots=True)
class MetaSettings:
    eta: float = 0.3
    """The intents' share of the loss; the slots have the rest."""
    inner_steps: int = 3
    steps: int = 200
    """Outer steps, each over a batch of tasks."""
    rate: float = 1e-3
    """The thesis's β."""

    def __post_init__(self) -> None:
        if not 0 <= self.eta <= 1:
            raise SlotsmithError(f"Eta must lie between 0 and 1, not {self.eta}.")
        if self.steps < 1:
            raise SlotsmithError(f"Meta-training needs at least one step, not {self.steps}.")


class MetaParameters(NamedTuple):
    """What is meta-learned: where adaptation starts, and how far each tensor moves in a step."""

    weights: Weights
    log_rates: Weights
    """The thesis's α, one for each tensor."""


def fresh_start(width: int, given: Weights | None = None) -> MetaParameters:
    weights = fresh_weights(width) | (given or {})
    return MetaParameters(
        weights, {name: torch.tensor(math.log(_FIRST_RATE)) for name in (*weights, *OUTPUTS)}
    )


def inner_loop(
    start: MetaParameters, support: Turns, settings: MetaSettings, read: LowerLayers = _as_given
) -> Iterator[Weights]:
    """The task's weights before the first gradient step, and after each."""
    weights = with_prototypes(start.weights, read(start.weights, support))
    yield weights
    for _ in range(settings.inner_steps):
        slopes = grad(lambda at: loss(at, read(at, support), settings.eta))(weights)
        weights = {
            name: weight - start.log_rates[name].exp() * slopes[name]
            for name, weight in weights.items()
        }
        yield weights


def meta_loss(
    start: MetaParameters,
    tasks: Task,
    settings: MetaSettings,
    done: float,
    read: LowerLayers = _as_given,
) -> Tensor:
    """The query loss after every inner step, of stacked tasks.

    The steps count alike at first, which steadies training. As `done` goes from 0 to 1 the weight
    moves to the last step, the one that is used.
    """
    earlier = max(1 - 2 * done, 0.1) / (settings.inner_steps + 1)
    importances = [earlier] * settings.inner_steps + [1 - earlier * settings.inner_steps]

    def of_task(task: Task) -> Tensor:
        steps = inner_loop(start, task.support, settings, read)
        losses = [
            importance * loss(weights, read(weights, task.query), settings.eta)
            for importance, weights in zip(importances, steps, strict=True)
        ]
        return torch.stack(losses).sum()

    return vmap(of_task)(tasks).mean()


def meta_train(
    start: MetaParameters,
    draw: Callable[[], Task],
    settings: MetaSettings,
    progress: Progress = silent,
    read: LowerLayers = _as_given,
    also: Sequence[dict] = (),
) -> MetaParameters:
    """The outer loop. `also` are optimiser groups of an encoder that `draw` runs with gradients."""
    start = MetaParameters(
        *({name: one.clone().requires_grad_() for name, one in part.items()} for part in start)
    )
    # The CRF's transitions are not meta-learned. They correct the encoder's mistakes, and it makes
    # far fewer on its training tasks than on new ones, so they would be learned too weak.
    learned = {name: weight for name, weight in start.weights.items() if name != "links"}
    groups = groups_of(learned, settings.rate, list(start.log_rates.values()))
    optimizer = torch.optim.Adam([*groups, *also], fused=True)
    for done in optimise(optimizer, settings.steps, "Meta-training", progress):
        meta_loss(start, draw(), settings, done, read).backward()
    return MetaParameters(*({name: one.detach() for name, one in part.items()} for part in start))


def groups_of(weights: Weights, rate: float, more_scalars: Sequence[Tensor] = ()) -> list[dict]:
    """Parameter groups for an optimiser."""
    scalars = [*(weight for name, weight in weights.items() if name in SCALARS), *more_scalars]
    layers = [weight for name, weight in weights.items() if name not in SCALARS]
    return [
        {"params": layers, "lr": rate},
        {"params": scalars, "lr": _SCALAR_RATE, "weight_decay": 0},
    ]
