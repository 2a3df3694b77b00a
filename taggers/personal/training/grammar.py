"""The model-written text: a small grammar for each language, expanded into tagged text.

In a file, `@ maker: a | b` lists what a field is called, `= symbol` heads a symbol's wordings, one
a line, `[a|b]` is a choice, `{x}` is a symbol or an invented value, and `>>` parts two turns.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from random import Random
from typing import NamedTuple

Tagged = list[tuple[str, str | None]]
"""Stretches of text, each with its tag. None teaches nothing."""
Maker = Callable[[], Tagged]
FOLDER = Path(__file__).parent / "text"
PLAIN = "O"
_INNERMOST = re.compile(r"\[([^][]*)\]")
_SYMBOL = re.compile(r"\{(\w+)\}")


class Grammar(NamedTuple):
    fields: dict[str, list[str]]
    symbols: dict[str, list[str]]


def read_grammar(path: Path) -> Grammar:
    grammar = Grammar({}, {})
    wordings: list[str] = []
    for line in path.read_text("utf-8").splitlines():
        if line.startswith("@ "):
            maker, _, labels = line[2:].partition(": ")
            grammar.fields[maker] = labels.split(" | ")
        elif line.startswith("= "):
            wordings = grammar.symbols[line[2:]] = []
        elif line and not line.startswith("# "):
            wordings.append(line.replace("\\n", "\n"))
    return grammar


def choose(wording: str, random: Random) -> str:
    """With every choice made."""
    while "[" in wording:
        wording = _INNERMOST.sub(lambda choice: random.choice(choice[1].split("|")), wording)
    return wording


def expand(wording: str, grammar: Grammar, makers: Mapping[str, Maker], random: Random) -> Tagged:
    tagged: Tagged = []
    for place, part in enumerate(_SYMBOL.split(choose(wording, random))):
        if place % 2 == 0:
            tagged.append((part, PLAIN))
        elif part in grammar.symbols:
            tagged += expand(random.choice(grammar.symbols[part]), grammar, makers, random)
        else:
            tagged += makers[part]()
    return tagged


def text_of(tagged: Tagged) -> str:
    return "".join(text for text, _ in tagged)
