"""WhatsApp, subtitles, speakers on lines of their own, and text that is no list of utterances."""

import io
from zipfile import ZipFile

import pytest
from slotsmith.corpus.errors import SlotsmithError

SAID = ["user: at 10:30: ok", "system: yes?"]
SHOP = {"system_speakers": ["Kiln Shop"]}


@pytest.mark.parametrize(
    "stamp",
    [
        "14/03/2026, 21:10 - ",
        "3/14/26, 9:10\u202fPM - ",
        "14/3/2026, 9:10 p.\xa0m. - ",
        "14.03.26, 21:10 - ",
        "14.03.26, 9:10 abends - ",
        "14/03/2026 à 21:10 - ",
        "14-03-2026 21:10 - ",
        "14.3.2026 klo 21.10 - ",
        "14/03/26 21.10 - ",
        "14.03.2026 г., 21:10 ч. - ",
        "2026-03-14 21 h 10 - ",
        "2026/3/14 下午9:10 - ",
        "2026. 3. 14. 오후 9:10 - ",
        "١٤\u200f/٣\u200f/٢٠٢٦، ٩:١٠ م - ",
        "[14.03.26, 21:10:00] ",
        "\u200e[3/14/26, 9:10:00\u202fPM] ",
        "[21:10, 14/03/2026] ",
    ],
)
def test_whatsapp_in_any_locale(read_as, stamp):
    lines = ["Your security code changed.", "Ada: at 10:30: ok", "Kiln Shop: yes?"]
    turns = read_as("chat.txt", "".join(f"{stamp}{line}\n" for line in lines), **SHOP)
    assert (turns.said, turns.left_out) == (SAID, {"event": 1})
    assert turns[0].time == "2026-03-14T21:10:00"


@pytest.mark.parametrize(
    ("sender", "typed"),
    [
        ("\u202a+1 (555) 010\u20114477\u202c", "+1 (555) 010-4477"),
        ("~\u202fAda", "Ada"),
        ("Ada 🌸", "ada 🌸"),
        ("สมศักดิ์", "สมศักดิ์"),
        ("3D Prints & Co., Ltd", "3D Prints & Co., Ltd"),
    ],
)
def test_a_sender_may_be_called_anything(read_as, sender, typed):
    content = f"[14/03/26, 09:10:03] {sender}: at 10:30: ok\n[14/03/26, 09:11:03] Bo: yes?\n"
    assert read_as("chat.txt", content, user_speakers=[typed]).said == SAID


@pytest.mark.parametrize("sender", ["+44 7700 900123", "~ Ada", "प्रिया"])
def test_such_a_sender_needs_no_stamp(read_as, sender):
    assert (
        read_as("a.txt", f"{sender}: at 10:30: ok\nKiln Shop: yes?\n" * 2, **SHOP).said == SAID * 2
    )


def test_whatsapp_keeps_a_long_message_whole_and_drops_what_nobody_typed(read_as):
    long = "my list\n\n-----\nAgent: none\n10:30 Bo: call\nChat 2\nend"
    lines = [
        "Kiln Fans: \u200eMessages and calls are end-to-end encrypted.",
        f"Ada: {long}",
        "Ada: \u200e<attached: 00000012-PHOTO.jpg>",
        "Ada: <Medien ausgeschlossen>",
        "Ada: IMG-20260314-WA0001.jpg (file attached)\nthe lid",
        'Ada changed the subject to "Re: lid"',
        "Kiln Shop: yes? \u200e<This message was edited>\n",
        "Ada: see example.com (the blue one)",
    ]
    turns = read_as("a.txt", "".join(f"[14/03/26, 09:10:03] {line}\n" for line in lines), **SHOP)
    assert turns.texts == [long, "the lid", "yes?", "see example.com (the blue one)"]
    assert (turns.report.dialogues, sum(turns.left_out.values())) == (1, 4)


@pytest.mark.parametrize("name", ["_chat.txt", "WhatsApp Chat with Ada.txt"])
def test_what_was_attached_to_a_chat_is_no_log(read_as, name):
    stream = io.BytesIO()
    with ZipFile(stream, "w") as archive:
        archive.writestr(name, "14/03/2026, 09:10 - Customer: at 10:30: ok\n")
        archive.writestr("order.csv", "text\nnot a turn\n")
        archive.writestr("IMG-20260314-WA0001.jpg", b"\xff\xd8\xff")
    turns = read_as("chat.zip", stream.getvalue())
    assert (turns.said, turns.left_out) == (SAID[:1], {"attachment": 2})


