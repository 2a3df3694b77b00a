"""Recognise each file's format and read it."""

import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from importlib import import_module
from itertools import chain, islice
from os import PathLike

from ..errors import SlotsmithError
from ..records import Turn
from ..reports import ReadReport
from .delimited import is_table
from .messages import turns_of
from .options import ReadOptions
from .sources import File, Origin, open_files, refusing_damage

# Imported on demand, since some need large libraries.
_MODULES = {
    "json": "json_records",
    "csv": "delimited",
    "excel": "excel",
    "parquet": "parquet",
    "transcript": "transcripts",
    "lines": "utterances",
    "rasa": "rasa_nlu",
    "spacy": "docbin",
    "conll": "conll",
}
_BY_SUFFIX = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".yml", ".yaml"), "rasa"),
    **dict.fromkeys((".conll", ".bio", ".iob"), "conll"),
}
_JSON = re.compile(r'\s*(\[\s*)*\{\s*"')
_RASA = re.compile(r"^nlu:\s*$", re.MULTILINE)
_CONLL = re.compile(r"^\S+[ \t]+(\S+[ \t]+)*(O|[BIESLU]-\S+)[ \t\r]*$", re.MULTILINE)
_CONTROLS = re.compile("[\0-\x08\x0e-\x1a]")


def read_dialogues(
    sources: Origin | Iterable[Origin],
    options: ReadOptions | None = None,
    report: ReadReport | None = None,
) -> Iterator[list[Turn]]:
    """Stream each dialogue's turns in order. An id comes again where two files share it."""
    for file in _files(sources, options, report or ReadReport()):
        yield from read_file(file)


def read_turns(
    sources: Origin | Iterable[Origin],
    options: ReadOptions | None = None,
    report: ReadReport | None = None,
) -> Iterator[Turn]:
    return chain.from_iterable(read_dialogues(sources, options, report))


@dataclass
class Preview:
    """How the start of a file reads, and what there is to choose from if that is wrong."""

    format: str = ""
    header: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    speakers: dict[str, str | None] = field(default_factory=dict)
    turns: list[Turn] = field(default_factory=list)
    problem: str | None = None
    """Why the file would be refused under these options."""


def preview(source: Origin, options: ReadOptions | None = None, turns: int = 20) -> Preview:
    shown = Preview()
    try:
        with closing(_files(source, options, ReadReport())) as files:
            file = next(files)
            try:
                with closing(read_file(file)) as dialogues:
                    shown.turns += islice(chain.from_iterable(dialogues), turns)
            finally:
                shown.format, shown.columns = file.summary.format, file.summary.columns
                shown.header, shown.speakers = file.header, file.speakers
    except SlotsmithError as error:
        shown.problem = str(error)
    return shown


def _files(
    sources: Origin | Iterable[Origin], options: ReadOptions | None, report: ReadReport
) -> Generator[File, None, None]:
    single = isinstance(sources, str | PathLike) or hasattr(sources, "read")
    origins: Iterable[Origin] = [sources] if single else sources  # type: ignore[assignment,list-item]
    yield from open_files(origins, options or ReadOptions(), report)


def read_file(file: File) -> Generator[list[Turn], None, None]:
    file.report.files.append(file.summary)
    before = file.report.dialogues
    with refusing_damage(file.name):
        file.summary.format = file.options.format or _recognise(file)
        if file.size:
            reader = import_module(f".{_MODULES[file.summary.format]}", __package__)
            yield from turns_of(file, reader.read(file))
    if file.report.dialogues == before:
        file.leave_out("", "file without turns")
    elif not file.options.encoding and not (file.summary.encoding or "utf").startswith("utf"):
        advice = f"read as {file.summary.encoding}; pass --encoding if letters look wrong"
        file.warn("", "encoding guessed", advice)


def _recognise(file: File) -> str:
    start = file.binary().read(4)
    if start == b"PAR1":
        return "parquet"
    if start == b"PK\x03\x04":
        return "excel"
    if start == b"\xd0\xcf\x11\xe0":
        raise file.refusal("this is an old or protected Office file. Save it as .xlsx or CSV.")
    if start[:2] == b"x\x9c" or file.suffix == ".spacy":
        return "spacy"
    if start == b"%PDF" or len(_CONTROLS.findall(file.head)) > 2 + len(file.head) // 50:
        raise file.refusal("this is not a text file. If it is one, name its --encoding.")
    if _JSON.match(file.head):
        return "json"
    if file.suffix in _BY_SUFFIX:
        return _BY_SUFFIX[file.suffix]
    if _RASA.search(file.head):
        return "rasa"
    lines = [line[:500] for line in file.head.split("\n") if line.strip() and line[:2] != "# "]
    if lines and sum(bool(_CONLL.match(line)) for line in lines) > 0.9 * len(lines):
        return "conll"
    if is_table(file) or file.options.columns:
        return "csv"
    from .transcripts import is_transcript

    return "transcript" if is_transcript(file) else "lines"
