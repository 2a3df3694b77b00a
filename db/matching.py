"""Which stored dialogues and turns an incoming dialogue repeats."""

from dataclasses import dataclass, field

from ..corpus.identity import other_ids, part_id
from ..corpus.merging import Merge, merge
from ..corpus.records import Speaker, Turn
from .turn_rows import TurnRow


@dataclass
class StoredDialogue:
    name: str
    rows: list[TurnRow] = field(default_factory=list)
    """In the dialogue's order."""

    def merged_with(self, dialogue: list[Turn]) -> Merge | None:
        return merge([self._turn(row) for row in self.rows], dialogue)

    def _turn(self, row: TurnRow) -> Turn:
        speaker: Speaker = "user" if row.is_user else "system"
        said = self.name, row.position, speaker, row.text
        return Turn(*said, time=row.time, ambiguous_time=row.ambiguous_time)


def shares_turns(merged: Merge | None) -> bool:
    return merged is not None and merged.basis != "continuation"


def related_ids(dialogue: list[Turn], merged: Merge | None) -> list[str]:
    """The other ids under which a dialogue, or a part of it that is new here, may be stored."""
    added = [dialogue[new or 0] for old, new in merged.places if old is None] if merged else []
    names = [part_id(turn) for turn in added if turn.speaker == "user"]
    return list(dict.fromkeys(names if shares_turns(merged) else names + other_ids(dialogue)))


def absorb(part: StoredDialogue, dialogue: list[Turn], rows: dict[int | None, TurnRow]) -> bool:
    """Pair a part that was stored apart with the turns that repeat it, if there are such turns."""
    for start in range(len(dialogue) - len(part.rows) + 1):
        if all(
            at not in rows and says(row, dialogue[at]) and row.time in (None, dialogue[at].time)
            for at, row in enumerate(part.rows, start)
        ):
            rows.update(enumerate(part.rows, start))
            return True
    return False


def says(row: TurnRow, turn: Turn) -> bool:
    return row.text == turn.text and row.is_user == (turn.speaker == "user")
