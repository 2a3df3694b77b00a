"""The joint intent and slot model, as pure functions of a dict of weights for torch.func.

Attention pools a turn's word states. The pooled vector decides the intent and also informs each
word's slot tag. The output layers are no part of a prior: every task starts its own from the
prototypes of its classes, so that any set of labels fits.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import gelu, linear, pad

Weights = dict[str, Tensor]
ATTENTION_WIDTH, HIDDEN_WIDTH = 64, 96
VIEWS = ("turn", "meaning", "word")
OUTPUTS = (*(f"{view}_classes" for view in VIEWS), "intent_biases", "tag_biases")
SCALARS = ("sharpness", "discounts", "kinship", "links")
"""The few weights that are logarithms or logits, which need a higher learning rate."""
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


class JointFeatures(NamedTuple):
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
    weights = {
        "sharpness": torch.full((len(VIEWS),), math.log(10)),
        "discounts": torch.tensor([0.0, 0.0, -2.0]),
        "kinship": torch.zeros(()),
        # The CRF's transitions. From B and I before,
        # and B and I after, to B and I: a mention tends to go on.
        "links": torch.tensor([[-2.0, 2.0], [-2.0, 2.0], [0.0, 0.0], [1.0, 1.0]]),
    }
    for name, shape in layers.items():
        silent = name in ("attention", "turn_out", "word_out", "edges")
        weights[name] = torch.zeros(shape) if silent else torch.randn(shape) / math.sqrt(shape[1])
        weights[f"{name}_bias"] = torch.zeros(shape[0])
    return weights


def features(weights: Weights, turns: Turns) -> JointFeatures:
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
    return JointFeatures(_unit(turn), turns.meanings, _unit(words), layer("edges", words))


def _unit(vectors: Tensor) -> Tensor:
    """Smooth at zero, which padding is, where `normalize` has no second derivative."""
    return vectors * (vectors.square().sum(-1, keepdim=True) + 1e-8).rsqrt()


def with_prototypes(weights: Weights, support: Turns) -> Weights:
    """Add output layers for the labels of `support`. Labels without an example are masked."""
    found = features(weights, support)
    tags, intents, discounts = support.tags, support.intents, weights["discounts"].exp()
    slot_of_tag = (torch.arange(tags.shape[1], device=tags.device) + 1) // 2
    # B and I learn from each other's words, since a value of one word shows no I.
    kin = (slot_of_tag[:, None] == slot_of_tag).to(tags.dtype)
    shared = tags + weights["kinship"].sigmoid() * (tags @ kin - tags)
    return weights | {
        "turn_classes": _prototypes(found.turn, intents, discounts[0]),
        "meaning_classes": _prototypes(found.meaning, intents, discounts[1]),
        "word_classes": _prototypes(found.word, shared, discounts[2]),
        "intent_biases": (intents.sum(0) == 0) * _ABSENT,
        "tag_biases": (shared.sum(0) == 0) * _ABSENT,
    }


def _prototypes(vectors: Tensor, shares: Tensor, discount: Tensor) -> Tensor:
    """Each class's mean, with the directions in which classes vary inside themselves discounted.

    With one example a class this is the example; with many it is linear discriminant analysis.
    """
    sums, counts = shares.T @ vectors, shares.sum(0)[:, None]
    scatter = (vectors.T * shares.sum(1)) @ vectors - sums.T @ (sums / (counts + 1e-9))
    spread = torch.eye(len(scatter), device=scatter.device) + discount * scatter
    means = _unit(sums)
    directions = torch.cholesky_solve(means.T, torch.linalg.cholesky_ex(spread).L).T
    lengths = (directions * means).sum(1, keepdim=True)
    usual = lengths.sum() / (counts > 0).sum().clamp(min=1)
    return directions * (lengths * usual + 1e-12).rsqrt()


def logits(weights: Weights, turns: Turns) -> tuple[Tensor, Tensor]:
    """Of each turn's intents and each word's tags."""
    found = features(weights, turns)
    turn, meaning, word = (
        sharpness * vectors @ weights[f"{view}_classes"].T
        for view, vectors, sharpness in zip(VIEWS, found, weights["sharpness"].exp(), strict=False)
    )
    edges = torch.cat([found.edges[:, :1], found.edges[:, 1:].repeat(1, word.shape[1] // 2)], 1)
    tags = _with_neighbours(word + edges + weights["tag_biases"], turns.owners, weights["links"])
    return turn + meaning + weights["intent_biases"], tags


def _with_neighbours(tags: Tensor, owners: Tensor, links: Tensor) -> Tensor:
    """One mean-field step of a CRF: a slot's B and I scores depend on its neighbours' tags."""
    chances = tags.softmax(1)[:, 1:].unflatten(1, (tags.shape[1] // 2, 2))
    follows = (owners.diff(prepend=owners[:1] - 1) == 0)[:, None, None]
    neighbours = [chances.roll(1, 0) * follows, (chances * follows).roll(-1, 0)]
    return tags + pad((torch.cat(neighbours, 2) @ links).flatten(1), (1, 0))


def loss(weights: Weights, turns: Turns, eta: float) -> Tensor:
    """The thesis's equation 4.10: `eta` of the intents' loss and the rest of the slots'."""
    intents, tags = (
        -(wanted * found.float().log_softmax(-1)).sum() / wanted.sum().clamp(min=1e-6)
        for found, wanted in zip(logits(weights, turns), (turns.intents, turns.tags), strict=True)
    )
    return eta * intents + (1 - eta) * tags
