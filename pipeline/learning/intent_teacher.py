"""The intent model for many labelled turns, which also says where the known intents end.

It is a kernel ridge regression for each intent, over meaning and spelling. Unlike the Gaussian
process it reads turns uncompressed, so one that is unlike every example gets low scores.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, softmax
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from ...corpus.schema import Key, joined, parts_of
from ...taggers.arrays import Floats
from .features import EncodedTurns

GIST, CHARACTERS, WORDS = 0.61, 0.35, 0.04
"""The shares of meaning, character n-grams and word n-grams in the likeness of two turns."""
SCORE_SHARE = 0.35
RIDGE = 0.15
SHARPNESS, SCOPE_SHARPNESS = 14, 25
COMBINED = 0.1
"""With this share of examples that have several intents, each intent is judged on its own."""
PART_CHANCE, PART_SHARPNESS = 0.33, 1.5
USUAL_FIT, POOR_FIT = 0.45, 0.37
"""Turns that fit less are mostly out of scope, in traffic of which half is."""
OUTSIDE_SHARES, CUTS, LOST_SHARES = (0, 0.4), (0.2, USUAL_FIT), (0.005, 0.12)
"""As more traffic is out of scope the cut rises, but only until so many examples lie below it."""
PRIOR_SHARE, PRIOR_TURNS = 0.15, 20
_AT_ONCE = 1000
_CHARACTER_GRAMS, _WORD_GRAMS = (
    HashingVectorizer(alternate_sign=False, norm=None, n_features=1 << 18, dtype=np.float32, **own)
    for own in (
        {"analyzer": "char_wb", "ngram_range": (2, 5)},
        {"token_pattern": r"^|\w+|[^\w\s]", "ngram_range": (1, 2)},
    )
)


class Points(NamedTuple):
    gists: Floats
    grams: sparse.csr_matrix

    def at(self, rows: slice | np.ndarray) -> "Points":
        return Points(self.gists[rows], self.grams[rows])

    def likeness(self, others: "Points") -> Floats:
        return GIST * self.gists @ others.gists.T + (self.grams @ others.grams.T).toarray()


class Wording:
    """Turns as points, with n-grams weighted by their rarity in the pool."""

    def __init__(self, pool: EncodedTurns) -> None:
        self._rarity = TfidfTransformer(sublinear_tf=True).fit(
            _CHARACTER_GRAMS.transform(_texts(pool))
        )
        self._pool, self._pool_points = pool, self._points(pool)

    def __call__(self, encoded: EncodedTurns) -> Points:
        return self._pool_points if encoded is self._pool else self._points(encoded)

    def _points(self, encoded: EncodedTurns) -> Points:
        texts = _texts(encoded)
        characters = self._rarity.transform(_CHARACTER_GRAMS.transform(texts))
        words = normalize(_WORD_GRAMS.transform(texts))
        grams = sparse.hstack([CHARACTERS**0.5 * characters, WORDS**0.5 * words], "csr")
        return Points(encoded.gists, grams)


def _texts(encoded: EncodedTurns) -> list[str]:
    return [item.utterance.text.strip() for item in encoded.items]


class IntentTeacher:
    def __init__(
        self,
        wording: Wording,
        examples: EncodedTurns,
        intents: Sequence[Key],
        unlabelled: Points,
        most_outside: float = 1.0,
    ) -> None:
        """`unlabelled` are turns that nothing explains, which show how much is out of scope.

        `most_outside` bounds that share.
        """
        self._wording, self._examples = wording, wording(examples)
        self.intents = sorted({part for key in intents for part in parts_of(key)})
        self._has = np.array([np.isin(self.intents, parts_of(key)) for key in intents], np.float32)
        likeness = self._examples.likeness(self._examples)
        inverse = np.linalg.inv(_kernel(likeness) + RIDGE * np.eye(len(intents), dtype=np.float32))
        self._weights = inverse @ self._has
        # What each example would score had it been left out, in closed form.
        held_out = (self._has - self._weights / np.diag(inverse)[:, None]).astype(np.float32)
        np.fill_diagonal(likeness, 0)
        self._judge = None
        if (self._has.sum(1) > 1).mean() >= COMBINED and not self._has.all():
            self._judge = LogisticRegression(C=100).fit(self._cues(held_out), self._has.ravel())
        self.cut = _cut(self._fits(held_out, likeness), self._read(unlabelled)[1], most_outside)

    def distributions(self, encoded: EncodedTurns) -> tuple[list[dict[Key, float]], Floats]:
        """For each turn, the chances of intents and their combinations, and that none fits."""
        scores, fits = self._read(self._wording(encoded))
        outside = expit(SCOPE_SHARPNESS * (self.cut - fits))
        if self._judge is None:
            rows = softmax(SHARPNESS * scores, 1)
            keys = self.intents
            return [{keys[n]: float(row[n]) for n in _likely(row)} for row in rows], outside
        odds = self._judge.decision_function(self._cues(scores)).reshape(scores.shape)
        return [
            *map(self._combinations, expit(PART_SHARPNESS * (odds - logit(PART_CHANCE))))
        ], outside

    def _combinations(self, chances: Floats) -> dict[Key, float]:
        """The likeliest part, the likeliest two and so on, such that each part keeps its chance."""
        order = sorted(_likely(chances), key=lambda n: -chances[n])
        shares = -np.diff([1, *chances[order[1:]], 0])
        keys = [self.intents[n] for n in order]
        return {joined(keys[: size + 1]): float(share) for size, share in enumerate(shares)}

    def _read(self, points: Points) -> tuple[Floats, Floats]:
        scores = np.zeros((len(points.gists), len(self.intents)), np.float32)
        fits = np.zeros(len(scores), np.float32)
        for first in range(0, len(scores), _AT_ONCE):
            rows = slice(first, first + _AT_ONCE)
            likeness = points.at(rows).likeness(self._examples)
            scores[rows] = _kernel(likeness) @ self._weights
            fits[rows] = self._fits(scores[rows], likeness)
        return scores, fits

    def _fits(self, scores: Floats, likeness: Floats) -> Floats:
        """A geometric mean of the best intent's score and the likeness to its nearest example."""
        nearest = (likeness * self._has.T[scores.argmax(1)]).max(1)
        return scores.max(1).clip(0) ** SCORE_SHARE * nearest ** (1 - SCORE_SHARE)

    def _cues(self, scores: Floats) -> Floats:
        """For each turn and intent: its score, the best one, and how common it is."""
        cues = np.broadcast_arrays(scores, scores.max(1)[:, None], np.log(self._has.sum(0)))
        return np.stack(cues, 2).reshape(-1, len(cues))


def _kernel(likeness: Floats) -> Floats:
    return np.expm1(likeness) / np.expm1(np.float32(1))


def _likely(chances: Floats) -> list[int]:
    return np.flatnonzero(chances >= min(0.02, chances.max())).tolist()


def _cut(held_out: Floats, unlabelled: Floats, most_outside: float) -> float:
    """The fit below which a turn is out of scope.

    Where poor fits are commoner among unlabelled turns than among examples, the excess is outside.
    """
    expected = min(float((held_out < USUAL_FIT).mean()), 0.9)
    excess = ((unlabelled < USUAL_FIT).sum() - expected * len(unlabelled)) / (1 - expected)
    share = (excess + PRIOR_SHARE * PRIOR_TURNS) / (len(unlabelled) + PRIOR_TURNS)
    share = min(share, most_outside)
    cut, lost = (np.interp(share, OUTSIDE_SHARES, ends) for ends in (CUTS, LOST_SHARES))
    # Where even the typical turn fits badly, users word things otherwise than the examples do.
    typical = max(np.median(unlabelled), POOR_FIT) if len(unlabelled) else cut
    return float(np.min([cut, np.quantile(held_out, lost), typical]))
