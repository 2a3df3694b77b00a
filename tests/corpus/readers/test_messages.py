"""One set of rules for a message wherever it stands, and the products that need more."""

import csv
import io
import json
import random
from datetime import datetime, timedelta
from zipfile import ZipFile

import pytest
from slotsmith.corpus.errors import SlotsmithError

SAID = ["user: my lid", "system: yes?"]


def as_csv(messages):
    text = io.StringIO()
    names = dict.fromkeys(["chat_id", *(key for message in messages for key in message)])
    writer = csv.DictWriter(text, names)
    writer.writeheader()
    writer.writerows({"chat_id": "c"} | message for message in messages)
    return "a.csv", text.getvalue()


@pytest.fixture(params=["csv", "rows", "list"])
def read_anywhere(request, read_as):
    def read(messages, **options):
        forms = {
            "csv": as_csv(messages),
            "rows": ("a.json", [{"chat_id": "c"} | message for message in messages]),
            "list": ("a.json", {"id": "c", "messages": messages}),
        }
        return read_as(*forms[request.param], **options)

    return read


@pytest.mark.parametrize(
    ("mark", "reason"),
    [
        ({"private": True}, "private note"),
        ({"isPublic": False}, "private note"),
        ({"visibility": "internal"}, "private note"),
        ({"type": "note", "role": "Tom"}, "private note"),
        ({"deleted": 1}, "deleted message"),
        ({"message_type": "activity", "role": None}, "event"),
        ({"type": "reasoning", "role": None}, "reasoning"),
        ({"type": "web_search_call", "role": None}, "function call or result"),
    ],
)
def test_what_is_no_turn(read_anywhere, mark, reason):
    said = [("customer", "my lid", {}), ("agent", "secret", mark), ("agent", "yes?", {})]
    turns = read_anywhere([{"role": role, "body": text} | rest for role, text, rest in said])
    assert (turns.said, turns.left_out) == (SAID, {reason: 1})


@pytest.mark.parametrize(
    "fields",
    [
        lambda user: {"incoming": user},
        lambda user: {"is_agent": not user, "author": "Ada"},
        lambda user: {"is_bot": False, "sender": "customer" if user else "agent"},
        lambda user: {"direction": "inbound" if user else "outbound"},
        lambda user: {"sender": "Ada" if user else "Bo", "type": "visitor" if user else "agent"},
        lambda user: {"sender_type": "Contact" if user else "User", "incoming": user},
        lambda user: {
            "sender_type": "Contact" if user else "User",
            "message_type": "incoming" if user else "outgoing",
        },
        lambda user: {"message_type": 0 if user else 3, "private": False},
    ],
)
def test_sides_under_any_name(read_anywhere, fields):
    messages = [{"content": "my lid"} | fields(True), {"content": "yes?"} | fields(False)]
    assert read_anywhere(messages).said == SAID


@pytest.mark.parametrize("third", [[], [("AgentBot", "bye")]])
def test_two_roles_that_both_read_as_the_customer_are_asked_about(read_anywhere, third):
    said = [("Contact", "my lid"), ("User", "yes?"), *third]
    messages = [{"sender_type": role, "text": text} for role, text in said]
    with pytest.raises(SlotsmithError, match=r"'Contact', 'User'.*--user-speaker"):
        read_anywhere(messages)
    assert read_anywhere(messages, user_speakers=["contact"]).said[:2] == SAID
    assert read_anywhere(messages, system_speakers=["user"]).said[:2] == SAID


def test_html_becomes_text_unless_it_is_quoted_or_has_spans(read_anywhere):
    texts = ["<p>a &amp; b</p><p>c</p>", "a<br>b", "my <div> is empty", "<b> or <br>?", "a < b"]
    turns = read_anywhere([{"role": "user", "text": text} for text in texts])
    assert turns.texts == ["a & b\nc", "a\nb", *texts[2:]]
    (turn,) = read_anywhere([{"role": "user", "text": texts[1], "entities": [[5, 6, "x"]]}])
    assert (turn.text, turn.spans[0][:2]) == (texts[1], (5, 6))


