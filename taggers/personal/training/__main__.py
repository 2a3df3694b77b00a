"""`python -m slotsmith.taggers.personal.training DATA FOLDER`, with `--multilingual` or without."""

from pathlib import Path

import typer

from .fit import train


def main(
    data: Path, folder: Path, multilingual: bool = False, turns: int = 0, epochs: int = 0
) -> None:
    """Train a detector of personal data on the corpora in DATA and the written text."""
    # Encoding a turn with the multilingual encoder costs more than learning from it again.
    usual_turns, usual_epochs = (40_000, 4) if multilingual else (480_000, 1)
    train(
        data,
        folder,
        not multilingual,
        turns or usual_turns,
        epochs or usual_epochs,
        lambda step, done, total: typer.echo(f"{step}: {done:,} of {total:,} turns"),
    )


if __name__ == "__main__":
    typer.run(main)
