"""Projects for every test folder. The sample is induced once, and each test gets a copy."""

import os
import shutil
import uuid
from contextlib import contextmanager

import pytest
from slotsmith import Project
from slotsmith.workbench.cli.workbench import SAMPLE

POSTGRES = os.environ.get("SLOTSMITH_TEST_POSTGRES")
"""The URL of a server on which the tests may create databases. `.ci/run` starts one."""


@pytest.fixture(scope="session")
def induced_template(tmp_path_factory):
    """The folder of the induced sample. Copy it: it must not change."""
    folder = tmp_path_factory.mktemp("induced")
    with Project(folder, create=True) as project:
        project.import_files(SAMPLE)
        project.induce()
    return folder


@pytest.fixture
def induced_dir(induced_template, tmp_path):
    return shutil.copytree(induced_template, tmp_path / "induced")


@pytest.fixture
def induced(induced_dir):
    with Project(induced_dir) as project:
        yield project


@contextmanager
def _empty_database():
    import psycopg
    from sqlalchemy import make_url

    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(POSTGRES, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        yield make_url(POSTGRES).set(database=name).render_as_string(hide_password=False)
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def postgres_url():
    if not POSTGRES:
        pytest.skip("SLOTSMITH_TEST_POSTGRES names no server")
    with _empty_database() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    """An empty place for a project, once in each kind of database."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres_url")
    return str(tmp_path / "project")


@pytest.fixture
def project(location):
    with Project(location, create=True) as opened:
        yield opened


@pytest.fixture(scope="session")
def travel_examples():
    """Bookings in which roles, context and scripts without spaces all matter."""
    import random

    from slotsmith.corpus.records import Span, Utterance
    from slotsmith.taggers.examples import Example

    rng = random.Random(0)
    cities = ["paris", "rome", "new york", "oslo", "los angeles", "lima", "cairo", "boston"]
    values = dict.fromkeys(["from", "to"], cities) | {"城市": ["北京", "上海", "广州", "深圳"]}
    values |= dict.fromkeys(["people", "nights"], ("2", "3", "4", "5", "6"))
    patterns = [
        ("fly", "", "a flight from |from| to |to| please"),
        ("fly", "", "i need to go to |to| from |from|"),
        ("fly", "", "我想去|城市|出差"),
        ("inform", "How many people are travelling?", "|people|"),
        ("inform", "And for how many nights?", "|nights|"),
        ("thank", "Your trip is booked.", "thank you very much"),
        ("thank", "", "thanks, bye"),
    ]
    examples = []
    for intent, context, pattern in patterns * 60:
        text, spans = "", []
        for index, part in enumerate(pattern.split("|")):
            said = rng.choice(values[part]) if index % 2 else part
            spans += [Span(len(text), len(text + said), part)] * (index % 2)
            text += said
        examples.append(Example(Utterance(text, context), tuple(spans), {intent: 1.0}))
    return examples


@pytest.fixture(scope="session")
def travel_model(travel_examples, tmp_path_factory):
    """A model folder. Do not change it."""
    from slotsmith.corpus.decisions import Knowledge
    from slotsmith.pipeline.labelling.labeller import Labeller
    from slotsmith.taggers.cnn import train_tagger

    folder = tmp_path_factory.mktemp("travel-model")
    Labeller(train_tagger(travel_examples), Knowledge(synonyms={("to", "rome"): "roma"})).save(
        folder
    )
    return folder


@pytest.fixture(scope="session")
def diner_dialogues():
    """Restaurant chats with every label: spans, intents, states, requests and the system's acts."""
    import random

    from slotsmith.corpus.records import Span, Turn

    rng = random.Random(0)
    values = {
        "food": ["thai", "greek", "italian", "indian", "french", "korean"],
        "area": ["north", "south", "east", "west"],
    }
    openings = ["i want |food| food", "looking for |food| food please", "a place with |food| food"]
    waivers = ["i don't care", "it doesn't matter", "anywhere is fine", "no preference, thanks"]
    asking = {
        "phone": ["what is their phone?", "their phone please", "can i have the phone?", "phone?"],
        "address": ["what is the address?", "the address please", "give me their address"],
    }

    def turns(name):
        state = {}

        def user(pattern, intent, acts=()):
            text, spans = "", []
            for index, part in enumerate(pattern.split("|")):
                if index % 2:
                    state[part] = rng.choice(values[part])
                    spans.append(Span(len(text), len(text + state[part]), part))
                text += state[part] if index % 2 else part
            return "user", text, intent, None, None, tuple(spans), acts, dict(state)

        def system(text, act):
            return "system", text, None, None, None, None, (act,)

        yield user(rng.choice(openings), "inform")
        yield system(rng.choice(["Which area do you prefer?", "What area suits you?"]), "request")
        if rng.random() < 0.3:
            state["area"] = "dontcare"
            yield user(rng.choice(waivers), "inform")
        else:
            yield user(rng.choice(["the |area| please", "|area|"]), "inform")
        venue = rng.choice(["Blue Lantern", "Old Mill", "Copper Pot"])
        yield system(f"I suggest {venue}, which serves {state['food']} food.", "offer")
        wanted = rng.choice(list(asking))
        yield user(rng.choice(asking[wanted]), "ask", (f"request({wanted})",))
        detail = f"0{rng.randrange(10**9)}" if wanted == "phone" else f"{name[6:]} Quay Road"
        yield system(f"Their {wanted} is {detail}.", "inform")
        yield user(rng.choice(["thanks, bye", "thank you"]), "thank")
        yield system("Goodbye, and enjoy your meal.", "bye")

    names = [f"diner-{number}" for number in range(60)]
    return [[Turn(name, at, *fields) for at, fields in enumerate(turns(name))] for name in names]


@pytest.fixture(scope="session")
def diner_files(diner_dialogues, tmp_path_factory):
    """`gold.jsonl` has every label, and `spans.jsonl` only spans and intents."""
    from dataclasses import replace

    from slotsmith.corpus.writers import write_turns

    folder = tmp_path_factory.mktemp("diner-files")
    turns = [turn for dialogue in diner_dialogues for turn in dialogue]
    write_turns(turns, folder / "gold.jsonl")
    write_turns((replace(turn, acts=None, state=None) for turn in turns), folder / "spans.jsonl")
    return folder


@pytest.fixture(scope="session")
def diner_template(diner_files, tmp_path_factory):
    """The folder of a project with a dialogue model, which has seen no state or act. Copy it."""
    folder = tmp_path_factory.mktemp("diner")
    with Project(folder, create=True) as project, pytest.MonkeyPatch.context() as patch:
        # So few wordings need no tuned encoder, which would take longer than all the rest.
        patch.setattr("slotsmith.pipeline.learning.distillation.FEWEST_TO_TUNE", float("inf"))
        project.import_files(diner_files / "spans.jsonl")
        project.train_dialogue(effort=0.4)
    return folder
