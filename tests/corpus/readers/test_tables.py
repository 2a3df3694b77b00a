import json
from datetime import datetime, time

import pytest
from slotsmith.corpus.errors import SlotsmithError
from slotsmith.corpus.readers import ReadOptions, parse_turn, preview
from slotsmith.corpus.records import Span, Turn
from slotsmith.corpus.writers import format_turn

SAID = ["user: hello, you", "system: yes?"]


@pytest.mark.parametrize(
    "content",
    [
        'Ticket ID,Author Type,Body\n1,End-user,"hello, you"\n1,Admin,yes?\n',
        "chat_id\trole\tmessage\n1\tuser\thello, you\n1\tassistant\tyes?\n",
        "session_id|inbound|text\n1|TRUE|hello, you\n1|FALSE|yes?\n",
        'call_id, speaker, text\n1, caller, "hello, you"\n1, agent_7, yes?\n',
        "sep=;\nspeaker;text\r\ncustomer;hello, you\r\nCustomer Support;yes?\r\n",
        'Chats of March,,\n\nchat_id,speaker,text,\n,,\n1,user,"hello, you",\n1,bot,yes?,\n',
        'speaker,text\nuser,"hello, you"\nspeaker,text\nbot,yes?\n',
        'id,type,text\n1,customer,"hello, you"\n1,agent,yes?\n',
        'call_id,transcript\n1,"Customer: hello, you\nAgent: yes?"\n',
        'date,time,role,text\n2/4/26,08:00,bot,yes?\n14/3/26,09:00,user,"hello, you"\n',
        'time,role,text\n23:59,user,"hello, you"\n00:01,bot,yes?\n',
        'Ticket #,Author Type,Author Name,Comment Body\n1,End-user,A,"hello, you"\n1,Agent,B,yes?',
        'chat_id,role,text\n1.0,Visitor 5f3a,"hello, you"\n1,Guest Services,yes?\n',
        'question,answer\n"hello, you",yes?\n',
        'chat_id,turn,customer,agent\n1,1,"hello, you",yes?\n',
        'role,content\nsystem,Be brief\nuser,"hello, you"\nassistant,yes?\n',
        'ticket_id,role,body,public\n1,user,"hello, you",1\n1,agent,secret,0\n1,agent,yes?,1\n',
        'chat_id,time,role,text\n1,3/4/26 1:05 PM,bot,yes?\n1,3/4/26 11:59 AM,user,"hello, you"\n',
        "chat_id,time,role,text\n1,2026-03-04T09:30Z,bot,yes?\n"
        '1,2026-03-04T10:00+01:00,user,"hello, you"\n',
    ],
)
def test_usual_tables_need_no_options(read_as, content):
    turns = read_as("log.csv", content)
    assert (turns.said, turns.report.dialogues) == (SAID, 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_unicode_needs_no_option(read_as, encoding):
    content = "speaker,text\nuser,Größe 😤 Ã©\n".encode(encoding)
    assert read_as("log.csv", content).texts == ["Größe 😤 Ã©"]


@pytest.mark.parametrize("plain_rows", [0, 90_000])
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "it’s £5"),
        ("cp1252", "It cost £20"),
        ("cp1252", "Não recebi a encomenda, você pode ajudar?"),
        ("cp1251", "Здравствуйте, где мой заказ?"),
        ("cp932", "注文をキャンセルしたいです"),
        ("gb18030", "我想取消我的订单，谢谢"),
    ],
)
def test_a_plain_code_page_needs_no_option(read_as, encoding, text, plain_rows):
    content = ("text\n" + "plain words\n" * plain_rows + f'"{text}"\nmore\n').encode(encoding)
    assert read_as("log.csv", content).texts[-2] == text


def test_a_code_page_in_doubt_is_refused_until_it_is_named(read_as):
    content = "text\nplain\nprzesyłka się spóźnia\n".encode("cp1250")
    with pytest.raises(SlotsmithError, match=r"line 3: .*--encoding"):
        read_as("log.csv", content, skip_bad=True)
    assert read_as("log.csv", content, encoding="cp1250").texts[-1] == "przesyłka się spóźnia"


def test_damaged_utf8_does_not_pass_for_a_code_page(read_as):
    with pytest.raises(SlotsmithError, match="line 3: this is not UTF-8"):
        read_as("log.csv", "text\nit’s a café\n".encode() + b"caf\xe9\n")


