"""The ways in which a line of plain text says who speaks, and when."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .speakers import plain, usual_side
from .times import HALF_OF_DAY

_MONTH = r"[A-Z][a-z]{2,8}"
_NUMERIC_DATE = r"\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}"
_DATE = rf"(?:{_NUMERIC_DATE}|{_MONTH} \d\d?,? \d{{4}}|\d\d? {_MONTH} \d{{4}})"
_CLOCK = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d{{1,9}})?)?(?:\s?{HALF_OF_DAY})?(?:Z| UTC| ?[+-]\d\d:?\d\d)?"
_STAMP = rf"(?:(?:{_DATE}[, T]{{1,2}})?{_CLOCK}|{_DATE})"
# Python's \w leaves out the vowel signs and accents that many scripts write as separate marks.
_LETTER = r"\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0eff\u1000-\u109f\u1780-\u17ff\u200c"
_NAME = rf"(?:~\s?)?[^\W\d_][{_LETTER}.'’@#() \u00a0-]{{0,49}}?|\+\d[\d()\s\u2011-]{{6,20}}?"
_TAG = re.compile(
    rf"\s{{0,20}}(?P<before>[\[(][^\])]{{0,30}}\d:\d\d[^\])]{{0,20}}[\])]|\[?{_STAMP}\]?)?"
    rf"[\s|:–-]{{0,5}}[*\[<]{{0,2}}(?P<name>{_NAME})[*\]>]{{0,2}}"
    rf"(?P<after>\s{{0,3}}[\[(]{_STAMP}[\])]|\s{_STAMP})?\s{{0,3}}[:：](?!//)(?:\*\*)?"
)
_OTHER_TAG = re.compile(
    rf"\s{{0,20}}(?P<before>[\[(]?{_STAMP}[\])]?\s)?(?P<after>)[\[<]?"
    r"(?P<name>[^\W\d_][\w() ]{0,29}?)(?:[\]>]| [-–—|] )"
)
"""As in "Agent - hello" or "[Agent] hello". Only a known role makes such a line a turn."""
_HEADER = re.compile(
    rf"\s{{0,20}}(?:[\[(]?(?P<before>{_STAMP})[\])]?[\s|–—-]{{1,5}})?[*\[]{{0,2}}(?P<name>{_NAME})"
    rf"[*\]]{{0,2}}(?:[\s,|·•–—-]{{1,5}}[\[(]?(?:Today at )?(?P<after>{_STAMP})[\])]?)?:?\s*"
)
"""A speaker on a line of its own."""
_IN_CLOCK = re.compile(r"(?<=\d):\d\d\b")  # as in "Around 10:30"
_STAMPED = re.compile(rf"\s{{0,20}}(?:[\[(]({_STAMP})[\])]|({_DATE}[, T]{{1,2}}{_CLOCK}))\s")

# WhatsApp writes its stamp as the phone's locale does, and lets a sender be called anything.
_MESSENGER = re.compile(r"\[(\d[^\]]{8,45})\]\s(?:- )?|(\d[^\[\]]{8,45}?)\s[-–]\s")
_LOCAL_DATE = re.compile(rf"(?<![\d:]){_NUMERIC_DATE}(?![\d:])")
_LOCAL_CLOCK = re.compile(r"(\d\d?)(?:[:.]| ?h ?)(\d\d)(?:[:.](\d\d))?")
_HALF = re.compile(rf"(?<![^\W\d]){HALF_OF_DAY}")
_SENDER = re.compile(r'([^:"“”„«]{1,60}):(?:\s|$)')
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_NOTICE = re.compile(
    r"<[^<>]+ [^<>]+>|null|(?:This message was deleted|You deleted this message)\.?"
    r"|Missed (?:voice|video) call|\S+ omitted"
    r"|.* \(file attached\)|\W?[A-Z]{3}-\d{8}-WA\d+\.\w+ \(.*\)"
)
_TRAILER = re.compile(r"\s*(?:\u200e(?:<[^<>]+>|\S+ omitted)|<This message was edited>)\s*$")

# Words that open a line of a form as often as they name a speaker.
_DOUBTFUL = {"model", "contact", "lead", "member", "team", "note", "event", "tool", "function"}
_DOUBTFUL |= {"error", "warning", "subject", "ps"}
_FIELD = re.compile(r"\b(id|number|no|name|ref|reference|e-?mail|phone|address|type|code)\b", re.I)
_PROSE = re.compile(r"\b(i|we|you|my|your|the|to|with|for|said|says)\b", re.I)


class SpeakerTag(NamedTuple):
    name: str
    """Empty for a stamped notice, which nobody said."""
    stamp: str
    text: str


def inline_tag(line: str) -> SpeakerTag | None:
    """Of a line that goes on with what is said."""
    if not line.isascii():
        line = line.lstrip("\u200e\u200f")
    tag = _messenger_tag(line) if line[:1] == "[" or line[:1].isdecimal() else None
    if tag and (tag.name or not _other_tag(line)):
        return tag
    match = _TAG.match(line)
    if match and (len(match["name"].split()) > 4 or _IN_CLOCK.match(line, match.end("name"))):
        match = None
    # "Agent - Maria: hello" has one name, and "Agent - note this: hello" has a colon in its text.
    if not (match and _is_name(match["name"])):
        match = _other_tag(line) or match
    if match:
        stamp = (match["before"] or match["after"] or "").strip().strip("[]()")
        return SpeakerTag(match["name"].strip(), stamp, line[match.end() :])
    if notice := _STAMPED.match(line):
        return SpeakerTag("", notice[1] or notice[2], "")
    return None


def header_tag(line: str) -> SpeakerTag | None:
    """Of a line that holds only a speaker, and perhaps a time."""
    match = _HEADER.fullmatch(line) if len(line) < 120 else None
    if not match or len((name := match["name"].strip()).split()) > 4 or name[-1] == ".":
        return None
    stamp = match["before"] or match["after"] or ""
    if name.islower() and not (stamp and " " not in name) and not _is_role(name):
        return None
    is_name = name[0] in "+~" or all(not word[0].islower() for word in name.split()[1:])
    return SpeakerTag(name, stamp, "") if is_name else None


def with_times_joined(lines: Iterable[str], time_first: bool) -> Iterator[str]:
    """A speaker's line and the time's line next to it as one. The second is left blank."""
    held = None
    for line in lines:
        if held is not None:
            time, name = (held, line) if time_first else (line, held)
            is_time = re.fullmatch(rf"\s*[\[(]?{_STAMP}[\])]?\s*", time)
            if is_time and (tag := header_tag(name)) and not tag.stamp:
                held, line = f"{tag.name}  {time.strip()}", ""
            yield held
        held = line
    if held is not None:
        yield held


def without_trailer(text: str) -> str:
    """Without WhatsApp's mark of an edit or of a file that came with the text."""
    return _TRAILER.sub("", text) if text.endswith((">", "omitted")) else text


