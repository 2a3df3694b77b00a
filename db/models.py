"""The files of each kind of model. In the database they commit, copy and back up with the rest."""

from pathlib import Path

from sqlalchemy import Connection, delete, func, select

from .database import header, insert_rows, revise
from .tables import model_files


def version(connection: Connection, model: str) -> int | None:
    """Rises whenever a model is replaced. None if there is none."""
    newest = select(func.max(model_files.c.version)).where(model_files.c.model == model)
    return connection.scalar(newest)


def store(connection: Connection, model: str, folder: Path) -> None:
    revise(connection)
    following = header(connection).revision
    remove(connection, model)
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            name = path.relative_to(folder).as_posix()
            insert_rows(connection, model_files, [(model, name, following, path.read_bytes())])


def remove(connection: Connection, model: str) -> None:
    connection.execute(delete(model_files).where(model_files.c.model == model))


def rename(connection: Connection, model: str, new: str) -> None:
    remove(connection, new)
    connection.execute(model_files.update().where(model_files.c.model == model).values(model=new))


def read_file(connection: Connection, model: str, name: str) -> bytes | None:
    own = model_files.c
    return connection.scalar(select(own.content).where(own.model == model, own.name == name))


def unpack(connection: Connection, model: str, folder: Path) -> None:
    for row in connection.execute(select(model_files).where(model_files.c.model == model)):
        path = (folder / row.name).resolve()
        if path.is_relative_to(folder.resolve()):  # A project may come from a stranger.
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(row.content)