def timed(stamps):
    return [{"role": "user", "text": str(n), "created_at": stamp} for n, stamp in enumerate(stamps)]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y, %H:%M:%S",
        "%a, %d %b %Y %H:%M:%S",
        "%B %d, %Y at %I:%M %p",
    ],
)
def test_shuffled_messages_come_back_in_order_with_their_times(read_anywhere, form):
    rng = random.Random(form)
    times = [datetime(2026, 3, 1) + timedelta(minutes=n) for n in rng.sample(range(40_000), 30)]
    turns = read_anywhere(timed(f"{time:{form}}" for time in times))
    assert [turn.time for turn in turns] == [time.isoformat() for time in sorted(times)]
    assert [times[int(text)] for text in turns.texts] == sorted(times)


@pytest.mark.parametrize(
    ("stamp", "time"),
    [
        (1773479400, "2026-03-14T09:10:00+00:00"),
        (1773479400000, "2026-03-14T09:10:00+00:00"),
        ("2026-03-14T09:10:00Z", "2026-03-14T09:10:00+00:00"),
        ("Sat Mar 14 2026 09:10:00 GMT+0200 (EET)", "2026-03-14T09:10:00+02:00"),
        ("2026-03-14 09:10:00 EST", "2026-03-14T09:10:00"),
        ("14/03/2026", "2026-03-14"),
        ("09:10", None),
        (12.5, None),
        ("03/04/2026 09:10", None),
    ],
)
def test_a_time_is_kept_as_far_as_it_is_known(read_anywhere, stamp, time):
    assert read_anywhere(timed([stamp]))[0].time == time


def test_the_order_of_day_and_month_comes_from_the_whole_file_or_an_option(read_as):
    chats = [{"messages": timed([f"{day}/04/2026 09:10"])} for day in ("03", "13")]
    assert read_as("a.json", chats)[0].time == "2026-04-03T09:10:00"
    assert "--date-order" in read_as("a.json", chats[:1]).warnings
    assert read_as("a.json", chats[:1], date_order="mdy")[0].time == "2026-03-04T09:10:00"


@pytest.mark.parametrize(
    ("stamps", "order"),
    [
        (["11:58", "12:30", "1:05"], "012"),
        (["12:59", "01:02"], "01"),
        (["14/03/2026 9:00", "14/03/2026 4:00", "15/03/2026 8:00"], "012"),
        (["2026-03-14 01:05", "2026-03-14 12:30", "2026-03-14 11:58"], "210"),
        (["9:10", "9:05"], "10"),
        (["9:10", "4:00", "13:00"], "102"),
    ],
)
def test_a_clock_without_am_and_pm_goes_on_past_noon(read_anywhere, stamps, order):
    assert read_anywhere(timed(stamps)).texts == list(order)


def test_a_private_flag_counts_inside_metadata_too(read_as):
    note = {"role": "agent", "content": "secret", "metadata": {"private": True}}
    turns = read_as("a.json", {"messages": [{"role": "user", "content": "my lid"}, note]})
    assert (turns.said, turns.left_out) == (SAID[:1], {"private note": 1})


def test_a_chatwoot_conversation_as_its_api_lists_it(read_as):
    rows = [(2, "Assigned to Tom"), (0, "my lid"), (1, "yes?")]
    listed = [{"message_type": n, "content": text, "inbox_id": 1} for n, text in rows]
    turns = read_as("a.json", {"meta": {}, "payload": [m | {"conversation_id": 7} for m in listed]})
    assert (turns.said, turns.left_out, turns[0].dialogue_id) == (SAID, {"event": 1}, "7")


def test_a_freshdesk_ticket_opens_with_its_description(read_as):
    reply = {"body": "<div>yes?</div>", "body_text": "yes?", "incoming": False, "private": False}
    ticket = {"id": 20, "requester_id": 5, "description": "<div>my lid</div>"}
    ticket["conversations"] = [reply | {"private": True}, reply]
    for content in (ticket, [ticket]):
        turns = read_as("a.json", content)
        assert (turns.said, turns[0].dialogue_id) == (SAID, "20")


