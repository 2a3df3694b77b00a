import json

import pytest
from slotsmith import WriteOptions
from slotsmith.corpus.records import Span
from slotsmith.corpus.redaction.redactor import redact_id

ADA = ["Hello, this is Ngaire Paraone, book thai for friday", "Thanks, Ngaire"]
MASKED = ["Hello, this is <NAME>, book thai for friday", "Thanks, <NAME>"]


def texts(project, name):
    return [turn.text for turn in project.dialogue(name)]


@pytest.fixture
def stored(tmp_path):
    """The raw files of a SQLite project, or every row of a PostgreSQL one."""

    def read(project):
        folder = project.folder
        if "://" in project.location:
            project.copy_to(folder := tmp_path / "dump")
        return b"".join(path.read_bytes() for path in folder.glob("slotsmith.db*")).lower()

    return read


def test_the_reports_count_by_kind(project, log_file, tmp_path):
    project.import_files(log_file({"a": [*ADA, "mail ann%40example.org"]}))
    line = "Masked 3 mentions of personal data: name 2, email 1."
    assert line in project.export(tmp_path / "out.jsonl", WriteOptions(redact=True)).lines()
    manifest = json.loads((tmp_path / "out.jsonl.manifest.json").read_text())
    assert manifest["masked"] == {"name": 2, "email": 1}
    assert line in project.import_files(log_file({"b": ["hello"]}), redact=True).lines()


def test_a_redacted_project_stays_redacted(project, log_file, stored):
    log = log_file({"a": ADA})
    project.import_files(log, redact=True)
    again = project.import_files(log)
    assert (again.unchanged_turns, again.changed_turns, again.masked_stored_turns) == (2, 0, 0)
    project.import_files(log_file({"b": ADA}))
    assert texts(project, "a") == texts(project, "b") == MASKED
    assert b"ngaire" not in stored(project)


@pytest.mark.parametrize("name", ["+447700900123", "7"])
def test_no_clear_copy_stays_beside_the_masked_one(project, log_file, stored, name):
    first = log_file({name: ["ann@example.org", "Where to?", "14 Larch Close, Leeds LS6 2QT"]})
    second = log_file({name: ["my parcel never came, says Hodan Warsame", "Sorry", "find it now"]})
    project.import_files([first, second])
    report = project.import_files([first, second], redact=True)
    assert (report.new_turns, report.changed_turns, project.status().dialogues) == (0, 0, 2)
    held = stored(project)
    assert not [word for word in (b"ann@", b"larch", b"warsame", b"7700900") if word in held]
    assert project.forget([name]).dialogues == 2


def test_masking_keeps_every_decision_on_its_words(orders, propose, log_file, said, stored):
    spans = [{"start": 45, "end": 51, "slot": "when"}]
    imported = {"text": ADA[0], "spans": spans, "state": {"caller": "Ngaire Paraone"}}
    orders.import_files(log_file({"a": ADA, "b": [imported], "c": ADA, "d": ADA}))
    propose(orders)
    orders.fix_turn(orders.dialogue("a")[0].id, [Span(15, 29, "who"), Span(36, 40, "dish")], "call")
    ruled = orders.label_values(["Ngaire Paraone"], "caller")
    before = {name: said(orders, name) for name in "abc"}

    orders.import_files(log_file({"e": ["hello"]}), redact=True)
    assert texts(orders, "a") == MASKED
    for name, (intent, mentions) in before.items():
        shown = {words.replace("Ngaire Paraone", "<NAME>"): s for words, s in mentions.items()}
        assert said(orders, name) == (intent, shown)
    assert before["c"][1]["Ngaire Paraone"] == "caller"
    assert not orders.search("paraone").turns and orders.search("<NAME>, book").turns
    assert b"paraone" not in stored(orders)
    orders.undo(ruled.decision)
    assert "caller" not in said(orders, "c")[1].values()


def test_a_stored_turn_gains_masks_and_loses_none(project, log_file, said, stored):
    opening = "biscuit is the word, about order 55120"
    project.import_files(log_file({"a": [opening]}), redact=True)
    assert texts(project, "a") == [opening]
    project.fix_turn(project.dialogue("a")[0].id, [Span(33, 38, "order")], "ask")
    project.import_files(log_file({"a": [opening, "What was your first pet called?", "biscuit"]}))
    project.import_files(log_file({"a": [opening]}))
    assert texts(project, "a")[::2] == ["<SECRET> is the word, about order 55120", "<SECRET>"]
    assert said(project, "a") == ("ask", {"55120": "order"})
    assert b"biscuit" not in stored(project)


def test_personal_slots_are_masked_in_logs_without_labels(shop, log_file):
    shop.name_clusters({"day": "day off"})
    shop.label_values(["gluten free"], "diet")
    for label in shop.labels():
        shop.edit_label(label.key, personal=True)
    shop.import_files(
        log_file({"new-1": ["book thai for monday", "Gluten free on Monday?"]}), None, True
    )
    assert texts(shop, "new-1") == ["book thai for <DAY_OFF>", "<DIET> on <DAY_OFF>?"]
    assert texts(shop, redact_id("thai-friday"))[0] == "book thai for <DAY_OFF>"


def test_a_failed_import_masks_nothing(project, log_file, tmp_path):
    from slotsmith import SlotsmithError

    project.import_files(log_file({"a": ADA}))
    with pytest.raises(SlotsmithError):
        project.import_files(tmp_path / "missing.jsonl", redact=True)
    project.import_files(log_file({"b": ADA}))
    assert texts(project, "a") == texts(project, "b") == ADA
    project.import_files(log_file({"b": ADA}), redact=True)
    assert texts(project, "a") == MASKED
