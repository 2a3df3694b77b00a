"""The command that maps how conversations flow."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ...corpus.atomic import staged
from ...corpus.errors import SlotsmithError
from .options import Location, open_project
from .terminal import say, say_if_behind, shown_progress

_PATHS_PRINTED = 5


def flow(
    project: Location,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="OUT", help="The SVG; the JSON goes beside it."),
    ] = Path("flow.svg"),
    nodes: Annotated[
        int, typer.Option(min=2, max=60, metavar="N", help="Rarer ones are drawn as (other).")
    ] = 24,
) -> None:
    """Map which user intents and system acts follow which, as SVG and JSON.

    Example: slotsmith flow -p support -o flow.svg
    """
    if output.suffix.lower() not in (".svg", ".json"):
        if output.suffix and not output.is_dir():
            raise SlotsmithError(f"The map is written as .svg and .json, not {output.suffix}.")
        output /= "flow.svg"
    with open_project(project) as opened, shown_progress() as progress:
        whole, drawn = opened.flow(None, progress), opened.flow(nodes)
        say_if_behind(opened, "dialogue")
    from ...dialogue.drawing import draw_flow

    with staged(output) as stand_in:
        stand_in.with_suffix(".svg").write_text(draw_flow(drawn), "utf-8")
        described = json.dumps(whole.as_json(), ensure_ascii=False)
        stand_in.with_suffix(".json").write_text(described + "\n", "utf-8")
    names = {node.id: node.name for node in whole.nodes}
    say(
        [
            *(
                f"{path.dialogues:>7,}  {' → '.join(names[node] for node in path.nodes[1:])}"
                for path in whole.paths[:_PATHS_PRINTED]
            ),
            f"Wrote {output.with_suffix('.svg')} and {output.with_suffix('.json')}.",
        ]
    )
