"""`python -m slotsmith.taggers.training.multilingual`: rebuild the multilingual weights."""

from pathlib import Path

import typer

from . import bundle
from .fit import Recipe, fit
from .prior import meta_train_shipped

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)


def _report(step: str, done: int, total: int | None) -> None:
    if done == total or done % 100 == 0:
        print(f"{step}: {done} of {total}", flush=True)


@app.command()
def prepare(data: Path, folder: Path) -> None:
    """Gather the training corpora, the written domains and the base model into FOLDER."""
    bundle.prepare(data, folder)


@app.command()
def train(
    folder: Path,
    output: Path,
    steps: int = Recipe.steps,
    leave_out: list[str] | None = None,
    workers: int = Recipe.workers,
) -> None:
    """Tune the encoder on a prepared FOLDER, on a GPU where there is one, into OUTPUT."""
    fit(folder, output, Recipe(steps, leave_out=tuple(leave_out or ()), workers=workers), _report)


@app.command()
def prior(folder: Path, output: Path) -> None:
    """Meta-train the prior of the encoder in OUTPUT. It needs no GPU."""
    meta_train_shipped(folder, output, _report)


app()