@pytest.mark.parametrize(
    "content",
    [
        "1\n00:00:01,000 --> 00:00:02,000\nCustomer: at 10:30:\n<i>ok</i>\n\n"
        "2\n00:00:03,000 --> 00:00:04,000\n{\\an8}AGENT: yes?\n",
        "1\n00:00:01,000 --> 00:00:02,000\n- Customer: at 10:30: ok\n- Agent: yes?\n"
        "2\n00:00:03,000 --> 00:00:04,000\n[music]\n",
        "WEBVTT - a call\nKind: captions\n\nNOTE made by hand\n\nSTYLE\n::cue {}\n\n"
        "a1/7-0\n00:01.000 --> 00:02.000 align:start\n<v.loud Customer>at 10:30:\nok</v>\n\n"
        "00:03.000 --> 00:04.000\n<v Kiln Shop><c.red>yes&#63;</c>\n",
        "WEBVTT\n\n1\n00:00:01.000 --> 00:00:02.000\nAda Vale: at 10:30: ok\n\n"
        "2\n00:00:03.000 --> 00:00:04.000\nKiln Shop: yes?\n",
        "0:00:01.000,0:00:02.000\n[Customer] at 10:30: ok\n\n"
        "0:00:03.000,0:00:04.000\n[Agent] yes?\n",
        "0:0:1.0 --> 0:0:2.50\nAda Vale\nat 10:30: ok\n0:0:3.0 --> 0:0:4.0\nKiln Shop\nyes?\n"
        "0:0:5.0 --> 0:0:6.0\nAda Vale\n[laughs]\n",
    ],
)
def test_subtitles_are_known_by_their_content(read_as, content):
    turns = read_as("call.txt", content.replace("\n", "\r\n"), **SHOP)
    assert (turns.said, turns.report.dialogues) == (SAID, 1)


def test_automatic_captions_say_each_line_once(read_as):
    cues = [
        " \nmy<00:00:01.200><c> lid</c>",
        "my lid\n ",
        "my lid\nis<00:00:02.200><c> cracked</c>",
    ]
    turns = read_as(
        "a.vtt", "WEBVTT\n" + "".join(f"\n00:01.000 --> 00:02.000\n{c}\n" for c in cues)
    )
    assert turns.texts == ["my lid", "is cracked"]
    assert "name no speakers" in turns.warnings


@pytest.mark.parametrize(
    "block",
    [
        "{}  0:03\n{}\n\n",
        "{} (00:01:03):\n{}\n",
        "[00:03] {}\n\n{}\n\n",
        "{}, [14.03.2026 09:10]\n{}\n\n",
        "{} — Today at 9:10 AM\n{}\n",
        "**{}**\n{}\n\n",
        "{}\n{}\n\n",
        "{}\n{}\n",
        "{}:\n{}\n\n",
        "{}\n0:03\n{}\n\n",
        "00:00:03\n{}\n{}\n\n",
    ],
)
@pytest.mark.parametrize("names", [("Customer", "Agent"), ("Ada Vale", "Kiln Shop")])
def test_a_speaker_on_a_line_of_its_own(read_as, block, names):
    pair = block.format(names[0], "at 10:30: ok") + block.format(names[1], "yes?")
    turns = read_as("call.txt", pair * 2, **SHOP)
    assert (turns.said, turns.report.dialogues) == (SAID * 2, 1)


@pytest.mark.parametrize(
    "content",
    [
        "0:03\nmy lid\n0:10\nwhich lid\n",
        "[00:03] my lid\n[00:10] which lid\n",
        "1741940001 ada my lid\n1741940002 bo which lid\n",
        "bot.core INFO started\nbot.nlu DEBUG ready\n",
        "# Greet\n- hi\n- hello\n# Order\n- one {@item=lid}\n",
        "## happy path\n* greet\n  - utter_greet\n",
        "14 mar 2026, 9:10 - Ada: my lid\n14 mar 2026, 9:11 - Bo: which lid\n",
        "1. my lid\n2. which lid\n",
        "<p>my lid</p>\n<p>which lid</p>\n",
        "{'text': 'my lid'}\n{'text': 'which lid'}\n",
        "__label__order my lid\n__label__ask which lid\n",
        "to [Porto](city)\nfrom [Faro](city)\n",
        "<ada> my lid\n<bo> which lid\n<ada> the red one\n<bo> fine\n",
        "ada> my lid\nbo> which lid\nada> the red one\nbo> fine\n",
        "7|ada|my lid\n7|bo|which lid\n",
        "7,ada,my lid\n7,bo,which lid\n",
        "From: a@example.com\nSubject: lid\n\nmy lid\nis cracked\nplease help\nthanks\n",
    ],
)
def test_lines_with_an_unknown_structure_are_refused(read_as, content):
    with pytest.raises(SlotsmithError, match="--input-format lines"):
        read_as("a.txt", content)
    assert read_as("a.txt", content, format="lines").texts[0] == content.split("\n")[0]


def test_customers_own_times_and_dashes_are_no_structure(read_as):
    texts = ["10:30", "Agent", "- none", "Tomorrow 9:00", "yes", "Boston", "10:30 or 11:00", "no"]
    texts += ["a, b, c", "Thanks", "Boston", "1,200,000", "Customer", "14/03/2026 is fine"]
    assert read_as("a.txt", "\n".join(texts)).texts == texts
