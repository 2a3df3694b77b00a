"""The output so far, kept so that an interrupted run can go on.

Each block's result is appended to the files, and then a line about it to the journal. A later run
keeps a result only if the block, the task and the bytes on disk are all as that line says.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from zlib import crc32

import orjson
from filelock import FileLock, Timeout

from ...corpus.errors import SlotsmithError
from ...corpus.reports import Note
from .work import BlockResult, BlockSummary


class Journal:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self.output, self.unsure = folder / "output", folder / "unsure"
        paths = self.output, self.unsure, folder / "journal"
        self._files = [stack.enter_context(path.open("a+b")) for path in paths]
        for file in self._files:
            file.seek(0)
        self._replaying = True

    def replay(self, digest: str) -> BlockSummary | None:
        """The next block's summary if it is finished. Replay ends at the first that is not."""
        if not self._replaying:
            return None
        ends = [file.tell() for file in self._files]
        *files, journal = self._files
        try:
            line = journal.readline()
            recorded, parts, (*counts, left_out, warnings, masked) = orjson.loads(line)
            if (
                recorded == digest
                and line.endswith(b"\n")
                and all(
                    crc32(file.read(size)) == checksum
                    for file, (size, checksum) in zip(files, parts, strict=True)
                )
            ):
                notes = [[Note(*note) for note in notes] for notes in (left_out, warnings)]
                return BlockSummary._make([*counts, *notes, masked])
        except ValueError:
            pass  # the journal ends here, perhaps in mid-line
        for file, end in zip(self._files, ends, strict=True):
            file.seek(end)
        self.stop_replaying()
        return None

    def stop_replaying(self) -> None:
        """Drop whatever an earlier run wrote beyond this point."""
        self._replaying = False
        for file in self._files:
            file.truncate(file.tell())

    def append(self, digest: str, labelled: BlockResult) -> None:
        parts = labelled.output, labelled.unsure
        entry = digest, [(len(part), crc32(part)) for part in parts], labelled.summary
        line = orjson.dumps(entry, default=list, option=orjson.OPT_APPEND_NEWLINE)
        for file, content in zip(self._files, (*parts, line), strict=True):
            file.write(content)
            file.flush()

    def discard(self) -> None:
        """Leave nothing to resume."""
        self._files[-1].truncate(0)

    def close(self) -> None:
        self.stop_replaying()
        for file in self._files:
            file.close()


@contextmanager
def open_journal(output: Path) -> Iterator[Journal]:
    """In a hidden folder beside the output, which stays only where there is work to resume."""
    folder = output.with_name(f".{output.name}.partial")
    folder.parent.mkdir(parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    lock = FileLock(folder / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise SlotsmithError(f"Another run is writing {output}.") from None
    finished = False
    try:
        with ExitStack() as stack:
            yield Journal(folder, stack)
        finished = True
    finally:
        # Under the lock, and the lock last, since another run may be starting.
        with suppress(OSError):
            if finished or not (folder / "journal").stat().st_size:
                for file in sorted(folder.iterdir(), key=lambda file: file.name == "lock"):
                    file.unlink()
        lock.release()
        with suppress(OSError):
            folder.rmdir()
