"""A batch from start to end."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from glob import escape, iglob
from hashlib import sha256
from os import PathLike
from os.path import expanduser, isfile
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

import orjson

from ...corpus.atomic import staged
from ...corpus.errors import SlotsmithError
from ...corpus.progress import Progress, silent
from ...corpus.readers import Origin, ReadOptions, ReadReport, parse_turn
from ...corpus.readers.sources import origins_of
from ...corpus.reports import Note, Notes
from ...corpus.writers import WriteOptions, format_of, write_turns
from ...corpus.writers.export import Facts
from ...corpus.writers.table import spread_tails
from ..labelling.labeller import Labeller
from ..workers import LocalPool, WorkerPool, cores, in_order
from .blocks import Block, read_blocks
from .journal import Journal, open_journal
from .options import BatchOptions, BatchReport
from .work import AnyLabeller, BatchTask, BlockResult, BlockSummary

STEP = "Labelling"
_BAD_RECORD = "bad record"


class _BadRecordLog(Notes):
    """Notes that also list every bad record in a file, however many there are."""

    def __init__(self, file: IO[bytes], redact: bool) -> None:
        super().__init__()
        self._file, self._redact = file, redact

    def add(self, place: str, reason: str, detail: str = "") -> None:
        super().add(place, reason, detail)
        if reason == _BAD_RECORD:
            # What is wrong with a record may quote it.
            entry = {"place": place} if self._redact else {"place": place, "problem": detail}
            self._file.write(orjson.dumps(entry) + b"\n")


def label_files(
    labeller: AnyLabeller,
    sources: Origin | Iterable[Origin],
    output: str | PathLike[str],
    read: ReadOptions | None = None,
    options: BatchOptions | None = None,
    progress: Progress = silent,
) -> BatchReport:
    """Label every user turn of the sources. The output appears whole or not at all.

    Called again after an interruption, it goes on from where it was and gives the same output.
    """
    options = options or BatchOptions()
    origins = origins_of(sources)
    output = expanduser(output)
    write = WriteOptions(format=options.format, manifest=False)
    piped = str(output) == "-"
    if not piped:
        _check_target(Path(output), origins)
    if options.unsure:
        _check_target(Path(expanduser(options.unsure)), [*origins, output])
    format = format_of(Path(output), write)
    packed = Path(output).suffix.lower() == ".gz"
    task = BatchTask(
        labeller,
        options.unsure_below,
        options.min_confidence,
        options.unsure is not None,
        "csv" if format == "csv" else "jsonl.gz" if packed else "jsonl",
        options.redact,
    )
    try:
        with ExitStack() as stack:
            if piped:
                target = Path(stack.enter_context(TemporaryDirectory()), "output")
            else:
                target = Path(output).resolve()
            journal = stack.enter_context(open_journal(target))
            with (journal.folder / "bad").open("wb") as bad, closing(_pool(task, options)) as pool:
                report = BatchReport(options, left_out=_BadRecordLog(bad, options.redact))
                reading = ReadReport(left_out=report.left_out, warnings=report.warnings)
                logs = [origin for origin in origins if not _is_empty_folder(origin)]
                blocks = read_blocks(logs, read or ReadOptions(), reading, pool.expect)
                _label_blocks(task, blocks, pool, journal, report, progress)
            if not report.user_turns and (report.system_turns or _causes(report)):
                journal.discard()
                cause = "".join(f" {one.reason.capitalize()}: {one}" for one in _causes(report)[:1])
                raise SlotsmithError(f"There is no user turn to label.{cause}")
            journal.close()
            if format == "csv":
                spread_tails(journal.output)
            conversion = None if format in ("jsonl", "csv") else write
            _deliver(journal, Path(output), conversion, labeller, report)
    except OSError as error:
        raise SlotsmithError(f"Cannot write {output}: {error.strerror or error}.") from error
    return report


def _check_target(target: Path, origins: list[Origin]) -> None:
    if target.is_dir():
        raise SlotsmithError(f"{target} is a folder. Name a file, such as {target / 'out.jsonl'}.")
    for origin in origins:
        if isinstance(origin, str | PathLike) and target.resolve().is_relative_to(
            Path(origin).resolve()
        ):
            raise SlotsmithError(
                f"{target} would replace or join {origin}, which this run uses. Write it elsewhere."
            )


def _is_empty_folder(origin: Origin) -> bool:
    """Hidden files, such as unfinished uploads, do not count."""
    if not isinstance(origin, str | PathLike) or not Path(origin).is_dir():
        return False
    return not any(map(isfile, iglob(f"{escape(str(origin))}/**", recursive=True)))


def _causes(report: BatchReport) -> list[Note]:
    """Why an input that is not simply empty gave no turn."""
    return [note for note in report.left_out.notes if note.reason != "file without turns"]


def _label_blocks(
    task: BatchTask,
    blocks: Iterator[Block],
    pool: WorkerPool[Block, BlockResult],
    journal: Journal,
    report: BatchReport,
    progress: Progress,
) -> None:
    settings = orjson.dumps([task.labeller.fingerprint(), *task[1:]])

    def count(summary: BlockSummary, block: Block) -> None:
        report.user_turns += summary.user_turns
        report.system_turns += summary.system_turns
        report.unsure_turns += summary.unsure_turns
        report.dialogues += summary.dialogues
        report.unfamiliar_dialogues += summary.unfamiliar_dialogues
        report.masked.update(summary.masked)
        for note in summary.left_out:
            report.left_out.add(*note)
        for note in summary.warnings:
            report.warnings.add(*note)
        done = report.user_turns + report.system_turns
        progress(STEP, done, None if block.lines_after is None else done + block.lines_after)

    def unfinished() -> Iterator[tuple[tuple[str, Block], Block]]:
        for block in blocks:
            place = f"{block.file!r} {block.keys} {block.lines_before} {block.timed} ".encode()
            digest = sha256(settings + place + block.content).hexdigest()
            if summary := journal.replay(digest):
                report.resumed_turns += summary.user_turns + summary.system_turns
                count(summary, block)
            else:
                yield (digest, block), block

    progress(STEP, 0, None)
    for (digest, block), labelled in in_order(pool, unfinished()):
        journal.append(digest, labelled)
        count(labelled.summary, block)


def _pool(task: BatchTask, options: BatchOptions) -> WorkerPool[Block, BlockResult]:
    if options.scheduler:
        from .cluster import ClusterPool

        return ClusterPool(task, options.scheduler)
    return LocalPool(task, options.workers or (2 if task.takes_gpu() else cores()))


def _deliver(
    journal: Journal,
    output: Path,
    conversion: WriteOptions | None,
    labeller: AnyLabeller,
    report: BatchReport,
) -> None:
    piped = str(output) == "-"
    report.files = ["standard output" if piped else str(output)]
    if conversion:
        with journal.output.open("rb") as lines:
            labels = list(labeller.knowledge.labels.values())
            tagging = labeller if isinstance(labeller, Labeller) else labeller.labeller
            facts = Facts(tagging.values.types)
            written = write_turns(map(parse_turn, lines), output, conversion, labels, facts=facts)
        report.files = written.files
        for note in written.losses.notes:
            report.warnings.add(*note)
    elif piped:
        with journal.output.open("rb") as lines:
            shutil.copyfileobj(lines, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    else:
        _move(journal.output, output)
    if report.options.unsure:
        _move(journal.unsure, report.options.unsure)
    listing = Path("slotsmith.bad.jsonl") if piped else output.with_name(f"{output.name}.bad.jsonl")
    report.bad_records = report.left_out.counts[_BAD_RECORD]
    if report.bad_records:
        report.bad_records_file = listing
        _move(journal.folder / "bad", listing)
    elif not piped:
        listing.unlink(missing_ok=True)  # left by an earlier run


def _move(source: Path, target: Path) -> None:
    with staged(Path(expanduser(target)).resolve()) as stand_in:
        shutil.move(source, stand_in)
