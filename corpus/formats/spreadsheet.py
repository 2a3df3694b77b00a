"""Cells that a spreadsheet shows as text and never runs."""

import re

CSV_COLUMNS = (
    *("dialogue_id", "turn", "speaker", "text", "intent", "intent_confidence", "intent_source"),
    *("spans", "acts", "state", "acts_source", "state_source"),
)
# A cell that already looks guarded is guarded again, which makes the guard reversible.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def guard(cell: str) -> str:
    return f"'{cell}" if not cell[:1].isalnum() and _FORMULA.match(cell) else cell


def unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
