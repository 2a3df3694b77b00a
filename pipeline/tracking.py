"""Tracking the states of many dialogues, on every core."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import NamedTuple

from ..corpus.records import Span, Speaker, Turn
from ..corpus.schema import Key
from ..dialogue.model import DialogueModel
from ..dialogue.records import Belief, Checks, Dialogue, in_batches
from .workers import LocalPool, cores, in_order

TURNS_A_WORKER = 20_000
"""With fewer, a process would take longer to start than it saves."""
_Block = list[list[tuple[tuple[str, int, Speaker, str], tuple[Span, ...] | None]]]
"""Of each turn, only what the tracker reads. Whole turns are slow to pickle."""


class _Tracking(NamedTuple):
    model: DialogueModel
    names: Mapping[Key, str]
    checks: Checks

    def takes_one_core(self) -> bool:
        return True

    def label(self, block: _Block) -> list[list[Belief]]:
        dialogues = [[Turn(*place, spans=spans) for place, spans in own] for own in block]
        return self.model.track(dialogues, self.names, self.checks)


def track_all(
    model: DialogueModel,
    names: Mapping[Key, str],
    checks: Checks,
    dialogues: Iterable[Dialogue],
    turns: int,
) -> Iterator[tuple[Dialogue, list[Belief]]]:
    """Each dialogue with its beliefs. `turns` is about how many they have in all."""
    task = _Tracking(replace(model, weights={}), names, checks)
    with closing(LocalPool(task, min(cores(), 1 + turns // TURNS_A_WORKER))) as pool:
        blocks = ((batch, _block_of(batch)) for batch in in_batches(dialogues))
        for batch, beliefs in in_order(pool, blocks):
            yield from zip(batch, beliefs, strict=True)


def _block_of(dialogues: Iterable[Dialogue]) -> _Block:
    return [
        [((turn.dialogue_id, turn.turn, turn.speaker, turn.text), turn.spans) for turn in own]
        for own in dialogues
    ]
