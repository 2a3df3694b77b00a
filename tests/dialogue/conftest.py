import re
from dataclasses import replace

import pytest
from slotsmith.corpus.records import Span, Turn


@pytest.fixture(scope="session")
def chat():
    """Makes a dialogue of lines. The system's start with `>`, and `[text](slot)` is a span."""

    def turn(name, number, line):
        if line.startswith(">"):
            return Turn(name, number, "system", line[1:].strip())
        text, spans = "", []
        for plain, mention, slot in re.findall(r"([^[]*)(?:\[(.*?)\]\((.*?)\))?", line):
            text += plain
            spans += [Span(len(text), len(text + mention), slot)] * bool(slot)
            text += mention
        return Turn(name, number, "user", text, spans=tuple(spans))

    return lambda *lines, name="chat": [turn(name, *pair) for pair in enumerate(lines)]


@pytest.fixture(scope="session")
def spans_only(diner_dialogues):
    return [[replace(turn, acts=None, state=None) for turn in own] for own in diner_dialogues]
