import pytest
from slotsmith.corpus.records import Utterance
from slotsmith.taggers import teacher


@pytest.mark.parametrize("language", ["en", "mul"])
def test_it_learns_roles_and_tags_new_values(travel_examples, language, monkeypatch):
    monkeypatch.setattr(teacher, "MOST_STEPS", 25)
    monkeypatch.setattr(teacher, "STEP_PIECES", 100)
    flights = [one for one in travel_examples if len(one.spans) == 2][:16]
    taught = teacher.train_teacher(flights, [], language)
    read = taught.read([Utterance(""), Utterance("a flight from madrid to tokyo please")])
    tags = ["O", *(f"{edge} {slot}" for slot in taught.slots for edge in "BI")]
    found = [tags[number] for number in read.argmax(1)]
    assert found == ["O", "O", "O", "B from", "O", "B to", "O"]
