from itertools import product
from random import Random

from slotsmith.corpus.records import Item, Utterance
from slotsmith.pipeline.induction import coverage


def test_rare_requests_enter_the_sample_and_rare_values_do_not(monkeypatch):
    monkeypatch.setattr(coverage, "_TURNS_FOR_VALUES", 200)
    monkeypatch.setattr(coverage, "RARE_PAIR", 1 / 200)
    common = [f"where is my order {number}" for number in range(100_000, 103_000)]
    common += [f"my e-mail is guest{number}@example.com" for number in range(3000)]
    rare = [
        f"{opening} delete all {what}"
        for opening, what in product(
            ["please", "can you", "you should", "kindly", "you must"],
            ["personal data", "stored data", "stored details", "personal details"],
        )
    ]
    items = [Item(number, Utterance(text)) for number, text in enumerate(common + rare)]
    sample = {item.utterance.text for item in coverage.covering_sample(items, 200, "en", Random(0))}
    assert len(sample) == 200
    assert sample >= set(rare)
