"""The joint intent and slot model, as pure functions of a dict of weights for torch.func.

Attention pools a turn's word states. The pooled vector decides the intent and also informs each
word's slot tag. The output layers are no part of a prior: every task starts its own from the
prototypes of its classes, so that any set of labels fits.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import gelu, linear

Weights = dict[str, Tensor]
ATTENTION_WIDTH, HIDDEN_WIDTH = 64, 96
VIEWS = ("turn", "meaning", "word")
OUTPUTS = (*(f"{view}_classes" for view in VIEWS), "intent_biases", "tag_biases")
_ABSENT = -1e4


class Turns(NamedTuple):
    """Turns with their words end to end, and what is known of their labels."""

    words: Tensor
    """Each word's state."""
    owners: Tensor
    """Each word's turn."""
    meanings: Tensor
    """Each turn's vector from an encoder that was never tuned."""
    tags: Tensor
    """For each word, a weighted distribution over O and each slot's B and I."""
    intents: Tensor
    """For each turn, a weighted distribution."""


class Features(NamedTuple):
    turn: Tensor
    meaning: Tensor
    word: Tensor
    edges: Tensor
    """How much each word looks like O, B and I, whatever the slot."""


def fresh_weights(width: int) -> Weights:
    """A model that, with prototypes for outputs, is a nearest-centroid classifier."""
    layers = {
        "attend": (ATTENTION_WIDTH, width),
        "attention": (1, ATTENTION_WIDTH),
        "turn_in": (HIDDEN_WIDTH, width),
        "turn_out": (width, HIDDEN_WIDTH),
        "word_in": (HIDDEN_WIDTH, width),
        "word_context": (HIDDEN_WIDTH, width),
        "word_out": (width, HIDDEN_WIDTH),
        "edges": (3, width),
    }
    weights = {"sharpness": torch.full((len(VIEWS),), math.log(10))}
    for name, shape in layers.items():
        silent = name in ("attention", "turn_out", "word_out", "edges")
        weights[name] = torch.zeros(shape) if silent else torch.randn(shape) / math.sqrt(shape[1])
        weights[f"{name}_bias"] = torch.zeros(shape[0])
    return weights


def features(weights: Weights, turns: Turns) -> Features:
    def layer(name: str, states: Tensor) -> Tensor:
        return linear(states, weights[name], weights[f"{name}_bias"])

    def by_turn(values: Tensor) -> Tensor:
        totals = values.new_zeros(len(turns.meanings), values.shape[1])
        return totals.index_add(0, turns.owners, values)

    words = turns.words
    attention = layer("attention", layer("attend", words).tanh()).clamp(-20, 20).exp()
    pooled = by_turn(attention * words) / (by_turn(attention) + 1e-9)
    hidden = layer("word_in", words) + layer("word_context", pooled)[turns.owners]
    words = words + layer("word_out", gelu(hidden))
    turn = pooled + layer("turn_out", gelu(layer("turn_in", pooled)))
    return Features(_unit(turn), turns.meanings, _unit(words), layer("edges", words))


def _unit(vectors: Tensor) -> Tensor:
    """Smooth at zero, which padding is, where `normalize` has no second derivative."""
    return vectors * (vectors.square().sum(-1, keepdim=True) + 1e-8).rsqrt()


def with_prototypes(weights: Weights, support: Turns) -> Weights:
    """Add output layers for the labels of `support`. Labels without an example are shut off."""
    found = features(weights, support)
    slot_of_tag = (torch.arange(support.tags.shape[1], device=found.word.device) + 1) // 2
    of_slots = support.tags @ (slot_of_tag[:, None] == slot_of_tag).to(support.tags.dtype)
    return weights | {
        "turn_classes": _unit(support.intents.T @ found.turn),
        "meaning_classes": _unit(support.intents.T @ found.meaning),
        "word_classes": _unit(of_slots.T @ found.word),
        "intent_biases": (support.intents.sum(0) == 0) * _ABSENT,
        "tag_biases": (of_slots.sum(0) == 0) * _ABSENT,
    }


def logits(weights: Weights, turns: Turns) -> tuple[Tensor, Tensor]:
    """Of each turn's intents and each word's tags."""
    found = features(weights, turns)
    turn, meaning, word = (
        sharpness * vectors @ weights[f"{view}_classes"].T
        for view, vectors, sharpness in zip(VIEWS, found, weights["sharpness"].exp(), strict=False)
    )
    edges = torch.cat([found.edges[:, :1], found.edges[:, 1:].repeat(1, word.shape[1] // 2)], 1)
    return turn + meaning + weights["intent_biases"], word + edges + weights["tag_biases"]


def loss(weights: Weights, turns: Turns, eta: float) -> Tensor:
    """The thesis's equation 4.10: `eta` of the intents' loss and the rest of the slots'."""
    intents, tags = (
        -(wanted * found.float().log_softmax(-1)).sum() / wanted.sum().clamp(min=1e-6)
        for found, wanted in zip(logits(weights, turns), (turns.intents, turns.tags), strict=True)
    )
    return eta * intents + (1 - eta) * tags