@pytest.mark.parametrize(
    "content",
    [
        [
            {"type": "human", "data": {"content": "my lid"}},
            {"type": "ai", "data": {"content": "yes?"}},
        ],
        {
            "messages": [
                {
                    "lc": 1,
                    "type": "constructor",
                    "id": ["schema", name],
                    "kwargs": {"content": text},
                }
                for name, text in [
                    ("SystemMessage", "Be brief"),
                    ("HumanMessage", "my lid"),
                    ("ToolMessage", "{}"),
                    ("AIMessageChunk", "yes?"),
                ]
            ]
        },
        [
            {"role": "user", "content": "my lid"},
            {"type": "function_call", "call_id": "a"},
            {"role": "assistant", "content": "yes?"},
        ],
        {"input": "my lid", "output": [{"role": "assistant", "content": [{"text": "yes?"}]}]},
        {"messages": [["human", "my lid"], ["ai", "<think>hm</think>\nyes?"]]},
        {
            "messages": [
                {"role": "user", "content": "my lid"},
                {
                    "role": "assistant",
                    "content": [
                        {"type": "reasoning", "text": "hm"},
                        {"type": "text", "text": "yes?"},
                    ],
                },
            ]
        },
        {
            "contents": [
                {"role": "user", "parts": [{"text": "my lid"}]},
                {"role": "model", "parts": [{"text": "hm", "thought": True}, {"text": "yes?"}]},
            ]
        },
        {
            "input": [{"role": "user", "content": "my lid"}],
            "output": [
                {"type": "reasoning", "summary": []},
                {"type": "message", "role": "assistant", "content": [{"text": "yes?"}]},
            ],
        },
        {
            "messages": [{"role": "user", "content": "my lid"}],
            "choices": [{"message": {"role": "assistant", "content": "yes?"}}],
        },
    ],
)
def test_logs_of_language_models(read_as, content):
    assert read_as("a.json", content).said == SAID


def zipped(members):
    stream = io.BytesIO()
    with ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content if isinstance(content, str) else json.dumps(content))
    return stream.getvalue()


def test_a_whole_telegram_export(read_as):
    common = {"type": "message", "date": "2026-03-14T10:10:00", "date_unixtime": "1773479400"}
    messages = [
        common | {"type": "service", "actor": "Ada", "action": "phone_call", "text": ""},
        common
        | {"from": None, "from_id": "user5", "text": ["my ", {"type": "bold", "text": "lid"}]},
        common | {"from": "Bo", "from_id": "user9", "text": "yes?"},
    ]
    chat = {"name": "Ada", "type": "personal_chat", "id": 5, "messages": messages}
    export = {"about": "Your data", "chats": {"about": "Your chats", "list": [chat]}}
    files = {"Export/result.json": export, "Export/chats/chat_1/files/a.txt": "not a turn"}
    turns = read_as("a.zip", zipped(files))
    assert (turns.said, turns.left_out) == (SAID, {"event": 1, "attachment": 1})
    assert turns[0].time == "2026-03-14T09:10:00+00:00"


def test_a_whole_slack_export(read_as):
    def said(user, seconds, text, **rest):
        return {
            "type": "message",
            "user": user,
            "ts": f"{1773479400 + seconds}.0001",
            "text": text,
        } | rest

    thread = {"thread_ts": "1773479400.0001"}
    users = [{"id": "U1", "name": "ada", "is_restricted": True}, {"id": "U2", "name": "bo"}]
    files = {
        "users.json": users,
        "channels.json": [{"id": "C1", "name": "help"}],
        "help/2026-03-14.json": [
            said("U1", 0, "my lid", **thread),
            said("U1", 1, "joined", subtype="channel_join"),
            said("U1", 2, "<@U2> see <https://example.com|this> &lt;3"),
            said("U2", 3, "in <#C1|help>"),
        ],
        "help/2026-03-15.json": [said("U2", 90_000, "yes?", **thread)],
        "__uploads/F1/notes.txt": "not a turn",
    }
    turns = read_as("a.zip", zipped(files))
    assert turns.said == [*SAID, "user: @bo see this <3", "system: in #help"]
    assert (turns.report.dialogues, turns.left_out) == (
        2,
        {"event": 1, "file that is not a log": 2},
    )
    del users[0]["is_restricted"]
    with pytest.raises(SlotsmithError, match="'ada', 'bo'"):
        read_as("a.zip", zipped(files))
    assert read_as("a.zip", zipped(files), system_speakers=["U2"]).said[:2] == SAID


def test_texts_in_an_unknown_part_of_a_document_are_counted_or_refuse_it(read_as):
    def document(unread):
        return {"rows_a": [{"text": "a"}], "topics": [{"cases": [{"text": "b"}] * unread}]}

    assert sum(read_as("a.json", document(1)).left_out.values()) == 1
    with pytest.raises(SlotsmithError, match="most of its texts stand under 'topics'"):
        read_as("a.json", document(2))
