import io
import json
import threading

import pytest
from slotsmith import Project, SlotsmithError
from slotsmith.corpus.records import Span


def key_of(project, name):
    return next(label.key for label in project.labels() if label.name == name)


def first_turn(project):
    return project.dialogue("thai-monday")[0].id


def test_naming_a_cluster_labels_all_its_members(shop, said, exported):
    outcome = shop.name_clusters({"food": "cuisine", "wish": "request"})
    assert outcome.turns == 48
    assert said(shop, "greek-friday") == ("request", {"greek": "cuisine", "friday": "day"})
    row = json.loads(exported(shop).splitlines()[0])
    assert [span["source"] for span in row["spans"]] == ["cluster", "model"]
    assert shop.try_sentence("book sushi for sunday").intent == "request"


def test_rejecting_and_merging_clusters(shop, said):
    shop.name_clusters({"food": "thing", "day": "thing", "wish": None})
    assert said(shop, "thai-monday") == (None, {"thai": "thing", "monday": "thing"})
    assert [label.name for label in shop.labels()] == ["thing"]


def test_a_split_shows_the_parts(shop, said):
    shop.split_cluster("wish")
    assert {card.name: card.turns for card in shop.cards("intent")} == dict.fromkeys(
        ["book", "order", "bye"], 12
    )
    assert said(shop, "thai-monday", 2)[0] == "order"
    with pytest.raises(SlotsmithError, match="no parts"):
        shop.split_cluster("bye")


def test_a_decided_part_leaves_the_card_of_its_open_whole(shop):
    shop.name_clusters({"book": None, "bye": "bye"})
    (whole,) = shop.cards("intent", "open")
    assert (whole.key, whole.turns) == ("wish", 12)
    assert all("deliver" in turn.text for turn in shop.members("wish").turns)
    assert [card.key for card in shop.cards("intent", "rejected")] == ["book"]
    shop.name_clusters({"order": "order"})
    assert shop.cards("intent", "open") == []


def test_moving_values_splits_a_slot_and_can_go_on_from_there(shop, said):
    assert shop.move_values("food", ["Pizza", "sushi"], "dish").turns == 12
    assert said(shop, "pizza-monday")[1] == {"pizza": "dish", "monday": "day"}
    assert {value.value for value in shop.card("food").values} == {"thai", "greek"}
    assert shop.card("food").turns == 12
    shop.move_values(key_of(shop, "dish"), ["sushi"], None)
    assert said(shop, "sushi-monday")[1] == {"monday": "day"}


def test_a_rule_covers_later_imports_and_new_logs(shop, log_file, said):
    shop.label_values(["deliver"], "service")
    shop.import_files(log_file({"new": ["please DELIVER thai now"]}))
    assert said(shop, "new") == ("wish", {"DELIVER": "service", "thai": "food"})
    assert shop.try_sentence("deliver").spans[0].slot == "service"


def test_a_confirmed_turn_outranks_later_cluster_decisions(shop, said):
    shop.fix_turn(first_turn(shop), [Span(0, 4, "verb")], "other")
    shop.name_clusters({"food": "cuisine", "wish": "request"})
    assert said(shop, "thai-monday") == ("other", {"book": "verb"})


EDITS = {
    "name": lambda p: p.name_clusters({"day": "date"}),
    "accept": lambda p: p.accept_clusters(["day", "bye"]),
    "reject": lambda p: p.name_clusters({"food": None}),
    "split": lambda p: p.split_cluster("wish"),
    "move values": lambda p: p.move_values("day", ["monday"], "day"),
    "rule": lambda p: p.label_values(["now"], "time"),
    "synonym": lambda p: p.set_synonyms(key_of(p, "cuisine"), {"Thai": "asian"}),
    "move turns": lambda p: p.move_turns([first_turn(p)], "bye"),
    "mention": lambda p: p.move_mention(first_turn(p), 5, 9, None),
    "fix": lambda p: p.fix_turn(first_turn(p), [], None),
    "create": lambda p: p.create_label("slot", "day", values=["for"]),
    "rename": lambda p: p.edit_label(key_of(p, "cuisine"), name="day"),
    "merge": lambda p: p.merge_labels([key_of(p, "cuisine")], key_of(p, "spare")),
    "remove": lambda p: p.merge_labels([key_of(p, "cuisine")], None),
}


def test_undo_restores_the_export_exactly_and_redo_the_change(shop, exported):
    shop.name_clusters({"food": "cuisine"})
    shop.create_label("slot", "spare")
    before, labels = exported(shop), shop.labels()
    for name, edit in EDITS.items():
        decision = edit(shop).decision
        changed = exported(shop)
        assert changed != before, name
        undone = shop.undo(decision).decision
        assert (exported(shop), shop.labels()) == (before, labels), name
        redone = shop.undo(undone).decision
        assert exported(shop) == changed, name
        shop.undo(redone)
    assert len(shop.history(limit=1000)) == 2 + 4 * len(EDITS)
    with Project(shop.location) as reopened:
        assert exported(reopened) == before


def test_a_cluster_with_a_labels_name_is_a_suggestion_of_that_label(shop, said, exported):
    shop.name_clusters({"day": "Food"})
    for spans in (
        shop.dialogue("thai-monday")[0].labelling.spans,
        shop.try_sentence("book thai for monday").spans,
    ):
        assert [(s.slot, s.source) for s in spans] == [("Food", "model"), ("Food", "cluster")]
    assert b'"slot":"food' not in exported(shop)
    assert list(shop.names("slot").values()) == ["Food"]
    shop.name_clusters({"food": "dish"})
    assert said(shop, "thai-monday")[1] == {"thai": "dish", "monday": "Food"}


