"""Keeping the names of system turns through a new training, whose codes cut across the old groups.

The turns with one name form a group of their own, numbered after the first latent's values.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..corpus.schema import Key
from .actions import Code

Heads = Mapping[str, int]
"""The first place of a regrouped code: by the start of the network's code, and by the digest of a
wording that is an exception to that."""


class Regrouping(NamedTuple):
    heads: Heads
    labels: dict[int, Key | None]
    """By the head of each group of named turns. None is for rejected ones."""


def regrouped(heads: Heads, code: Code, digest: str = "") -> Code:
    keys = digest, *reversed(_starts(code))
    head = next((heads[key] for key in keys if key in heads), code[0])
    return code if head == code[0] else (head, *code[:-1])


def learn_regrouping(
    codes: Sequence[Code], digests: Sequence[str], named: Mapping[int, Key | None], first_free: int
) -> Regrouping:
    """`named` is by place. A new wording follows the majority of the turns that share its code."""
    numbers = {label: first_free + n for n, label in enumerate(dict.fromkeys(named.values()))}
    votes: dict[str, Counter[int]] = defaultdict(Counter)
    for place, (code, digest) in enumerate(zip(codes, digests, strict=True) if named else ()):
        for key in (digest, *_starts(code)):
            votes[key][numbers[named[place]] if place in named else code[0]] += 1
    heads = {key: tally.most_common(1)[0][0] for key, tally in votes.items()}
    for code, digest in zip(codes, digests, strict=True):
        if digest in heads and heads[digest] == heads[_starts(code)[-1]]:
            del heads[digest]
    return Regrouping(heads, {head: label for label, head in numbers.items()})


def _starts(code: Code) -> list[str]:
    return [".".join(map(str, code[:depth])) for depth in range(1, len(code) + 1)]
