"""A small labelled corpus of coach bookings, and what induction makes of it without the labels."""

from random import Random

import pytest
from slotsmith.corpus.records import Item, Span, Turn, Utterance
from slotsmith.pipeline.induction import InductionSettings, induce

TOWNS = ["Leeds", "Bristol", "Glasgow", "Cardiff", "Oxford", "Dublin", "York", "Liverpool"]
VALUES = {
    "from": TOWNS,
    "to": TOWNS,
    "day": ["Monday", "Tuesday", "Wednesday", "Friday", "Saturday", "Sunday"],
    "email": [f"rider{number}@example.com" for number in range(20)],
    "manner": ["asap", "pronto"],
}
PATTERNS = {
    "book": ["I need a coach from |from| to |to| on |day|", "Book me a seat to |to| from |from|"],
    "refund": ["I want my money back for the trip on |day|", "Refund the ticket to |to| |manner|"],
    "receipt": ["Send the receipt to |email|", "Could you e-mail an invoice to |email| please?"],
    "thank": ["thanks", "Thank you very much!", "great, thank you", "thanks a lot"],
}


@pytest.fixture(scope="session")
def coach_turns():
    rng, turns = Random(0), {}
    for _ in range(600):
        intent = rng.choice(list(PATTERNS))
        text, spans = rng.choice(["", "", "Hi, ", "ok "]), []
        for place, part in enumerate(rng.choice(PATTERNS[intent]).split("|")):
            said = rng.choice(VALUES[part]) if place % 2 else part
            spans += [Span(len(text), len(text + said), part)] * (place % 2)
            text += said
        turns[text] = Turn("d", 0, "user", text, intent, spans=tuple(spans))
    return list(turns.values())


@pytest.fixture(scope="session")
def coach_items(coach_turns):
    return [Item(number, Utterance(turn.text)) for number, turn in enumerate(coach_turns)]


@pytest.fixture(scope="session")
def coach_induction(coach_items):
    return induce(coach_items, InductionSettings())
