"""Where input comes from, and the limits on it."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zlib
from zipfile import ZIP_DEFLATED, ZipFile

import pytest
from slotsmith.corpus.errors import SlotsmithError
from slotsmith.corpus.limits import FREE_BYTES, MAX_RECORD_CHARACTERS, MAX_TURN_CHARACTERS


def zipped(members):
    stream = io.BytesIO()
    with ZipFile(stream, "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def test_a_folder_is_read_in_order_and_accounted_for(read, tmp_path):
    (tmp_path / "b").mkdir()
    files = {"a.txt": "one", "b/c.csv": "text\ntwo", "d.png": "x", ".hidden.txt": "x", "e.csv": ""}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    turns = read(tmp_path)
    assert turns.texts == ["one", "two"]
    assert turns.left_out == {"file that is not a log": 1, "file without turns": 1}


def test_a_zip_is_read_like_a_folder(read_as):
    assert read_as("a.zip", zipped({"b.txt": "two", "a.txt": "one"})).texts == ["one", "two"]


@pytest.mark.parametrize("pack", [gzip.compress, lzma.compress, lambda b: bz2.compress(b, 1)])
def test_a_compressed_file_is_known_by_its_content(read_as, pack):
    assert read_as("a", pack(b"one\ntwo")).texts == ["one", "two"]


def test_ids_follow_the_content_and_not_the_name(read_as):
    first, renamed = read_as("a.txt", "one\ntwo"), read_as("b.txt", "new\r\none\r\ntwo\r\n")
    assert renamed[1:] == first
    assert read_as("a.txt", "other")[0].dialogue_id != first[0].dialogue_id


@pytest.mark.parametrize(
    ("name", "content", "error"),
    [
        ("a.jsonl.gz", gzip.compress(b"hello" * 50)[:-9], "Cannot read"),
        ("a.parquet", b"PAR1 nothing", "not a readable Parquet"),
        ("a.xlsx", zipped({"[Content_Types].xml": "x"}), "not a readable Excel"),
        ("a.xls", b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
        ("a.spacy", zlib.compress(b"x"), "not a readable spaCy"),
        ("a.spacy", b"nothing", "Cannot read"),
        ("a.yml", "nlu:\n\t- a", "line 2: invalid YAML"),
        ("a.png", b"\x89PNG" + bytes(99), "not a text file"),
        ("a.xml", '<?xml version="1.0"?>\n<chat>hello</chat>', "XML"),
        ("a.ods", zipped({"mimetype": "x"}), "OpenDocument"),
        ("a.zip", zipped({"a.csv.gz": gzip.compress(b"text\na")}), "Unpack it first"),
        ("a.txt", "where is it\ttrack\nthanks\tthank\n", "add a header row"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused_by_name(read_as, name, content, error):
    with pytest.raises(SlotsmithError, match=error) as refusal:
        read_as(name, content)
    assert name in str(refusal.value)


def test_a_missing_file_is_refused_before_any_is_read(read, tmp_path):
    with pytest.raises(SlotsmithError, match="no such file"):
        read([io.BytesIO(b"{broken"), tmp_path / "missing.csv"])


def test_the_longest_turn_is_read_whole(read_as):
    text = "a" * MAX_TURN_CHARACTERS
    assert read_as("a.csv", f"role,text\nuser,{text}\n").texts == [text]


def aliases():
    levels = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    return "\n".join(["a0: &a0 [x]", *levels, "nlu: *a11"]).encode()


OVERSIZED = {
    "turn.txt": (lambda: b"a" * (MAX_TURN_CHARACTERS + 1), "over the limit"),
    "line.jsonl": (lambda: b'{"text": "' + b"a" * MAX_RECORD_CHARACTERS, "line is longer"),
    "record.json": (lambda: b'[{"text": "' + b"a" * MAX_RECORD_CHARACTERS, "record is longer"),
    "deep.json": (lambda: b"[" * 1_000_000, "nested beyond"),
    "deep.jsonl": (lambda: b'{"a":' * 100_000, "nested beyond"),
    "deep.yml": (lambda: b"nlu: " + b"[" * 100_000, "nest"),
    "aliases.yml": (aliases, "aliases repeat"),
    "large.gz": (lambda: gzip.compress(bytes(1 << 20)) * 100, "unpacks to more"),
    "large.zip": (lambda: zipped({"a.txt": bytes(FREE_BYTES + 1)}), "unpacks to more"),
    "wide.csv": (lambda: b"text" + b"," * 20_000 + b"\na", "columns are over"),
    "endless.csv": (lambda: b"role,text\n" + b"user,a\nbot,b\n" * 50_001, "100,000 turns"),
}
CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (400 << 20,) * 2)
from slotsmith.corpus.errors import SlotsmithError
from slotsmith.corpus.readers import read_turns
for source in sys.argv[1:]:
    try:
        print([turn.text for turn in read_turns(source)])
    except SlotsmithError as error:
        print(error)
print(sorted({"numpy", "pandas", "pyarrow", "spacy"} & sys.modules.keys()))
"""


def test_limits_refuse_under_a_memory_cap_and_a_pipe_needs_no_large_library(tmp_path):
    pytest.importorskip("resource")
    for name, (content, _) in OVERSIZED.items():
        (tmp_path / name).write_bytes(content())
    command = [sys.executable, "-c", CAPPED, *OVERSIZED, "-"]
    result = subprocess.run(
        command, cwd=tmp_path, input="role,text\nuser,hi\n", capture_output=True, text=True
    )
    assert result.stderr == ""
    *refusals, piped, libraries = result.stdout.splitlines()
    for refusal, (name, (_, cause)) in zip(refusals, OVERSIZED.items(), strict=True):
        assert name in refusal and cause in refusal
    assert (piped, libraries) == ("['hi']", "[]")
