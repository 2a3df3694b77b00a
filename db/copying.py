"""A whole project from one database into another, of either kind."""

from pathlib import Path

from sqlalchemy import Connection, delete

from ..corpus.errors import SlotsmithError
from ..corpus.progress import SAVING, Progress
from .database import Database, analyse, insert_rows, is_unused, name_of
from .tables import metadata, project


def copy_all(source: Database, location: str | Path, progress: Progress) -> None:
    """The copy shows one moment, even while people work, and appears whole or not at all."""

    def fill(writing: Connection) -> None:
        if not is_unused(writing):
            raise SlotsmithError(
                f"{name_of(location)} already holds a project. Copy to an empty place."
            )
        writing.execute(delete(project))
        with source.read() as reading:
            for done, table in enumerate(metadata.sorted_tables):
                progress("Copying tables", done, len(metadata.tables))
                with reading.execute(
                    table.select(), execution_options={"yield_per": 5000}
                ) as result:
                    for rows in result.partitions():
                        insert_rows(writing, table, [tuple(row) for row in rows])
        analyse(writing)
        progress(SAVING, 0, None)

    Database(location, create=True, fill=fill).close()
