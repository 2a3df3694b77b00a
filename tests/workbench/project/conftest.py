"""A small project whose clusters are known in advance, and whose tagger is real."""

import itertools
import json

import pytest
from slotsmith.corpus.progress import silent
from slotsmith.corpus.records import Span, Utterance
from slotsmith.corpus.schema import Cluster
from slotsmith.workbench.project.pending import PendingRuns
from slotsmith.workbench.project.suggestions import tagged_by

FOODS = ["thai", "greek", "pizza", "sushi"]
DAYS = ["monday", "friday", "sunday"]
CLUSTERS = [
    Cluster("food", "slot", "food", evidence={"Values": "thai, greek"}),
    Cluster("day", "slot", "day"),
    Cluster("wish", "intent", "wish"),
    Cluster("book", "intent", "book", "wish"),
    Cluster("order", "intent", "order", "wish"),
    Cluster("bye", "intent", "bye"),
]


def user_turns():
    """Twelve dialogues, in which each food is booked for each day, ordered, and thanked for."""
    for food, day in itertools.product(FOODS, DAYS):
        yield (
            f"{food}-{day}",
            [
                (f"book {food} for {day}", "book"),
                (f"please deliver {food} now", "order"),
                ("thanks and goodbye", "bye"),
            ],
        )


@pytest.fixture(scope="session")
def tagger():
    from slotsmith.taggers.cnn import TaggerSettings, train_tagger
    from slotsmith.taggers.examples import Example

    slots = dict.fromkeys(FOODS, "food") | dict.fromkeys(DAYS, "day")
    examples = [
        Example(
            Utterance(text, context),
            tuple(
                Span(text.index(word), text.index(word) + len(word), slots[word])
                for word in text.split()
                if word in slots
            ),
            {intent: 1.0},
        )
        for _, said in user_turns()
        for text, intent in said
        for context in ("", "Anything else?")
    ]
    return train_tagger(examples, TaggerSettings(), silent)


@pytest.fixture
def log_file(tmp_path):
    """Writes dialogues, given as lists of texts that alternate between user and system."""
    numbers = itertools.count()

    def write(dialogues):
        path = tmp_path / f"log{next(numbers)}.jsonl"
        with path.open("w") as file:
            for name, turns in dialogues.items():
                for number, turn in enumerate(turns):
                    row = {"dialogue_id": name, "turn": number}
                    row["speaker"] = "system" if number % 2 else "user"
                    row |= turn if isinstance(turn, dict) else {"text": turn}
                    print(json.dumps(row), file=file)
        return path

    return write


@pytest.fixture
def propose(tagger):
    """Stores the known clusters as an induction."""

    def store(project, clusters=CLUSTERS, progress=silent):
        workspace = project._workspace
        pending = PendingRuns(workspace, ["induce"], progress)
        pending.add("induce", workspace.state(), {}, tagged_by(tagger), tagger.save, clusters)
        pending.commit()

    return store


@pytest.fixture
def orders(project, log_file):
    dialogues = {
        name: [text for said, _ in turns for text in (said, "Anything else?")]
        for name, turns in user_turns()
    }
    project.import_files(log_file(dialogues))
    return project


@pytest.fixture
def shop(orders, propose):
    propose(orders)
    return orders


@pytest.fixture
def exported(tmp_path):
    def export(project):
        project.export(tmp_path / "export.jsonl")
        return (tmp_path / "export.jsonl").read_bytes()

    return export


@pytest.fixture
def said():
    """The intent and the mentions of a dialogue's turn, as names and words."""

    def labels(project, dialogue_id, turn=0):
        view = project.dialogue(dialogue_id)[turn]
        spans = view.labelling.spans or ()
        return view.labelling.intent, {view.text[s.start : s.end]: s.slot for s in spans}

    return labels
