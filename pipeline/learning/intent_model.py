"""The intent learner: a Gaussian process over checked turns, named clusters and the names.

A verdict says which intent most of a cluster has, so it is one observation at the cluster's
centre. The process also says how far any other answer would move each turn, which ranks the queue.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import softmax

from ...corpus.decisions import Knowledge
from ...corpus.schema import Key
from ...taggers.arrays import Floats
from .priors import ClusterHead
from .turn_space import mixed

DECAY = 1.3
SHARED = 0.12
"""The covariance of any two turns, by which an intent can be common everywhere."""
NOISE = {"turn": 0.15, "cluster": 0.06, "name": 0.1}
LOOSENESS = 0.7
"""The wider a cluster is spread, the less its verdict says of its centre."""
SHARPNESS = 12.0
WARY = 1.5
"""The temperature at which errors are expected, for choosing questions."""
UNEXPLORED = 0.5
NOVELTY = 2.0
NAME_FITS, MOST_NAMES = 0.05, 0.7
"""A name is an example if the model gives it this much of its intent, or if most names are."""
ACT_SHARES = np.array([0.03, 0.15, 0.35, 0.6, 0.9])
_MOST_TO_COMPARE = 300

Subject = Literal["turn", "cluster", "name"]


class IntentExample(NamedTuple):
    """What lies at a place has this intent or, where that is None, none of the excluded ones."""

    subject: Subject
    place: Floats
    intent: Key | None
    excluded: Collection[Key] = ()
    row: int | None = None
    """A turn's row among the training set's encoded turns."""


class Posterior(NamedTuple):
    """What the process holds of some places."""

    points: Floats
    explained: Floats
    """The dot product of two rows is the part of their covariance that the examples account for."""
    variances: Floats
    means: Floats
    novel: Floats
    """The chance of an intent that no answer has given yet."""

    def chances(self, temperature: float = 1.0) -> Floats:
        if not self.means.size:
            return self.means
        known: Floats = softmax(self.means * np.float32(SHARPNESS / temperature), 1)
        return known - known * self.novel[:, None]

    def errors(self) -> Floats:
        """A place far from every answer is in doubt, however sure the known intents are of it."""
        sure = self.chances(WARY).max(1, initial=0) * (1 - UNEXPLORED * self.variances)
        return (1 - sure).astype(np.float32)

    def correlations(self, others: "Posterior", noise: Floats) -> Floats:
        """Between an answer at each of these places and the truth at each of the others."""
        left = _covariances(self.points, others.points) - self.explained @ others.explained.T
        left /= np.sqrt(np.outer(self.variances + noise, others.variances))
        return left


@dataclass(frozen=True)
class GaussianProcess:
    act_share: float
    points: Floats
    whitener: Floats
    weights: Floats
    """A column for each learnt intent, then one for none of them."""
    newness: float
    """How often answers still bring a new intent."""

    def at(self, places: Floats) -> Posterior:
        points = mixed(places, self.act_share)
        cosines = points @ self.points.T
        explained = _kernel(cosines) @ self.whitener
        lengths = (points**2).sum(1)
        variances = np.maximum(_kernel(lengths) - (explained**2).sum(1), 1e-4)
        cosines /= np.sqrt(np.outer(lengths, (self.points**2).sum(1))) + 1e-9
        novel = (NOVELTY * self.newness * (1 - cosines.max(1, initial=0))).clip(0, 1) ** 2
        means = explained @ self.weights
        return Posterior(points, explained, variances, means[:, :-1], means[:, -1].clip(novel, 1))


@dataclass(frozen=True)
class IntentModel:
    process: GaussianProcess
    head: ClusterHead
    intents: list[Key]
    """The labels and the rejected clusters, which are learnt, then the open clusters."""
    opening: Floats
    """For each of the head's leaves, the open cluster that it lies in, if any."""

    @property
    def learnt(self) -> list[Key]:
        return self.intents[: self.process.weights.shape[1] - 1]

    def chances(
        self, places: Floats, temperature: float = 1.0, belief: Posterior | None = None
    ) -> Floats:
        """`belief` is the process's at these places, where the caller has it already."""
        belief = self.process.at(places) if belief is None else belief
        unnamed = belief.novel[:, None] * (self.head(places) @ self.opening)
        chances = np.hstack([belief.chances(temperature), unnamed]) + 1e-9
        return chances / chances.sum(1, keepdims=True)


