"""Shapes of transcripts, products' logs and labelled files beyond the samples."""

import json

import pytest
from slotsmith.corpus.errors import SlotsmithError
from slotsmith.corpus.readers import json_records

SAID = ["user: at 10:30: ok", "system: yes?"]
MESSAGES = [{"role": "user", "content": "at 10:30: ok"}, {"role": "assistant", "content": "yes?"}]


@pytest.mark.parametrize(
    "line",
    [
        "{}: {}",
        "{}: {}\n",
        "**{}:** {}",
        "[10:30] {}: {}",
        "(10:30:05 AM) {}: {}",
        "2026-03-04T10:30:00Z {}: {}",
        "04/03/2026, 10:30 - {}: {}",
        "[Mar 4, 2026 10:30] Sam ({}): {}",
        "{} (10:30): {}",
        "{} [2026-03-04 10:30]: {}",
    ],
)
def test_transcript_styles(read_as, line):
    pair = [line.format("Customer", "at 10:30: ok"), line.format("Agent", "yes?")]
    turns = read_as("chat.txt", "\r\n".join(pair * 2))
    assert (turns.said, turns.report.dialogues) == (SAID * 2, 1)


def test_headings_and_rules_end_a_dialogue(read_as):
    pair = "Customer: at 10:30: ok\nAgent: yes?\n"
    turns = read_as("chat.txt", f"Chat 1\n{pair}-----\nChat 2\n{pair}\nChat 3\n{pair}")
    assert (turns.said, turns.report.dialogues) == (SAID * 3, 3)


def test_a_forms_fields_and_paragraphs_stay_in_their_turn(read_as):
    text = "It broke.\nModel: X200\nCustomer number: 55\n\nPlease help"
    assert read_as("chat.txt", f"Customer: {text}\nAgent: yes?").texts == [text, "yes?"]


def test_peoples_names_need_a_side(read_as):
    content = "Ada: hello\nBo: yes?\nAda: it says\nError: F28\nBo: oh\n"
    with pytest.raises(SlotsmithError, match=r"'Ada', 'Bo'\. .*--user-speaker"):
        read_as("chat.txt", content)
    turns = read_as("chat.txt", content, user_speakers=["Ada"])
    assert turns.said == ["user: hello", "system: yes?", "user: it says\nError: F28", "system: oh"]


def test_one_utterance_a_line(read_as):
    texts = ["thanks, agent, bye", "Error: F28", "[urgent] help", "yes", "yes"]
    turns = read_as("list.txt", "\n\n".join(texts))
    assert (turns.texts, len({turn.dialogue_id for turn in turns})) == (texts, 5)


@pytest.mark.parametrize(
    "content",
    [
        MESSAGES,
        [MESSAGES],
        {"messages": MESSAGES},
        {"conversations": MESSAGES},
        {"data": [{"id": 1, "messages": MESSAGES}], "next": None},
        {"a.json": {"log": [{"text": "at 10:30: ok"}, {"text": "yes?"}]}},
        {
            "turns": [
                {"speaker": "user", "text": "at 10:30: ok"},
                {"speaker": "system", "text": "yes?"},
            ]
        },
    ],
)
@pytest.mark.parametrize("block", [7, 1 << 20])
def test_json_wrappers_wherever_a_block_ends(read_as, monkeypatch, content, block):
    monkeypatch.setattr(json_records, "_BLOCK", block)
    assert read_as("log.json", json.dumps(content, indent=1)).said == SAID


def test_a_cut_off_document_is_refused_by_its_line(read_as):
    with pytest.raises(SlotsmithError, match="line 8: invalid JSON"):
        read_as("log.json", json.dumps(MESSAGES, indent=1)[:-8], skip_bad=True)


def test_half_an_emoji_and_nan_are_read(read_as):
    turns = read_as("log.jsonl", '{"text": "a \\ud83d\\u0000", "intent": NaN}')
    assert (turns.texts, turns[0].intent) == (["a \ufffd\ufffd"], None)
    assert "broken characters" in turns.warnings


def test_rasa_events_from_a_broker_and_from_the_sql_store(read_as):
    events = [
        {"sender_id": "a", "event": "bot", "timestamp": 2.5, "text": "yes?"},
        {"sender_id": "b", "event": "action", "timestamp": 1},
        {"sender_id": "a", "event": "user", "timestamp": 1.5, "text": "at 10:30: ok"},
    ]
    assert read_as("events.jsonl", "\n".join(map(json.dumps, events))).said == SAID
    rows = [f"{e['sender_id']}\t{e['event']}\t{json.dumps(e)}" for e in events]
    assert read_as("events.tsv", "\n".join(["sender_id\ttype_name\tdata", *rows])).said == SAID


def test_zendesk_chats_and_people_in_copy(read_as):
    chat = "(10:00:00) *** Ada joined ***\n(10:00:01) Ada: at 10:30: ok\n(10:00:09) Bo: yes?"
    ticket = {
        "id": 1,
        "requester": {"id": 5, "name": "Ada"},
        "email_cc_ids": [6],
        "comments": [{"author_id": -1, "body": chat}, {"author_id": 6, "plain_body": "me too"}],
    }
    turns = read_as("tickets.json", {"tickets": [ticket]})
    assert turns.said == [*SAID, "user: me too"]
    assert "copied in" in turns.warnings


