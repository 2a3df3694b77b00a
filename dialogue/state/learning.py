"""Fitting the tracker to imported states and to what reviewers checked."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array, vstack
from sklearn.linear_model import LogisticRegression

from ...corpus.records import value_of
from ...corpus.schema import Key
from ..glossary import Glossary
from ..records import DONTCARE, MIN_DIALOGUES, Checks, Text, requested_in
from .hashing import BUCKETS, Features, grams, hashed
from .options import Choice, Option, choices_in
from .tracker import Tracker, filled_feature, prior_weights, request_features

_MOST_CLOSED_VALUES = 8
_MOST_TURNS = 20_000
_MISSED_SHARE = 0.08
_PULL_TO_PRIOR = 0.3
_UNCHECKED_WEIGHT = 0.05


class _Case(NamedTuple):
    """One slot in one turn. `right` says which outcomes fit: keeping it, then each option."""

    options: list[Option]
    filled: bool
    right: list[bool]
    weight: float = 1.0


def fit_tracker(
    dialogues: Sequence[Sequence[Text]],
    glossary: Glossary,
    checks: Checks | None = None,
) -> Tracker:
    closed = _closed_slots(dialogues, glossary)
    rng = random.Random(0)
    share = _MOST_TURNS / max(sum(map(len, dialogues)), 1)
    missed = [
        [_with_misses(text, rng) for text in dialogue]
        for dialogue in dialogues
        if rng.random() < share or any(text.checked(checks or {}) for text in dialogue)
    ]
    choices = [list(choices_in(dialogue, glossary, closed)) for dialogue in missed]
    cases = [case for own in choices for case in _cases(own, checks or {})]
    requestable, request_weights = _fit_requests([c for own in choices for c in own], checks or {})
    return Tracker(glossary, closed, _fit(cases), requestable, request_weights)


def _with_misses(text: Text, rng: random.Random) -> Text:
    """Imported spans are perfect and a tagger's are not, so some are hidden while learning."""
    turn = text.turn
    if turn.state is None or not turn.spans:
        return text
    spans = tuple(span for span in turn.spans if rng.random() > _MISSED_SHARE)
    return text._replace(turn=replace(turn, spans=spans))


def _closed_slots(dialogues: Sequence[Sequence[Text]], glossary: Glossary) -> dict[Key, list[str]]:
    """Slots to which imported states give only a few values."""
    counts: dict[Key, Counter[str]] = defaultdict(Counter)
    for dialogue in dialogues:
        for slot, value in {pair for t in dialogue for pair in (t.turn.state or {}).items()}:
            counts[slot][value] += 1
    listed = {pair for slots in glossary.values.values() for pair in slots.items()}
    closed = {}
    for slot, tally in counts.items():
        usual = sorted(v for v, n in tally.items() if n >= MIN_DIALOGUES and (slot, v) in listed)
        if len(usual) <= _MOST_CLOSED_VALUES:
            closed[slot] = usual
    return closed


def _cases(choices: Sequence[Choice], checks: Checks) -> Iterator[_Case]:
    """Where a turn has no imported state, the last mention of a slot stands in for it."""
    before: dict[Key, str] = {}
    for choice in choices:
        turn, after = choice.text.turn, dict(before)
        if turn.state is not None:
            after = {slot: value_of(value) for slot, value in turn.state.items()}
        for slot, options in choice.options.items():
            filled = slot in before
            waived = choice.text.checked(checks).get(("dontcare", slot))
            if waived is None and turn.state is not None:
                outcomes = [before.get(slot), *(o.value and value_of(o.value) for o in options)]
                yield _Case(options, filled, [outcome == after.get(slot) for outcome in outcomes])
                continue
            waiving = [False, *(option.move == "dontcare" for option in options)]
            if waived is not None:
                yield _Case(options, filled, [each == waived for each in waiving])
            elif checks and not choice.indifferent:
                yield _Case(options, filled, [not each for each in waiving], _UNCHECKED_WEIGHT)
            said = [DONTCARE] if waived else [o.value for o in options if o.move == "tagged"]
            if said and turn.state is None:
                after[slot] = value_of(said[-1] or "")
        before = after


