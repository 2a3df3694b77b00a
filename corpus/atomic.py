"""Files that appear whole or not at all, and folders that go when the work is done."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copymode, rmtree
from tempfile import TemporaryDirectory, gettempdir
from zipfile import BadZipFile, ZipFile
from zlib import crc32

from .errors import SlotsmithError
from .limits import unpacked_limit


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a stand-in for `path` in a hidden folder beside it.

    When the block ends well, that file and any written next to it take their places.
    """
    path = Path(os.path.expanduser(path))
    if file := next((one for one in path.parents if os.path.isfile(one)), None):
        raise SlotsmithError(f"Cannot write into {file}: it is a file, not a folder.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        prefix = f".partial-{crc32(os.fsencode(path.name)):08x}-"
        for abandoned in path.parent.glob(f"{prefix}*"):  # by a run that was killed
            rmtree(abandoned, ignore_errors=True)
        with TemporaryDirectory(prefix=prefix, dir=path.parent) as folder:
            yield Path(folder, path.name)
            files = sorted(file for file in Path(folder).rglob("*") if file.is_file())
            moves = {file: path.parent / file.relative_to(folder) for file in files}
            for file, target in moves.items():
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
                if target.is_file():
                    copymode(target, file)
                elif target.exists():
                    raise SlotsmithError(f"Cannot write {target}: it is not a file.")
                target.parent.mkdir(parents=True, exist_ok=True)
            for file, target in moves.items():
                file.replace(target)
    except OSError as error:
        raise SlotsmithError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def scratch_folder() -> Iterator[Path]:
    try:
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        raise SlotsmithError(
            f"Cannot use the temporary folder {gettempdir()}: {error.strerror or error}. "
            "Make room there, or name another with TMPDIR."
        ) from error


@contextmanager
def unzipped(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A folder as it is, or the folder that a zip file holds, for as long as the block lasts."""
    path = Path(path).expanduser()
    if not path.is_file():
        yield path
        return
    with scratch_folder() as folder:
        try:
            with ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
                if size > unpacked_limit(path.stat().st_size):
                    raise SlotsmithError(f"{path} unpacks to {size:,} bytes, which is too many.")
                archive.extractall(folder)
        except (BadZipFile, RuntimeError) as error:  # The second is for a password.
            raise SlotsmithError(f"{path} is neither a folder nor a whole zip file.") from error
        inside = [one for one in folder.iterdir() if one.name != "__MACOSX"]
        yield inside[0] if len(inside) == 1 and inside[0].is_dir() else folder
