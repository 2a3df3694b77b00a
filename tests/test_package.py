"""What users install: a wheel or a git URL, far from the checkout."""

import ast
import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = ("corpus/", "db/", "dialogue/", "pipeline/", "taggers/", "workbench/")


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The checkout's files as they are now, in a repository of their own."""
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    copy = tmp_path_factory.mktemp("source")
    names = [
        name
        for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines()
        if (ROOT / name).exists()
    ]
    for name in names:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    git = "git", "-c", "user.name=test", "-c", "user.email=", "-c", "core.compression=0"
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        run(*git, *step, cwd=copy)
    return copy, names


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(
        sys.executable,
        "-m",
        "build",
        "--wheel",
        "--no-isolation",
        "-o",
        folder,
        source[0],
        cwd=folder,
    )
    return next(folder.glob("*.whl"))


def install(requirement, folder):
    """Into a new environment, which borrows this one's libraries but not its slotsmith.

    The folder also gets modules of the user's own, under the names of the package's folders.
    """
    venv.create(folder / "env", symlinks=True)
    packages = next(folder.glob("env/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    flags = "--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--ignore-installed"
    run(folder / "env/bin/python", "-m", "pip", "install", *flags, requirement, cwd=folder)
    where = run(
        folder / "env/bin/python", "-c", "import slotsmith as s; print(s.__file__)", cwd=folder
    )
    assert Path(where.strip()).is_relative_to(packages)
    for name in FOLDERS:
        (folder / f"{name[:-1]}.py").write_text("raise SystemExit('A module of the user ran.')")
    return folder / "env/bin/slotsmith"


def test_the_wheel_holds_the_package_and_nothing_else(source, wheel):
    wanted = {f"slotsmith/{n}" for n in source[1] if n.startswith(FOLDERS) or n == "__init__.py"}
    assert {
        name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name
    } == wanted


def test_the_declared_dependencies_are_those_that_are_imported(source):
    def names(requirements):
        return {re.match(r"[\w-]+", one)[0].lower().replace("_", "-") for one in requirements}

    modules = set()
    for name in source[1]:
        if name.startswith(FOLDERS) and name.endswith(".py"):
            for node in ast.walk(ast.parse((ROOT / name).read_bytes())):
                if isinstance(node, ast.Import):
                    modules.update(alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    modules.add(node.module.partition(".")[0])
    providers = packages_distributions()
    imported = names(providers[module][0] for module in modules - sys.stdlib_module_names)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    declared = names(project["dependencies"])
    assert declared <= imported
    assert imported - declared <= names([*extras["cluster"], *extras["training"], "distributed"])


def test_the_main_job_runs_from_a_wheel(wheel, tmp_path):
    slotsmith = install(wheel, tmp_path)
    run(slotsmith, "demo", "--no-serve", cwd=tmp_path)
    run(slotsmith, "export", "-p", "demo-project", "-o", "out.jsonl", cwd=tmp_path)
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_bytes().splitlines()]
    assert sum(bool(row["spans"] and row["intent"]) for row in rows) > 100


def test_a_git_url_installs_and_labels(source, induced_dir, tmp_path):
    slotsmith = install(f"git+{source[0].as_uri()}", tmp_path)
    (tmp_path / "new.csv").write_text("text\nWhere is my order?\n")
    labelled = run(slotsmith, "label", "new.csv", "-p", induced_dir, "-o", "-", cwd=tmp_path)
    assert json.loads(labelled)["intent_source"] == "model"