def test_connect_chats_and_redacted_twins(read, tmp_path):
    contact = "0a1b2c3d-0000-4000-8000-0123456789ab"
    for tag, text in [("analysis", "I am Ada"), ("analysis_redacted", "I am [PII]")]:
        items = [
            {"ParticipantRole": "AGENT", "Type": "EVENT"},
            {"ParticipantRole": "CUSTOMER", "Type": "MESSAGE", "Content": text},
            {"ParticipantRole": "SYSTEM", "Type": "MESSAGE", "Content": "yes?"},
        ]
        (tmp_path / f"{contact}_{tag}_2026.json").write_text(json.dumps({"Transcript": items}))
    turns = read(tmp_path)
    assert (turns.said, turns[0].dialogue_id) == (["user: I am [PII]", "system: yes?"], contact)


def test_tweets_with_float_links_and_a_loop(read_as):
    rows = ["1,True,at 10:30: ok,", "2,False,yes?,1.0", "3,True,a,4", "4,False,b,3"]
    turns = read_as("t.csv", "\n".join(["tweet_id,inbound,text,in_response_to_tweet_id", *rows]))
    assert (turns.said[:2], turns.report.dialogues, len(turns)) == (SAID, 2, 4)


def marked(turn):
    return [(turn.text[span.start : span.end], span.slot, span.value) for span in turn.spans]


def test_rasa_nlu_as_people_write_it(read_as):
    turns = read_as(
        "nlu.yml",
        """nlu:
- intent: 404
  examples: |
    - to [NYC](city) or [LA](city:Los Angeles)
    - [Rome][{"entity": "city"}, {"entity": "team"}]
- synonym: New York
  examples: |
    - nyc
- regex: zip
  examples: |
    - [0-9]{5}
""",
    )
    assert turns[0].intent == "404"
    assert marked(turns[0]) == [("NYC", "city", "New York"), ("LA", "city", "Los Angeles")]
    assert marked(turns[1]) == [("Rome", "city", None), ("Rome", "team", None)]
    assert turns.left_out == {"regular expression or lookup table": 1}


def test_conll_from_elsewhere(read_as):
    content = "-DOCSTART- -X- O\n\nto TO O\nNew NN I-LOC\nYork NN I-LOC\nRome NN B-LOC\n\n# SYM O\n"
    turns = read_as("train.txt", content)
    assert turns.texts == ["to New York Rome", "#"]
    assert marked(turns[0]) == [("New York", "LOC", None), ("Rome", "LOC", None)]


def test_label_studios_own_export(read_as):
    def choice(name):
        return [{"type": "choices", "value": {"choices": [name]}}]

    annotations = [{"result": choice("go")}, {"result": choice("stay"), "was_cancelled": True}]
    tasks = [
        {"data": {"text": "a"}, "annotations": annotations, "predictions": [4]},
        {"data": {"text": "b"}, "annotations": [], "predictions": [{"result": choice("go")}]},
    ]
    labels = [(turn.intent, turn.intent_source, turn.spans) for turn in read_as("p.json", tasks)]
    assert labels == [("go", "imported", None), ("go", "model", None)]


def test_a_tasks_text_can_be_chosen(read_as):
    tasks = [{"data": {"ticket": "a"}}]
    with pytest.raises(SlotsmithError, match=r"\(ticket\).*--column text=NAME"):
        read_as("p.json", tasks)
    assert read_as("p.json", tasks, columns={"text": "ticket"}).texts == ["a"]


@pytest.mark.parametrize(
    "line", ["{} - {}", "[{}] {}", "<{}> {}", "{}> {}", "10:30 {} | {}", "{} - Ada: {}"]
)
def test_a_role_may_be_set_off_without_a_colon(read_as, line):
    lines = [line.format("Customer", "my code: 5"), line.format("Agent", "yes?")]
    assert read_as("chat.txt", "\n".join(lines)).said == ["user: my code: 5", "system: yes?"]


@pytest.mark.parametrize("line", ["I told the agent: no", "I called support - nobody came"])
def test_a_sentence_that_names_a_role_is_no_turn_of_its_own(read_as, line):
    turns = read_as("chat.txt", f"Customer: hello\n{line}\nAgent: yes?")
    assert turns.texts == [f"hello\n{line}", "yes?"]


def test_system_is_the_answering_side_where_nobody_else_answers(read_as):
    def said(*roles):
        return read_as("a.json", {"messages": [{"role": r, "content": "x"} for r in roles]}).said

    assert said("user", "system", "user") == ["user: x", "system: x", "user: x"]
    assert said("system", "user") == ["user: x"]
    assert said("user", "system", "assistant") == ["user: x", "system: x"]


def test_a_connect_menu_is_its_title_and_json_is_nobodys_words(read_as):
    kind = "application/vnd.amazonaws.connect.message.interactive"
    items = [
        ("SYSTEM", kind, '{"data": {"title": "Which?"}}'),
        ("CUSTOMER", f"{kind}.response", '{"data": {"elementId": "a"}}'),
    ]
    keys = "ParticipantRole", "ContentType", "Content"
    contact = {"Transcript": [dict(zip(keys, item, strict=True)) for item in items]}
    assert read_as("a.json", {"contact": contact}).said == ["system: Which?"]
