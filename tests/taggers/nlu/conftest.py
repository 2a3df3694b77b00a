import re

import pytest
from slotsmith.corpus.records import Span, Utterance
from slotsmith.taggers.cnn import Lesson


@pytest.fixture(scope="session")
def lesson():
    """Makes a lesson of an intent and a text with mentions such as [Oslo|city]."""

    def make(intent, marked):
        text, spans = "", []
        for plain, value, slot in re.findall(r"([^[]*)(?:\[(.*?)\|(.*?)\])?", marked):
            text += plain + value
            if slot:
                spans.append(Span(len(text) - len(value), len(text), slot))
        return Lesson(Utterance(text), tuple(spans), intent and {intent: 1.0})

    return make
