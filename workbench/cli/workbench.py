"""Commands that start the workbench, and manage who may use it."""

import sys
from typing import Annotated, Literal

import typer

from ..sample import SAMPLE
from .learning import induction_line
from .options import Location, open_project
from .terminal import created_lines, say, say_next, say_table, shown_progress

Port = Annotated[
    int | None,
    typer.Option(min=1, max=65535, metavar="N", help="By default, 8501 or the next free one."),
]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Do not open a browser.")]
Name = Annotated[str, typer.Argument(help="The account's name.")]
Role = Literal["admin", "annotator"]
_ROLES_HELP = "Only admins import, export and delete."

users = typer.Typer(
    help="Manage accounts, which a workbench needs beyond loopback.\n\n"
    "Example: slotsmith user add admin1 --role admin -p support"
)


def demo(
    project: Annotated[
        str, typer.Option("--project", "-p", metavar="DIR", help="Where to put the project.")
    ] = "demo-project",
    no_serve: Annotated[
        bool, typer.Option("--no-serve", help="Stop before the workbench.")
    ] = False,
    port: Port = None,
    no_browser: NoBrowser = False,
) -> None:
    """Induce a schema from a bundled sample, and open the workbench.

    Example: slotsmith demo
    """
    with open_project(project, create=True) as opened:
        now, lines = opened.status(), []
        with shown_progress() as progress:
            if not now.dialogues:
                lines += opened.import_files(SAMPLE, progress=progress).lines()[:1]
            if not now.runs:
                lines.append(induction_line(opened.induce(progress=progress)))
        say([*lines, f"The project is in {opened.name}."])
    if no_serve:
        say_next("review", opened)
    else:
        review(project, port=port, no_browser=no_browser)


def review(
    project: Location,
    host: Annotated[str, typer.Option(help="Beyond loopback it needs accounts.")] = "127.0.0.1",
    port: Port = None,
    no_browser: NoBrowser = False,
    public_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Its address behind a reverse proxy.")
    ] = None,
) -> None:
    """Serve the workbench. A new project starts empty, ready for an upload.

    Example: slotsmith review -p support
    """
    from ..app.server import serve

    with open_project(project, create=True) as opened:
        say(created_lines(opened))
        serve(opened, host, port, not no_browser, public_url)


def _password() -> str:
    if sys.stdin.isatty():
        return typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    return sys.stdin.readline().rstrip("\r\n")


@users.command()
def add(
    name: Name,
    project: Location,
    role: Annotated[Role, typer.Option(help=_ROLES_HELP)] = "annotator",
) -> None:
    """Add an account. The password is asked for, or read from standard input.

    Example: slotsmith user add admin1 --role admin -p support
    """
    with open_project(project, create=True) as opened:
        opened.add_account(name, _password(), role)
    say([*created_lines(opened), f"Added the {role} {name}."])


@users.command()
def password(name: Name, project: Location) -> None:
    """Set a new password.

    Example: slotsmith user password admin1 -p support
    """
    with open_project(project) as opened:
        opened.change_account(name, password=_password())
    say([f"Changed the password of {name}."])


@users.command()
def role(
    name: Name, role: Annotated[Role, typer.Argument(help=_ROLES_HELP)], project: Location
) -> None:
    """Change an account's role.

    Example: slotsmith user role annotator1 admin -p support
    """
    with open_project(project) as opened:
        opened.change_account(name, role=role)
    say([f"{name} is now an {role}."])


@users.command()
def remove(name: Name, project: Location) -> None:
    """Remove an account. Its decisions stay.

    Example: slotsmith user remove annotator1 -p support
    """
    with open_project(project) as opened:
        opened.remove_account(name)
    say([f"Removed {name}."])


@users.command("list")
def list_accounts(project: Location) -> None:
    """List the accounts.

    Example: slotsmith user list -p support
    """
    with open_project(project) as opened:
        accounts = opened.accounts()
    if accounts:
        say_table(("name", "role"), [(account.name, account.role) for account in accounts])
    else:
        say(["There are no accounts."])
