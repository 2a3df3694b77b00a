import csv
import fcntl
import gzip
import json
import random
import signal
import subprocess
import sys
from itertools import chain

import psutil
import pytest
from slotsmith import Project
from slotsmith.corpus.decisions import Knowledge
from slotsmith.corpus.errors import SlotsmithError
from slotsmith.corpus.readers import ReadOptions, ReadReport, read_dialogues, read_turns
from slotsmith.corpus.writers import WriteOptions, format_turn, write_turns
from slotsmith.pipeline import workers
from slotsmith.pipeline.batch import BatchOptions, blocks, label_files
from slotsmith.pipeline.labelling.labeller import Labeller

ALONE = BatchOptions(workers=1)


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.fixture
def small_log(log_lines, tmp_path, monkeypatch):
    """Cut into many blocks all the same."""
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 12_000)
    path = tmp_path / "log.jsonl"
    path.write_text("\n".join(log_lines[:2000]))
    return path


def interrupt(labeller, source, output, after=900):
    def progress(step, done, total):
        if done > after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        label_files(labeller, source, output, options=ALONE, progress=progress)
    assert not output.exists()


def test_workers_keep_the_order_and_report_progress(labeller, large_log, large_output, tmp_path):
    output, seen = tmp_path / "out.jsonl.gz", []
    options = BatchOptions(workers=2)
    report = label_files(labeller, large_log, output, None, options, lambda *at: seen.append(at))
    assert gzip.decompress(output.read_bytes()) == large_output
    turns = large_output.count(b"\n")
    assert (report.user_turns, report.system_turns) == (60_000, turns - 60_000)
    assert len(seen) > 10
    assert seen[-1] == ("Labelling", turns, turns)
    assert list(tmp_path.iterdir()) == [output]


def test_any_number_of_workers_keeps_within_the_allowance_for_pipes():
    assert workers._pipe_bytes(2) == 1 << 20
    for count in range(1, 1025):
        size = workers._pipe_bytes(count)
        assert size.bit_count() == 1
        assert 2 * count * size <= 1 << 25


def test_workers_start_where_large_pipes_are_refused(
    labeller, plainly_labelled, small_log, monkeypatch
):
    real, refused = fcntl.fcntl, []

    def refusing(file, command, *arguments):
        if command == fcntl.F_SETPIPE_SZ:
            refused.append(file)
            raise PermissionError
        return real(file, command, *arguments)

    monkeypatch.setattr(fcntl, "fcntl", refusing)
    output = small_log.with_name("out.jsonl")
    label_files(labeller, small_log, output, options=BatchOptions(workers=2))
    assert refused
    assert output.read_bytes() == plainly_labelled(small_log)


FLAWS = [
    '{"dialogue_id": "cut", "turn": 0, "speaker": "user", "te',
    "",
    "[1, 2]",
    '{"dialogue_id": "a", "turn": 0, "speaker": "user"}',
    '{"dialogue_id": "b", "turn": 0, "speaker": "user", "text": ["to rome"]}',
    '{"dialogue_id": "c", "turn": "0", "speaker": "user", "text": 4}',
    '{"dialogue_id": 7, "turn": 0, "speaker": "user", "text": null}',
    '{"dialogue_id": " e", "turn": 0, "speaker": "user", "text": "a\\u0000b \\ud83d"}',
    '{"dialogue_id": "", "turn": 0, "speaker": "user", "text": "no dialogue"}',
    '{"dialogue_id": "12.0", "turn": 0, "speaker": "user", "text": "an id from pandas"}',
    '{"dialogue_id": "1.2E+17", "turn": 0, "speaker": "user", "text": "an id from Excel"}',
    '{"dialogue_id": "j", "turn": 0, "speaker": "user", "text": "two"} '
    '{"dialogue_id": "j", "turn": 1, "speaker": "user", "text": "on a line"}',
    '{"dialogue_id": "f", "turn": 0, "text": "no speaker"}',
    '{"dialogue_id": "g", "turn": 1, "speaker": "user", "text": "4"}\n'
    '{"dialogue_id": "g", "turn": 0, "speaker": "system", "text": "How many nights?"}',
    '{"dialogue_id": "h", "turn": 0, "speaker": "user", "text": "%s"}' % ("x" * 100_001),
]
WHOLE_FILE_FLAWS = [
    '{"dialogue_id": "d0", "turn": 9, "speaker": "user", "text": "far from its dialogue"}',
    '{"dialogue_id": "i", "turn": 0, "speaker": "Agent", "text": "Hello"}',
]


