"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ...corpus.errors import SlotsmithError
from ...corpus.readers import COLUMN_ROLES, DATE_ORDERS, READ_FORMATS, ReadOptions
from ...corpus.writers import WRITE_FORMATS

if TYPE_CHECKING:
    from ..project import Project

PROJECT_VARIABLE = "SLOTSMITH_PROJECT"
PROJECT = typer.Option(
    "--project",
    "-p",
    envvar=PROJECT_VARIABLE,
    metavar="DIR",
    help="The project's folder, or its postgresql:// URL.",
)
Location = Annotated[str, PROJECT]
Files = Annotated[
    list[str], typer.Argument(metavar="FILE", help="Files, folders, or - for standard input.")
]
Gold = Annotated[list[str], typer.Argument(metavar="GOLD", help="Files with labels.")]
Output = Annotated[
    str, typer.Option("--output", "-o", metavar="OUT", help="A file, or - for standard output.")
]
Format = Annotated[
    str | None,
    typer.Option(metavar="NAME", help=f"{', '.join(WRITE_FORMATS)}. By default, from the suffix."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, metavar="N", help="For random choices.")]
Model = Annotated[
    Literal["cnn", "nlu", "dialogue"],
    typer.Option(
        help="cnn is fast. nlu is accurate, also from a few examples. "
        "dialogue adds the state, requests and acts to cnn."
    ),
]
MinConfidence = Annotated[
    float, typer.Option(metavar="P", help="Keep only labels that are at least this sure.")
]
Language = Annotated[
    str | None,
    typer.Option(metavar="CODE", help="Such as en or es, in place of detecting it. auto detects."),
]
Redact = Annotated[
    bool,
    typer.Option("--redact", help="Mask names, addresses, numbers, secrets and personal slots."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def existing_file(help: str) -> Any:
    return typer.Option(metavar="FILE", exists=True, dir_okay=False, help=help)


def open_project(location: str, create: bool = False) -> "Project":
    from ..project import Project

    return Project(location, create)


def _read_options(
    input_format: Annotated[
        str | None,
        typer.Option(metavar="NAME", help=f"{', '.join(READ_FORMATS)}. By default, recognised."),
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Such as cp1252. Needed where it is in doubt."),
    ] = None,
    date_order: Annotated[
        str | None,
        typer.Option(
            metavar="|".join(DATE_ORDERS),
            help="Whether 03/04/2026 has the day (dmy) or the month (mdy) first, where no date in "
            "the file shows it.",
        ),
    ] = None,
    sheet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME", help=f"A table's column for {', '.join(COLUMN_ROLES)}. Repeatable."
        ),
    ] = None,
    user_speaker: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A customer's name. Repeatable.")
    ] = None,
    system_speaker: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="An agent's or bot's name. Repeatable.")
    ] = None,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Report unreadable records, and go on.")
    ] = False,
) -> ReadOptions:
    columns = {}
    for pair in column or ():
        role, equals, name = pair.partition("=")
        if not equals:
            raise SlotsmithError(f"--column takes ROLE=NAME, such as text={pair}.")
        columns[role.strip().lower()] = name
    return ReadOptions(
        format=input_format,
        encoding=encoding,
        date_order=date_order,
        sheet=sheet,
        columns=columns,
        user_speakers=user_speaker or (),
        system_speakers=system_speaker or (),
        skip_bad=skip_bad,
    )


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the flags for reading. It receives them as its first parameter."""
    flags = inspect.signature(_read_options).parameters

    @wraps(command)
    def with_flags(**given: Any) -> None:
        command(_read_options(**{name: given.pop(name) for name in flags}), **given)

    _, *own = inspect.signature(command).parameters.values()
    with_flags.__signature__ = inspect.Signature([*own, *flags.values()])  # type: ignore[attr-defined]
    with_flags.__annotations__ = command.__annotations__ | _read_options.__annotations__
    return with_flags