@pytest.mark.parametrize(
    ("content", "error", "options"),
    [
        (
            'role,message,body\nuser,"hello, you",x\nbot,yes?,x\n',
            "--column text=NAME",
            {"columns": {"text": "Message"}},
        ),
        (
            'cid,spk,txt\n1,customer,"hello, you"\n1,agent,yes?\n',
            "no text column",
            {"columns": {"text": "txt", "speaker": "spk", "dialogue": "cid"}},
        ),
        (
            'sender,text\nAda,"hello, you"\nAcme,yes?\n',
            "'Ada', 'Acme'.*--user-speaker",
            {"system_speakers": ["acme"]},
        ),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(read_as, content, error, options):
    with pytest.raises(SlotsmithError, match=error):
        read_as("log.csv", content)
    assert read_as("log.csv", content, **options).said == SAID


def test_a_preview_offers_choices_where_reading_fails(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("sender,text\nAda,hello\nagent,yes?\n")
    shown = preview(path)
    assert (shown.header, shown.speakers) == (["sender", "text"], {"Ada": None, "agent": "system"})
    assert "--user-speaker" in shown.problem
    shown = preview(path, ReadOptions(user_speakers=["Ada"]), turns=1)
    assert ([turn.text for turn in shown.turns], shown.problem) == (["hello"], None)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("1,user,hello, you", "4 cells under 3 columns"),
        ('1,user,"hello" you', "stray quote"),
        ("1,,hello", "no side"),
        (",user,hello", "no dialogue"),
        ("1.23457E+17,user,hello", "lost digits"),
    ],
)
def test_a_bad_row_is_refused_or_skipped(read_as, row, problem):
    content = f"chat_id,speaker,text\n{row}\n1,bot,yes?\n"
    with pytest.raises(SlotsmithError, match=f"line 2: .*{problem}"):
        read_as("log.csv", content)
    turns = read_as("log.csv", content, skip_bad=True)
    assert (turns.texts, turns.left_out) == (["yes?"], {"bad record": 1})


def test_tabs_without_quoting_keep_their_quotes(read_as):
    assert read_as("log.tsv", 'role\ttext\nuser\t"held" it says\n').texts == ['"held" it says']


def test_ambiguous_dates_keep_the_files_order_and_say_so(read_as):
    rows = ["1,03/02/2026,a", "1,01/04/2026,b", "1,02/03/2026,c"]
    turns = read_as("log.csv", "\n".join(["chat_id,date,text", *rows]))
    assert turns.texts == ["a", "b", "c"]
    assert "ambiguous" in turns.warnings


def test_a_log_that_is_newest_first_is_reversed_within_a_minute_too(read_as):
    content = "chat_id,time,text\n1,10:01,c\n1,10:00,b\n1,10:00,a\n"
    turns = read_as("log.csv", content)
    assert turns.texts == ["a", "b", "c"]
    assert "--column speaker=NAME" in turns.warnings


def test_a_turn_without_its_number_is_a_bad_record(read_as):
    content = "chat_id,turn,text\n1,2,b\n1,#N/A,c\n1,1,a\n"
    with pytest.raises(SlotsmithError, match="line 3: 'turn' is '#N/A'"):
        read_as("log.csv", content)
    assert read_as("log.csv", content, skip_bad=True).texts == ["a", "b"]


def test_without_ids_a_dialogue_ends_where_turns_restart(read_as):
    turns = read_as("log.csv", "turn,role,text\n1,user,a\n2,bot,b\n1,user,c\n")
    assert turns[0].dialogue_id == turns[1].dialogue_id != turns[2].dialogue_id


def test_shuffled_native_lines_are_put_together(read_as):
    turns = [Turn(name, number, "user", f"{name}{number}") for name in "ab" for number in (0, 2)]
    shuffled = [turns[1], turns[2], turns[0], turns[3], turns[1]]
    found = read_as("log.jsonl", b"".join(map(format_turn, shuffled)))
    assert (found, found.left_out) == (turns, {"repeated row": 1})


def test_blank_turns_can_be_kept(read_as):
    line = format_turn(Turn("a", 0, "user", ""))
    assert (read_as("a.jsonl", line), read_as("a.jsonl", line, keep_blank=True).texts) == ([], [""])


def test_one_line_parses_alone():
    span = Span(3, 8, "city", 0.5, "model", "Porto, PT")
    turn = Turn("a", 3, "user", "to Porto", "go", 0.25, "cluster", (span,), ("inform",), {"a": "b"})
    assert parse_turn(format_turn(turn)) == turn
    with pytest.raises(SlotsmithError):
        parse_turn("{}")


@pytest.mark.parametrize(
    "labels",
    [
        {"label": [[3, 8, "city"]]},
        {"entities": "[{'start': 3, 'end': 8, 'entity': 'city'}]"},
        {"entities": [{"start_offset": 3, "end_offset": 8, "label": "city"}]},
        {"label": '[{"start": 3, "end": 8, "labels": ["city"]}]'},
        {"intent": "go", "slots": [{"start": 3, "end": 8, "labels": ["city"]}]},
    ],
)
def test_other_tools_spans(read_as, labels):
    (turn,) = read_as("a.jsonl", json.dumps({"text": "to Porto", **labels}))
    assert turn.spans == (Span(3, 8, "city", source="imported"),)
    assert turn.intent == labels.get("intent")


def test_a_list_of_intents_in_a_cell(read_as):
    turns = read_as("a.csv", "text,intent\na,\"['pay', 'ask']\"\nb,[old]\n")
    assert [turn.intent for turn in turns] == ["pay+ask", "[old]"]


@pytest.mark.parametrize("name", ["Lead Technician", "Contact Center", "Ai Tanaka", "Ada Guest"])
def test_a_role_word_inside_a_name_settles_no_side(read_as, name):
    with pytest.raises(SlotsmithError, match=f"which side .*{name}"):
        read_as("log.csv", f"sender,text\nCustomer,hello\n{name},yes?\n")


def test_topics_are_not_taken_for_speakers(read_as):
    turns = read_as("log.csv", "text,topic\na,contact\nb,support\nc,billing\n")
    assert turns.said == ["user: a", "user: b", "user: c"]


def test_a_preview_keeps_the_columns_that_it_found(tmp_path):
    (tmp_path / "log.csv").write_text("chat_id,role,words\n1,user,hello\n")
    assert preview(tmp_path / "log.csv").columns == {"dialogue": "chat_id", "speaker": "role"}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda rows: {"messages": rows},
        lambda rows: {"count": 3, "log_lines": rows},
        lambda rows: {"response": {"body": {"hits": rows, "links": [{"next": "x"}]}}},
        lambda rows: {key: dict(enumerate(row[key] for row in rows)) for key in rows[0]},
    ],
)
def test_rows_are_found_inside_a_json_document(read_as, wrap):
    cells = [("a", "user", "hello, you"), ("b", "user", "hi"), ("a", "agent", "yes?")]
    rows = [dict(zip(("chat_id", "role", "text"), row, strict=True)) for row in cells]
    turns = read_as("log.json", wrap(rows))
    assert turns.said == [*SAID, "user: hi"]
    assert [turn.dialogue_id for turn in turns] == ["a", "a", "b"]