def is_doubtful(name: str) -> bool:
    is_prose = name.count(" ") > 1 and _PROSE.search(name)
    return plain(name) in _DOUBTFUL or bool(is_prose or _FIELD.search(name))


def _messenger_tag(line: str) -> SpeakerTag | None:
    match = _MESSENGER.match(line)
    stamp = _DIRECTION_MARKS.sub("", match[1] or match[2]) if match else ""
    if not (match and (date := _LOCAL_DATE.search(stamp))):
        return None
    rest = stamp.replace(date[0], " ")
    if not (clock := _LOCAL_CLOCK.search(rest)) or re.search(r"\d", rest.replace(clock[0], "")):
        return None
    if not re.fullmatch(_STAMP, stamp):
        half = _HALF.search(" ".join(rest.split()))
        time = ":".join(filter(None, clock.groups()))
        stamp = f"{date[0]} {time} {half[0] if half else ''}".strip()
    sender = _SENDER.match(line, match.end())
    if not sender or len(sender[1].split()) > 6:
        return SpeakerTag("", stamp, "")
    text = line[sender.end() :].rstrip()
    if text.startswith("\u200e") and match[1]:  # how an iPhone marks what nobody typed
        return SpeakerTag("", stamp, "")
    name = " ".join(_DIRECTION_MARKS.sub("", sender[1]).split()).strip("*")
    return SpeakerTag(name, stamp, "" if _NOTICE.fullmatch(text) else text)


def _other_tag(line: str) -> re.Match[str] | None:
    match = _OTHER_TAG.match(line)
    return match if match and _is_role(match["name"]) else None


def _is_name(words: str) -> bool:
    return words.istitle() or words.isupper() or " " not in words


def _is_role(name: str) -> bool:
    return _is_name(name) and usual_side(name) in ("user", "system") and not is_doubtful(name)
