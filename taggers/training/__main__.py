"""`python -m slotsmith.taggers.training`: rebuild the shipped encoder weights."""

from pathlib import Path

import typer

from . import bundle
from .fit import Recipe, fit, print_progress

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)


@app.command()
def prepare(framenet: Path, split: Path, data: Path, folder: Path) -> None:
    """Gather FrameNet 1.7, the training corpora and the base model into FOLDER."""
    bundle.prepare(framenet, split, data, folder)


@app.command()
def train(
    folder: Path,
    output: Path,
    steps: int = Recipe.steps,
    rate: float = Recipe.rate,
    frames: bool = Recipe.frames,
    dialogue_share: float = Recipe.dialogue_share,
    leave_out: list[str] | None = None,
    workers: int = Recipe.workers,
) -> None:
    """Train on a prepared FOLDER, on a GPU where there is one, and write the weights to OUTPUT."""
    recipe = Recipe(
        steps=steps,
        rate=rate,
        frames=frames,
        dialogue_share=dialogue_share,
        leave_out=tuple(leave_out or ()),
        workers=workers,
    )
    fit(folder, output, recipe, print_progress)


app()