def test_excel(read, tmp_path):
    from openpyxl import Workbook

    book = Workbook()
    book.active.append(["Totals", "for", "March"])
    sheet = book.create_sheet("Chats")
    sheet.append(["Export"])
    sheet.append(["Chat ID", "Sent at", "Role", "Message"])
    sheet.append([7, datetime(2026, 3, 4, 10, 5), "agent", "a_x000D_\nb"])
    sheet.append([7.0, datetime(2026, 3, 4, 10, 0), "customer", 42])
    book.save(tmp_path / "log.xlsx")
    turns = read(tmp_path / "log.xlsx")
    assert turns == [
        Turn("7", 0, "user", "42", time="2026-03-04T10:00:00"),
        Turn("7", 1, "system", "a\r\nb", time="2026-03-04T10:05:00"),
    ]
    assert turns.left_out["sheet that was not read (see --sheet)"] == 1
    with pytest.raises(SlotsmithError, match=r"no sheet 'May'.*Chats"):
        read(tmp_path / "log.xlsx", sheet="May")


def test_what_excel_makes_of_typed_cells(read, tmp_path):
    from openpyxl import Workbook

    book = Workbook()
    for row in (["chat_id", "text"], [1, time(10, 30)], [1, datetime(2026, 3, 4)], [1.5e17, "x"]):
        book.active.append(row)
    book.save(tmp_path / "log.xlsx")
    turns = read(tmp_path / "log.xlsx", skip_bad=True)
    assert (turns.texts, turns.left_out) == (["10:30", "2026-03-04"], {"bad record": 1})
    for number in range(5, 2100):
        book.active.cell(number, 16_384, 1)
    book.save(tmp_path / "log.xlsx")
    with pytest.raises(SlotsmithError, match="unpacks to more"):
        read(tmp_path / "log.xlsx")


@pytest.mark.parametrize("nested", [False, True])
def test_parquet(read, tmp_path, nested):
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = [
        {"chat_id": 1, "role": role, "content": text, "timestamp": datetime(2026, 3, 4, hour)}
        for hour, role, text in [(9, "user", "hello, you"), (10, "assistant", "yes?")]
    ]
    table = pa.Table.from_pylist([{"messages": rows}] if nested else rows[::-1])
    pq.write_table(table, tmp_path / "log.parquet")
    assert read(tmp_path / "log.parquet").said == SAID