def _fit(cases: list[_Case]) -> NDArray[np.float32]:
    """Maximise the probability of the right outcomes, staying near the prior weights."""
    weights = prior_weights()
    cases = [case for case in cases if any(case.right) and not all(case.right)]
    if not cases:
        return weights
    features = hashed(
        row
        for case in cases
        for row in [Features([]), *(_features(option, case.filled) for option in case.options)]
    )
    used, features = _compact(features)
    transposed, prior = features.T.tocsr(), weights[used].astype(np.float64)
    sizes = np.array([len(case.right) for case in cases])
    starts, right = sizes.cumsum() - sizes, np.concatenate([case.right for case in cases])
    importance = np.array([case.weight for case in cases])

    def loss(change: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores = features @ (prior + change)
        raised = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes)) + 1e-30
        total, fitting = np.add.reduceat(raised, starts), np.add.reduceat(raised * right, starts)
        slope = np.repeat(importance / total, sizes) - right * np.repeat(
            importance / fitting, sizes
        )
        value = importance @ np.log(total / fitting) + _PULL_TO_PRIOR / 2 * change @ change
        return value, transposed @ (raised * slope) + _PULL_TO_PRIOR * change

    found = minimize(
        loss, np.zeros(len(used)), jac=True, method="L-BFGS-B", options={"maxiter": 60}
    )
    weights[used] += np.where(abs(found.x) > 0.003, found.x, 0)
    return weights


def _features(option: Option, filled: bool) -> Features:
    plain, crossed = option.features
    return Features(plain + filled_feature(option.move) * filled, crossed)


def _compact(features: csr_array) -> tuple[NDArray[np.int32], csr_array]:
    """The buckets that occur, and a matrix of only those columns."""
    used = np.flatnonzero(np.bincount(features.indices)).astype(np.int32)
    columns = np.zeros(BUCKETS, np.int32)
    columns[used] = np.arange(len(used))
    parts = features.data.astype(np.float64), columns[features.indices], features.indptr
    return used, csr_array(parts, shape=(features.shape[0], len(used)))


def _fit_requests(choices: Sequence[Choice], checks: Checks) -> tuple[list[Key], csr_array]:
    """One sparse classifier for each slot that some turn is known to ask for."""
    answers: dict[Key, dict[int, bool]] = defaultdict(dict)
    annotated = np.array([choice.text.turn.acts is not None for choice in choices], bool)
    for index, choice in enumerate(choices):
        for slot in requested_in(choice.text.turn.acts or ()):
            answers[slot][index] = True
        for (act, slot), holds in choice.text.checked(checks).items():
            if act == "request":
                answers[slot][index] = holds
    slots, rows = [], [csr_array((0, BUCKETS), dtype=np.float32)]
    if not answers:
        return [], rows[0]
    used, features = _compact(hashed(map(request_features, choices)))
    phrases = [set(grams(choice.text.words)) for choice in choices]
    spread = Counter(phrase for own in phrases for phrase in own)
    for slot, known in sorted(answers.items()):
        cues = set() if annotated.all() else _request_cues(known, phrases, spread)
        targets = np.array([not cues.isdisjoint(own) for own in phrases]) & ~annotated
        importance = np.where(annotated, 1.0, 0.2)
        targets[list(known)], importance[list(known)] = list(known.values()), 1.0
        if 0 < targets.sum() < len(targets):
            model = LogisticRegression(
                C=3, l1_ratio=1, solver="liblinear", random_state=0, tol=0.01
            )
            found = (
                model.set_params(fit_intercept=False).fit(features, targets, importance).coef_[0]
            )
            kept = np.flatnonzero(found)
            parts = found[kept].astype(np.float32), used[kept], [0, len(kept)]
            slots.append(slot)
            rows.append(csr_array(parts, shape=(1, BUCKETS)))
    return slots, csr_array(vstack(rows))


def _request_cues(
    known: Mapping[int, bool], phrases: Sequence[set[str]], spread: Counter[str]
) -> set[str]:
    """The few phrases that explain the checked requests. They stand in for the unchecked turns."""
    unexplained = {index for index, holds in known.items() if holds}
    refuted = Counter(p for index, holds in known.items() if not holds for p in phrases[index])
    cues: set[str] = set()
    while unexplained:
        counts = Counter(phrase for index in unexplained for phrase in phrases[index])
        # The log-likelihood that so many requests share a phrase by chance. Words beat pairs.
        evidence = {
            phrase: (count - 2 * refuted[phrase])
            * np.log(len(phrases) / spread[phrase])
            * (0.6 if " " in phrase else 1)
            for phrase, count in counts.items()
            if count >= max(2, len(unexplained) / 3) and count > 3 * refuted[phrase]
        }
        best = max(sorted(evidence), key=evidence.__getitem__, default=None)
        if best is None or evidence[best] < (8 if cues else 4):
            break
        cues.add(best)
        unexplained = {index for index in unexplained if best not in phrases[index]}
    return cues