@pytest.mark.parametrize("flaw", FLAWS + WHOLE_FILE_FLAWS, ids=lambda flaw: flaw[:24])
def test_the_quick_route_reads_as_the_reader_does(labeller, plainly_labelled, small_log, flaw):
    lines = small_log.read_text().split("\n")
    starts = [index for index, line in enumerate(lines) if '"turn": 0' in line and index > 200]
    lines.insert(random.Random(flaw).choice(starts), flaw)
    small_log.write_text("\r\n".join(lines))
    output, reading = small_log.with_name("out.jsonl"), ReadReport()
    report = label_files(labeller, small_log, output, options=ALONE)
    assert output.read_bytes() == plainly_labelled(small_log, reading)
    assert report.left_out.notes == reading.left_out.notes
    assert report.warnings.notes == reading.warnings.notes


def test_every_bad_record_is_listed_with_its_place(labeller, log_lines, tmp_path):
    source, output = tmp_path / "log.jsonl", tmp_path / "out.jsonl"
    source.write_text("\n".join(log_lines[:5] + ["[1, 2]"] + ["{broken"] * 1199))
    report = label_files(labeller, source, output)
    places = [record["place"] for record in records(report.bad_records_file)]
    assert places == [f"{source}, line {number}" for number in range(6, 1206)]
    assert len(records(output)) == 5
    assert "1,200 bad records" in "\n".join(report.lines())
    source.write_text(log_lines[0])
    label_files(labeller, source, output)
    assert not report.bad_records_file.exists()


def test_unsure_dialogues_are_counted_and_kept_whole(labeller, small_log, tmp_path):
    output, unsure = tmp_path / "out.jsonl", tmp_path / "unsure.jsonl"
    options = BatchOptions(workers=1, unsure_below=0.8, unsure=unsure)
    report = label_files(labeller, small_log, output, options=options)
    turns = records(output)
    doubted = [
        turn["dialogue_id"]
        for turn in turns
        if turn["speaker"] == "user"
        and min([turn["intent_confidence"], *(span["confidence"] for span in turn["spans"])]) < 0.8
    ]
    assert 0 < report.unsure_turns == len(doubted) < report.user_turns
    blank = dict.fromkeys(["intent", "intent_confidence", "intent_source", "spans"])
    assert records(unsure) == [turn | blank for turn in turns if turn["dialogue_id"] in doubted]


def test_it_abstains_as_an_export_does(labeller, small_log, tmp_path):
    whole, sure, exported = (tmp_path / f"{name}.jsonl" for name in ("whole", "sure", "exported"))
    label_files(labeller, small_log, whole, options=ALONE)
    label_files(labeller, small_log, sure, options=BatchOptions(workers=1, min_confidence=0.9))
    write_turns(read_turns(whole), exported, WriteOptions(min_confidence=0.9))
    assert records(sure) == records(exported) != records(whole)


def test_other_formats_in_and_out(labeller, tmp_path):
    source, output = tmp_path / "log.csv", tmp_path / "out.csv"
    source.write_text("chat_id,sender,message\n1,agent,How many nights?\n1,customer,4\n")
    label_files(labeller, [source], output)
    rows = list(csv.DictReader(output.read_text("utf-8-sig").splitlines()))
    assert [row["intent"] for row in rows] == ["", "inform"]
    assert "nights" in rows[1]["spans"]


def test_csv_is_what_an_export_writes(labeller, small_log, tmp_path):
    lines = small_log.read_text().replace('"ref 1"', '"=1+\\"1\\"\\n,"')
    small_log.write_text(lines)
    native, table, exported = (tmp_path / name for name in ("o.jsonl", "o.csv", "exported.csv"))
    label_files(labeller, small_log, native, options=ALONE)
    report = label_files(labeller, small_log, table, options=ALONE)
    written = write_turns(read_turns(native), exported)
    assert table.read_bytes() == exported.read_bytes()
    assert report.warnings.notes == written.losses.notes != []


def test_a_quiet_night_gives_an_empty_output(labeller, tmp_path):
    inbox, output = tmp_path / "inbox", tmp_path / "out.jsonl"
    inbox.mkdir()
    (inbox / ".upload.csv").write_text("text\nhalf writ")
    for name, content in [(".keep", ""), ("a.jsonl", ""), ("b.csv", "chat_id,sender,message\n")]:
        (inbox / name).write_text(content)
        output.write_text("last night's")
        assert label_files(labeller, inbox, output).user_turns == 0
        assert output.read_bytes() == b""


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".yml", ".conll", ".json", ".jsonl.gz"])
def test_every_format_can_be_empty(labeller, tmp_path, suffix):
    (tmp_path / "empty.jsonl").touch()
    label_files(labeller, tmp_path / "empty.jsonl", tmp_path / f"out{suffix}")
    assert (tmp_path / f"out{suffix}").exists()


