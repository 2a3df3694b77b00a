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
def travel_lessons():
    """Bookings in which roles, context and scripts without spaces all matter."""
    import random

    from slotsmith.corpus.records import Span, Utterance
    from slotsmith.taggers.cnn import Lesson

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
    lessons = []
    for intent, context, pattern in patterns * 60:
        text, spans = "", []
        for index, part in enumerate(pattern.split("|")):
            said = rng.choice(values[part]) if index % 2 else part
            spans += [Span(len(text), len(text + said), part)] * (index % 2)
            text += said
        lessons.append(Lesson(Utterance(text, context), tuple(spans), {intent: 1.0}))
    return lessons


@pytest.fixture(scope="session")
def travel_model(travel_lessons, tmp_path_factory):
    """A model folder. Do not change it."""
    from slotsmith.corpus.decisions import Knowledge
    from slotsmith.pipeline.labeller import Labeller
    from slotsmith.taggers.cnn import train_tagger

    folder = tmp_path_factory.mktemp("travel-model")
    Labeller(train_tagger(travel_lessons), Knowledge(synonyms={("to", "rome"): "roma"})).save(
        folder
    )
    return folder