def test_merging_labels_carries_imports_decisions_and_privacy(project, log_file, said):
    spans = [{"start": 0, "end": 3, "slot": "name"}]
    project.import_files(log_file({"a": [{"text": "Ann Bo", "spans": spans}], "b": ["Cy"]}))
    project.fix_turn(project.dialogue("b")[0].id, [Span(0, 2, "name")], None)
    project.edit_label(key_of(project, "name"), personal=True)
    project.create_label("slot", "person")
    project.merge_labels([key_of(project, "name")], key_of(project, "person"))
    assert [said(project, name)[1] for name in "ab"] == [{"Ann": "person"}, {"Cy": "person"}]
    assert [(label.name, label.personal) for label in project.labels()] == [("person", True)]


def test_two_labels_never_share_a_name(project):
    project.create_label("slot", "a")
    rename = project.edit_label(key_of(project, "a"), name="b").decision
    project.create_label("slot", "a")
    with pytest.raises(SlotsmithError, match="Two slots"):
        project.edit_label(key_of(project, "a"), name=" b ")
    with pytest.raises(SlotsmithError, match="Two slots"):
        project.undo(rename)
    assert [label.name for label in project.labels()] == ["a", "b"]


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([Span(0, 99, "new")], "not within"),
        ([Span(0, 4, "new"), Span(3, 6, "new")], "overlap"),
        ([Span(0, 4, "new"), Span(5, 9, " ")], "needs a name"),
        ([Span(0, 4, "a\x00b")], "control character"),
    ],
)
def test_a_bad_decision_stores_nothing(orders, spans, message):
    with pytest.raises(SlotsmithError, match=message):
        orders.fix_turn(first_turn(orders), spans, "new")
    assert (orders.history(), orders.labels()) == ([], [])


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_one_text_is_not_taken_for_a_list_of_characters(shop, log_file, said):
    shop.import_files(log_file({name: [f"deliver {name}"] for name in ("1", "2", "12")}))
    shop.forget("12")
    assert [bool(shop.dialogue(name)) for name in ("1", "2", "12")] == [True, True, False]
    shop.label_values("deliver", "service")
    shop.accept_clusters("food")
    assert said(shop, "thai-monday", 2)[1] == {"deliver": "service", "thai": "food"}


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_misspelt_argument_is_refused(shop):
    for call in (
        lambda: shop.cards("slots"),
        lambda: shop.cards("slot", "accepted"),
        lambda: shop.create_label("entity", "city"),
        lambda: shop.search(source="human"),
        lambda: shop.search(label="no key"),
        lambda: shop.labeller("NLU"),
        lambda: shop.questions(queue="audits"),
        lambda: shop.add_account("ann", "long enough", "owner"),
    ):
        with pytest.raises(SlotsmithError, match=r"Choose from|has the key"):
            call()
    with pytest.raises(TypeError, match="persnal"):
        shop.create_label("slot", "name", persnal=True)
    assert (shop.history(), shop.accounts()) == ([], [])


def test_decisions_from_many_writers_land_once_each(orders):
    turns = [turn.id for turn in orders.search(limit=100).turns]

    def send_all():
        with Project(orders.location) as own:
            for turn in turns:
                own.move_turns([turn], f"intent {turn % 3}", decision_id=f"id {turn}")

    threads = [threading.Thread(target=send_all) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert orders.status().decisions == len(turns) == 36
    assert [t.labelling.intent for t in orders.turns(turns)] == [f"intent {t % 3}" for t in turns]


def test_history_says_who_did_what(shop):
    shop.name_clusters({"food": "cuisine"}, author="ann")
    renamed = shop.edit_label(key_of(shop, "cuisine"), name="*a*", author="bo").decision
    assert shop.undo(renamed, author="ann") == shop.undo(renamed, author="ann")
    assert [(entry.author, entry.summary, entry.undone) for entry in shop.history()] == [
        ("ann", "Undo: Slot “cuisine” renamed to “*a*”", False),
        ("bo", "Slot “cuisine” renamed to “*a*”", True),
        ("ann", "Named the cluster “food” as “cuisine”", False),
    ]
    assert len(shop.history("bo")) == 1


SCHEMAS = {
    "domain.yml": "intents:\n- greet\n- 404: {use_entities: []}\nentities: [city]\nslots: [kept]",
    "plain.yaml": "intents: {greet: Says hello, 404: ''}\nslots: {city: [Leeds]}",
    "sgd.json": '[{"intents": [{"name": "greet"}, {"name": "404"}], "slots": [{"name": "city"}]}]',
    "titled.tsv": "Our labels, v2\n\n kind\tNAME\nintent\tgreet\nintent\t404\nEntity\tcity\t\n",
    "sheet.csv": "\ufeffKind;Name\r\nIntent;greet\r\nintent;404\r\nslot;city\r\n;\r\n",
}


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
@pytest.mark.parametrize("name", SCHEMAS)
def test_a_team_starts_from_its_schema(project, name):
    upload = io.BytesIO(SCHEMAS[name].encode())
    upload.name = name
    project.load_schema(upload)
    assert [(label.kind, label.name) for label in project.labels()] == [
        ("intent", "404"),
        ("slot", "city"),
        ("intent", "greet"),
    ]


def test_an_exports_manifest_is_a_schema(shop, tmp_path):
    shop.create_label("slot", "name", "Who calls", personal=True)
    shop.export(tmp_path / "out.jsonl")
    with Project(tmp_path / "other", create=True) as other:
        other.load_schema(tmp_path / "out.jsonl.manifest.json")
        (label,) = (label for label in other.labels() if label.name == "name")
        assert (label.description, label.personal) == ("Who calls", True)
        with pytest.raises(SlotsmithError, match=r"YAML|no labels found"):
            other.load_schema(tmp_path / "out.jsonl")
