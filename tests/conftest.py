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