def fit_intents(
    examples: Sequence[IntentExample], head: ClusterHead, knowledge: Knowledge
) -> IntentModel:
    answers = [one for one in examples if one.intent and one.subject != "name"]
    counts = Counter(one.intent for one in answers)
    learnt = sorted(filter(None, counts))
    newness = (sum(count == 1 for count in counts.values()) + 1) / (counts.total() + 1)
    places = np.array([one.place for one in answers], np.float32).reshape(-1, head.width)
    noise = noise_at(places, [one.subject for one in answers])
    targets = _targets(answers, learnt)
    act_share = _act_share(places, targets, noise)
    process = _solved(places, targets, noise, act_share, newness)
    if hints := [*_names(process, examples, learnt), *_exclusions(process, examples, learnt)]:
        more, wanted = zip(*hints, strict=True)
        places = np.vstack([places, *(one.place for one in more)])
        noise = noise_at(places, [one.subject for one in (*answers, *more)])
        process = _solved(places, np.vstack([targets, *wanted]), noise, act_share, newness)
    tops = [key and not knowledge.decided(key) and knowledge.meaning(key) for key in head.keys]
    unnamed = sorted({top for top in tops if top})
    opening = np.array([[top == key for key in unnamed] for top in tops], np.float32)
    return IntentModel(process, head, learnt + unnamed, opening)


def noise_at(places: Floats, subjects: Sequence[Subject]) -> Floats:
    """The mean of unit vectors is shorter the more they differ."""
    spread = 1 - (places**2).sum(1) / 2
    return np.array([NOISE[one] for one in subjects], np.float32) + LOOSENESS * spread.clip(0)


def _names(
    process: GaussianProcess, examples: Sequence[IntentExample], learnt: Sequence[Key]
) -> Iterator[tuple[IntentExample, Floats]]:
    """Each name with its target, unless names such as "intent_3" say nothing of their turns."""
    names = [one for one in examples if one.subject == "name" and one.intent in learnt]
    if names:
        targets = _targets(names, learnt)
        means = process.at(np.array([one.place for one in names])).means
        fits = (means * targets).sum(1) > NAME_FITS
        yield from compress(zip(names, targets, strict=True), fits | (fits.mean() > MOST_NAMES))


def _exclusions(
    process: GaussianProcess, examples: Sequence[IntentExample], learnt: Sequence[Key]
) -> Iterator[tuple[IntentExample, Floats]]:
    """An unticked turn's target is what is thought of it, once its wrong intents are ruled out."""
    if unticked := [one for one in examples if not one.intent]:
        belief = process.at(np.array([one.place for one in unticked]))
        allowed = np.array([[key not in one.excluded for key in learnt] for one in unticked], bool)
        chances = belief.chances() * allowed
        chances /= (chances.sum(1) + belief.novel + 0.01)[:, None]
        yield from zip(unticked, chances, strict=True)


def _targets(examples: Sequence[IntentExample], learnt: Sequence[Key]) -> Floats:
    return np.eye(len(learnt), dtype=np.float32)[[learnt.index(one.intent) for one in examples]]


def _kernel(cosines: Floats) -> Floats:
    return np.exp(DECAY * (cosines - 1)) + SHARED


def _covariances(points: Floats, others: Floats) -> Floats:
    return _kernel(points @ others.T)


def _solved(
    places: Floats, targets: Floats, noise: Floats, act_share: float, newness: float
) -> GaussianProcess:
    points = mixed(places, act_share)
    lower = np.linalg.cholesky(_covariances(points, points) + np.diag(noise))
    whitener = solve_triangular(lower, np.eye(len(lower), dtype=np.float32), lower=True).T
    wanted = np.column_stack([targets, 1 - targets.sum(1)])
    return GaussianProcess(act_share, points, whitener, whitener.T @ wanted, newness)


def _act_share(places: Floats, targets: Floats, noise: Floats) -> float:
    """The kernel mixtures, weighted by their leave-one-out error."""
    some = slice(None, None, len(places) // _MOST_TO_COMPARE + 1)
    errors = []
    for share in ACT_SHARES:
        points = mixed(places[some], share)
        inverse = np.linalg.inv(_covariances(points, points) + np.diag(noise[some]))
        errors.append(((inverse @ targets[some] / np.diag(inverse)[:, None]) ** 2).sum())
    return float(softmax(-2 * np.array(errors)) @ ACT_SHARES)
