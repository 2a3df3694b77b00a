import re

import pytest
import torch
from slotsmith.corpus.records import Span, Utterance
from slotsmith.taggers.examples import Example


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """These tests are many small operations, and each would wait for a thread on a busy core."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def example():
    """Makes an example of an intent and a text with mentions such as [Oslo|city]."""

    def make(intent, marked):
        text, spans = "", []
        for plain, value, slot in re.findall(r"([^[]*)(?:\[(.*?)\|(.*?)\])?", marked):
            text += plain + value
            if slot:
                spans.append(Span(len(text) - len(value), len(text), slot))
        return Example(Utterance(text), tuple(spans), intent and {intent: 1.0})

    return make