def test_a_wrong_byte_deep_in_a_file_is_named_by_its_line(labeller, small_log):
    small_log.write_bytes(small_log.read_bytes() + '\n{"text": "it’s a'.encode() + b'\xe9"}')
    with pytest.raises(SlotsmithError, match="line 2001"):
        label_files(labeller, small_log, small_log.with_name("out.jsonl"))


def test_whole_dialogues_are_labelled_by_workers_and_resume(
    diner_template, diner_files, tmp_path, monkeypatch
):
    monkeypatch.setattr(blocks, "BLOCK_TURNS", 100)
    with Project(diner_template) as project:
        tracker = project.dialogue_labeller()
    source, output = diner_files / "gold.jsonl", tmp_path / "out.jsonl"
    interrupt(tracker, source, output, after=150)
    report = tracker.label_files(source, output, options=BatchOptions(workers=2))
    assert 0 < report.resumed_turns < 300
    turns = chain.from_iterable(tracker.label(list(read_dialogues(source))))
    assert output.read_bytes() == b"".join(map(format_turn, turns))


def test_standard_output(labeller, plainly_labelled, small_log, capfdbinary):
    label_files(labeller, small_log, "-", options=ALONE)
    assert capfdbinary.readouterr().out == plainly_labelled(small_log)


def test_it_resumes_after_kill_9(labeller, travel_model, large_log, large_output, tmp_path):
    output = tmp_path / "out.jsonl"
    code = f"""
import time
from slotsmith.pipeline.batch import BatchOptions
from slotsmith.workbench.model import load_model

def progress(step, done, total):
    if done > 25_000:
        print("midway", flush=True)
        time.sleep(120)

model = load_model({str(travel_model)!r})
model.label_files({str(large_log)!r}, {str(output)!r}, None, BatchOptions(workers=2), progress)
"""
    with subprocess.Popen([sys.executable, "-P", "-c", code], stdout=subprocess.PIPE) as run:
        try:
            assert run.stdout.readline() == b"midway\n"
            children = psutil.Process(run.pid).children()
            with pytest.raises(SlotsmithError, match="Another run"):
                label_files(labeller, large_log, output)
        finally:
            run.send_signal(signal.SIGKILL)
    assert len(children) == 1
    _, alive = psutil.wait_procs(children, timeout=3)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    assert not output.exists()
    report = label_files(labeller, large_log, output, options=ALONE)
    assert report.resumed_turns > 25_000
    assert report.user_turns == 60_000
    assert output.read_bytes() == large_output
    assert list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize("change", ["torn journal", "torn output", "edited", "shortened"])
def test_resuming_keeps_only_what_is_still_right(labeller, plainly_labelled, small_log, change):
    output = small_log.with_name("out.jsonl")
    interrupt(labeller, small_log, output)
    if change.startswith("torn"):
        torn = small_log.with_name(".out.jsonl.partial") / change.split()[1]
        torn.write_bytes(torn.read_bytes()[:-1])
    elif change == "edited":
        small_log.write_text(small_log.read_text().replace('"d200"', '"other"'))
    else:
        small_log.write_text("\n".join(small_log.read_text().split("\n")[:500]))
    report = label_files(labeller, small_log, output, options=ALONE)
    assert 0 < report.resumed_turns < 900
    assert output.read_bytes() == plainly_labelled(small_log)


def test_another_model_does_not_resume(labeller, small_log, tmp_path):
    output = tmp_path / "out.jsonl"
    interrupt(labeller, small_log, output)
    other = Labeller(labeller.tagger, Knowledge(verdicts={"to": None}))
    assert label_files(other, small_log, output, options=ALONE).resumed_turns == 0
    assert b'"slot":"to"' not in output.read_bytes()


