"""The frame parser: FrameNet targets, frames and roles from one encoder pass."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from ...corpus.records import Utterance, value_of
from .. import devices
from ..arrays import Floats
from ..encoder import Encoder, Encoding
from ..encoder.families import ENGLISH
from ..encoder.pieces import batches_by_length
from ..heads import distances_to

TARGET_THRESHOLD = 0.5
ROLE_THRESHOLD = 0.3
REACH = 60
"""Roles are looked for this many words either side of a target."""


class Role(NamedTuple):
    name: str
    start: int
    end: int


class Evoked(NamedTuple):
    """A frame, with the stretch of text that evokes it."""

    frame: str
    start: int
    end: int
    roles: tuple[Role, ...] = ()


class Target(NamedTuple):
    """A range of an encoding's words, end exclusive, with its frame."""

    text: int
    first: int
    stop: int
    frame: str


@cache
def frame_encoder() -> Encoder:
    return Encoder(ENGLISH.language, ENGLISH.folder / "frames")


def parse_frames(texts: Sequence[str]) -> list[list[Evoked]]:
    encoder = frame_encoder()
    encoding = encoder.encode([Utterance(text) for text in texts])
    words = encoding.words
    targets = _targets(encoder, encoding)
    parses: list[list[Evoked]] = [[] for _ in encoding.turns]
    for target, roles in zip(targets, find_roles(encoder, encoding, targets), strict=True):
        start, end = int(words.starts[target.first]), int(words.ends[target.stop - 1])
        parses[target.text].append(Evoked(target.frame, start, end, roles))
    return parses


def is_target(encoder: Encoder, states: Floats) -> np.ndarray:
    return expit(encoder.head("target", states)[:, 0]) > TARGET_THRESHOLD


def frame_scores(encoder: Encoder, states: Floats) -> Floats:
    """One column a frame, in the order of the inventory."""
    return encoder.head("frame", encoder.head("sense", states))


def _targets(encoder: Encoder, encoding: Encoding) -> list[Target]:
    words, lexicon = encoding.words, encoder.inventory["lexicon"]
    names = list(encoder.inventory["frames"])
    found = np.flatnonzero(is_target(encoder, encoding.states))
    owners = np.searchsorted(words.bounds, found, "right") - 1
    scored = zip(
        owners.tolist(), found.tolist(), frame_scores(encoder, encoding.states[found]), strict=True
    )
    targets: list[Target] = []
    for text, word, scores in scored:
        first = word
        if targets and targets[-1].text == text and targets[-1].stop == word:
            phrase = value_of(" ".join(words.strings[targets[-1].first : word + 1]))
            first = targets.pop().first if phrase in lexicon else word
        listed = lexicon.get(value_of(" ".join(words.strings[first : word + 1])))
        best = listed[scores[listed].argmax()] if listed else scores.argmax()
        targets.append(Target(text, first, word + 1, names[best]))
    return targets


def find_roles(
    encoder: Encoder, encoding: Encoding, targets: Sequence[Target]
) -> list[tuple[Role, ...]]:
    words, roles_of = encoding.words, encoder.inventory["frames"]
    frame_ids = {name: number for number, name in enumerate(roles_of)}
    role_ids = {name: number for number, name in enumerate(encoder.inventory["roles"])}
    texts, firsts, stops = np.array([target[:3] for target in targets], int).reshape(-1, 3).T
    lefts = np.maximum(words.bounds[texts], firsts - REACH)
    lengths = np.minimum(words.bounds[texts + 1], stops + REACH) - lefts + 1
    found: list[tuple[Role, ...]] = [()] * len(targets)
    for batch in batches_by_length(lengths.tolist(), devices.batch_pieces()):
        width, before = lengths[batch].max(), lefts[batch] - 1
        names = [roles_of[targets[index].frame] for index in batch]
        roles = np.zeros((len(batch), max(map(len, names))), np.int64)
        for row, own in enumerate(names):
            roles[row, : len(own)] = [role_ids[name] for name in own]
        states = encoding.states.take(before[:, None] + np.arange(width), 0, mode="clip")
        states[:, 0] = encoding.turns[texts[batch]]
        inputs = {
            "states": states,
            "mask": (np.arange(width) < lengths[batch, None]).astype(np.int64),
            "distances": distances_to(firsts[batch] - before, stops[batch] - 1 - before, width),
            "frames": np.array([frame_ids[targets[index].frame] for index in batch]),
            "roles": roles,
        }
        edges = softmax(encoder.role_finder(inputs), axis=-1)[..., 1:]
        present = edges.sum(-1).min(1) > ROLE_THRESHOLD
        for row, index in enumerate(batch):
            asked = np.flatnonzero(present[row, : len(names[row])])
            left = lefts[index]
            found[index] = tuple(
                Role(
                    names[row][asked[role]],
                    int(words.starts[left + first]),
                    int(words.ends[left + last]),
                )
                for first, last, role in _best_apart(edges[row][:, asked])
            )
    return found


def _best_apart(edges: Floats) -> list[tuple[int, int, int]]:
    """First word, last word and role of the likeliest stretches that do not overlap."""
    joint = np.sqrt(np.triu(edges[0][:, :, None] * edges[1][:, None, :]))
    chosen = []
    while joint.size and joint.max() > ROLE_THRESHOLD:
        role, first, last = map(int, np.unravel_index(joint.argmax(), joint.shape))
        chosen.append((first, last, role))
        joint[role] = 0
        joint[:, : last + 1, first:] = 0
    return sorted(chosen)
