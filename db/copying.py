"""A whole project from one database into another, of either kind."""

from sqlalchemy import delete

from ..corpus.errors import SlotsmithError
from ..corpus.progress import Progress
from .database import Database, insert_rows, is_unused
from .tables import metadata, project


def copy_all(source: Database, target: Database, progress: Progress) -> None:
    """The copy shows one moment, even while people work, and appears whole or not at all."""
    with source.read() as reading, target.write() as writing:
        if not is_unused(writing):
            raise SlotsmithError(f"{target.name} already holds a project. Copy to an empty place.")
        writing.execute(delete(project))
        for done, table in enumerate(metadata.sorted_tables):
            progress("Copying tables", done, len(metadata.tables))
            with reading.execute(table.select(), execution_options={"yield_per": 5000}) as result:
                for rows in result.partitions():
                    insert_rows(writing, table, [tuple(row) for row in rows])
    target.analyse()