def test_a_lost_worker_is_reported(labeller, large_log, tmp_path):
    earlier = psutil.Process().children()

    def progress(step, done, total):
        for worker in set(psutil.Process().children()) - set(earlier):
            worker.kill()

    with pytest.raises(SlotsmithError, match="Run the same command again"):
        label_files(
            labeller, large_log, tmp_path / "o.jsonl", None, BatchOptions(workers=2), progress
        )


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("log.jsonl", "log.jsonl", "Write it elsewhere"),
        (".", "out.jsonl", "Write it elsewhere"),
        ("log.jsonl", ".", "is a folder"),
        ("log.jsonl", "out.what", "Cannot tell the format"),
        ("log.jsonl", "broken.jsonl/out.jsonl", "Cannot write"),
        ("absent.jsonl", "out.jsonl", "no such file"),
        ("log.jsonl", "out.csv.gz", "Cannot tell the format"),
        ("broken.jsonl", "out.jsonl", "no user turn to label. Bad record: .*line 1"),
    ],
)
def test_refusals_leave_nothing_behind(labeller, small_log, tmp_path, source, output, message):
    (tmp_path / "broken.jsonl").write_text('{"dialogue_id": "a", "text": {"a": 1}}')
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(SlotsmithError, match=message):
        label_files(labeller, tmp_path / source, tmp_path / output)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("dialogues", [3, 12_000])
def test_times_are_passed_on(labeller, log_lines, plainly_labelled, tmp_path, dialogues):
    stamps = ["2026-03-04T10:30:00+01:00", None, "2026-03-04T10:31:05"]
    rows = [json.loads(line) for line in log_lines[:dialogues]]
    for number, row in enumerate(rows):
        row |= {"time": stamps[number % 3]} if stamps[number % 3] else {}
    rows[-1]["time"] = "2026-03-04 10:32"
    (log := tmp_path / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    for suffix in ("jsonl", "csv"):
        label_files(labeller, log, tmp_path / f"out.{suffix}", options=BatchOptions(workers=1))
    assert (tmp_path / "out.jsonl").read_bytes() == plainly_labelled(log)
    times = [turn.time for turn in read_turns(tmp_path / "out.csv")]
    assert times == [turn.time for turn in read_turns(log)] and times[0] == stamps[0]


@pytest.mark.parametrize("dialogues", [3, 15_000])
def test_meta_is_passed_on_though_it_begins_late(
    labeller, log_lines, plainly_labelled, tmp_path, dialogues
):
    rows = [json.loads(line) for line in log_lines[:dialogues]]
    rows[-2]["meta"] = {"channel": "=chat\n", "rating": 4, "via": {"app": "ios"}, "none": None}
    rows[-1] |= {"time": "2026-03-04T10:32:00", "meta": {"tags": ["a", "b"], "rating": "4"}}
    (log := tmp_path / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    given = [(turn.time, turn.meta) for turn in read_turns(log)]
    assert given[-2][1] == {"channel": "=chat\n", "rating": 4, "via": {"app": "ios"}}
    for suffix in ("jsonl", "csv"):
        out = tmp_path / f"out.{suffix}"
        label_files(labeller, log, out, options=BatchOptions(workers=1))
        assert [(turn.time, turn.meta) for turn in read_turns(out)] == given
    assert (tmp_path / "out.jsonl").read_bytes() == plainly_labelled(log)


@pytest.mark.parametrize(
    ("field", "by_workers"),
    [
        ({"channel": "web", "a b": 4, "via": {"app": " ios"}, "tags": [], "none": None}, True),
        ({"subject": "ref 3", "about": {"line": "ref 4"}, "notes": "x" * 300}, True),
        ({"channel": "web", "meta": {"rating": 2}}, True),
        ({"channel": "\ud83d", "large": 2**70}, False),
        ({"timestamp": "04/03/2026 10:32"}, False),
        ({"private": True}, False),
    ],
    ids=lambda field: str(field)[:24],
)
def test_other_fields_of_a_large_log_are_read_as_the_reader_does(
    labeller, log_lines, plainly_labelled, tmp_path, field, by_workers
):
    rng = random.Random(0)
    rows = [json.loads(line) | (field if rng.random() < 0.9 else {}) for line in log_lines[:12_000]]
    rows[9000]["late"] = "yes"
    (log := tmp_path / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    label_files(labeller, log, tmp_path / "out.jsonl", options=ALONE)
    assert (tmp_path / "out.jsonl").read_bytes() == plainly_labelled(log)
    first = next(blocks.read_blocks([log], ReadOptions(), ReadReport(), lambda count: None))
    assert bool(first.file) == by_workers


@pytest.mark.parametrize("last", [[], [["d7", 9, "user", "an earlier dialogue goes on"]]])
def test_a_large_table_is_labelled_as_the_reader_reads_it(
    labeller, log_lines, plainly_labelled, tmp_path, last
):
    rows = [json.loads(line) for line in log_lines[:20_000]]
    with (source := tmp_path / "log.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows), *last])
    label_files(labeller, source, tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_bytes() == plainly_labelled(source)
