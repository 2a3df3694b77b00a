"""`python -m slotsmith.taggers.training.multilingual`: rebuild the multilingual weights."""

from dataclasses import replace
from pathlib import Path

import typer

from ..fit import print_progress
from . import bundle
from .fit import RECIPE, fit
from .prior import meta_train_shipped

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)


@app.command()
def prepare(data: Path, folder: Path) -> None:
    """Gather the training corpora, the written domains and the base model into FOLDER."""
    bundle.prepare(data, folder)


@app.command()
def train(
    folder: Path,
    output: Path,
    steps: int = RECIPE.steps,
    leave_out: list[str] | None = None,
    workers: int = RECIPE.workers,
) -> None:
    """Tune the encoder on a prepared FOLDER, on a GPU where there is one, into OUTPUT."""
    recipe = replace(RECIPE, steps=steps, leave_out=tuple(leave_out or ()), workers=workers)
    fit(folder, output, recipe, print_progress)


@app.command()
def prior(folder: Path, output: Path) -> None:
    """Meta-train the prior of the encoder in OUTPUT. It needs no GPU."""
    meta_train_shipped(folder, output, print_progress)


app()
