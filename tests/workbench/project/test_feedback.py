from slotsmith.corpus.questions import Reply
from slotsmith.db import unsure
from slotsmith.workbench.project import feedback

STRANGE = ["my parcel never came", "cancel everything", "who runs this place"]


def answered(project, count):
    """The reason and the first text of each question, taken one at a time."""
    found = []
    for _ in range(count):
        (asked,) = project.questions(count=1, wait=True)
        found.append((asked.question.reason, asked.shown.examples[0].utterance.text))
        project.answer(asked.id, Reply(skipped=True))
    return found


def test_sent_turns_take_every_other_place_and_each_wording_is_asked_once(shop, log_file):
    said = [*STRANGE[:2], "/restart", STRANGE[1].upper()]
    logs = log_file({f"new{number}": [text] for number, text in enumerate(said)})
    assert shop.send_unsure(logs, 1) == (4, 4, 2)
    assert shop.send_unsure(logs, 1) == (4, 0, 0)
    assert shop.send_unsure(log_file({"later": [STRANGE[2]]}), 1) == (1, 1, 1)
    asked = answered(shop, 7)
    assert [reason == "unsure" for reason, _ in asked] == [True, False] * 3 + [False]
    assert [text.lower() for _, text in asked[:6:2]] == STRANGE[::-1]


def test_a_sending_and_the_queue_are_bounded(shop, log_file, monkeypatch):
    monkeypatch.setattr(feedback, "MOST_DIALOGUES", 3)
    monkeypatch.setattr(unsure, "MOST_WAITING", 4)
    for night in "ab":
        logs = log_file({f"{night}{n}": [f"{STRANGE[0]} {night}{n}"] for n in range(9)})
        assert shop.send_unsure(logs, 1) == (9, 3, 3)
    assert shop.send_unsure(log_file({})) == (0, 0, 0)
    with shop._workspace.reading() as (connection, _):
        assert len(unsure.in_order(connection)) == 4


def test_a_masked_project_stays_masked(shop, log_file):
    shop.import_files(log_file({"masked": ["write to ann@example.com"]}), redact=True)
    shop.send_unsure(log_file({"new-1": ["no, to bo@example.com"]}), 1)
    assert "bo@example.com" not in shop.dialogue("new-1")[0].text
