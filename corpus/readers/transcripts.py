"""Transcripts of "Speaker: text" lines, with or without timestamps."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .messages import UNKNOWN_TIME, Dialogue, Message, check_length
from .sources import File
from .speakers import Side, given_side, plain, sides_of, usual_side
from .times import survey_time, times_of

_DATE = (
    r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|[A-Z][a-z]{2,8} \d\d?,? \d{4}|\d\d? [A-Z][a-z]{2,8} \d{4})"
)
_CLOCK = (
    r"\d\d?:\d\d(?::\d\d(?:[.,]\d{1,9})?)?(?:\s?[AaPp]\.?[Mm]\b\.?)?(?:Z| UTC| ?[+-]\d\d:?\d\d)?"
)
_STAMP = rf"(?:(?:{_DATE}[, T]{{1,2}})?{_CLOCK}|{_DATE})"
_TAG = re.compile(
    rf"[\s\u200e]{{0,20}}(?P<before>[\[(][^\])]{{0,30}}\d:\d\d[^\])]{{0,20}}[\])]|\[?{_STAMP}\]?)?"
    r"[\s|:–-]{0,5}[*\[<]{0,2}(?P<name>[^\W\d_][\w.'’@#() \u00a0-]{0,49}?)[*\]>]{0,2}"
    rf"(?P<after>\s{{0,3}}[\[(]{_STAMP}[\])]|\s{_STAMP})?\s{{0,3}}[:：](?!//)(?:\*\*)?"
)
_OTHER_TAG = re.compile(
    rf"\s{{0,20}}(?P<before>[\[(]?{_STAMP}[\])]?\s)?(?P<after>)[\[<]?"
    r"(?P<name>[^\W\d_][\w() ]{0,29}?)(?:[\]>]| [-–—|] )"
)
"""As in "Agent - hello" or "[Agent] hello". Only a known role makes such a line a turn."""
_IN_CLOCK = re.compile(r"(?<=\d):\d\d\b")  # as in "Around 10:30"
_RULE = re.compile(r"\s*([-=*_#~])\1{2,}.{0,100}")
_HEADING = re.compile(
    r"\s*(#+ .*|(conversation|chat|dialog|dialogue|call|session|ticket|transcript)"
    r"\b.{0,20}\d.{0,40})",
    re.IGNORECASE,
)
# Words that open a line of a form as often as they name a speaker.
_DOUBTFUL = {"model", "contact", "lead", "member", "team", "note", "event", "tool", "function"}
_DOUBTFUL |= {"error", "warning", "subject", "ps"}
_FIELD = re.compile(r"\b(id|number|no|name|ref|reference|e-?mail|phone|address|type|code)\b", re.I)
_PROSE = re.compile(r"\b(i|we|you|my|your|the|to|with|for|said|says)\b", re.I)


class _Tag(NamedTuple):
    name: str
    stamp: str
    text: str


@dataclass
class _Survey:
    """How a file's lines are tagged. Names are counted in lower case."""

    spellings: dict[str, str] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    stamped: Counter[str] = field(default_factory=Counter)
    leading: set[str] = field(default_factory=set)
    """The first two names of each block, who are likely to be its two parties."""
    lines: int = 0
    blocks: int = 0
    """Tagged lines that stand first or after a blank line."""

    @property
    def uses_stamps(self) -> bool:
        return 2 * self.stamped.total() > self.counts.total()


def is_transcript(file: File) -> bool:
    survey = _survey(file, file.head.splitlines())
    known = sum(count for name, count in survey.counts.items() if _known(file, name))
    repeated = sum(count for count in survey.counts.values() if count > 1)
    if known >= 2 and known >= 0.05 * survey.lines:
        return True
    tagged = survey.counts.total()
    return 2 * tagged > survey.lines and bool(known or survey.uses_stamps or 2 * repeated > tagged)


def read(file: File) -> Iterator[Dialogue]:
    return _read(file, _survey(file, file.lines()), _numbered(file.lines()))


def split_transcript(file: File, place: str, text: str) -> list[Message]:
    """The messages of a cell that holds a whole transcript, or none if it holds anything else."""
    lines = text.splitlines()
    if len(lines) < 2 or not _tag(lines[0]):
        return []
    survey = _survey(file, lines)
    if sum(count for name, count in survey.counts.items() if _known(file, name)) < 2:
        return []
    dialogues = _read(file, survey, ((place, line) for line in lines))
    return [message for dialogue in dialogues for message in dialogue.messages]


def _numbered(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    return ((f"line {number}", line) for number, line in enumerate(lines, 1))


def _read(file: File, survey: _Survey, numbered: Iterable[tuple[str, str]]) -> Iterator[Dialogue]:
    names = _speakers(file, survey)
    if not names:
        raise file.refusal('no "Speaker: text" lines were found. Try --input-format lines.')
    spelt = sides_of(file, [survey.spellings[name] for name in names])
    sides = {name.casefold(): side for name, side in spelt.items()}
    # A double-spaced file has a blank line after every turn, not after every dialogue.
    turns = sum(survey.counts[name] for name in names)
    blank_ends = survey.blocks < 0.8 * turns or len(set(sides.values())) == 1
    for said in _dialogues(file, numbered, sides, survey.uses_stamps, blank_ends):
        messages = []
        stamps = [stamp for *_, stamp in said]
        times = times_of(file, stamps) if any(stamps) else [UNKNOWN_TIME] * len(said)
        for (place, side, lines, _), sent in zip(said, times, strict=True):
            if side == "user" or side == "system":
                messages.append(Message(place, side, "\n".join(lines).strip(), sent=sent))
            else:
                file.leave_out(place, side)
        yield Dialogue(said[0][0], None, messages)


def _dialogues(
    file: File,
    numbered: Iterable[tuple[str, str]],
    sides: dict[str, Side],
    stamps: bool,
    blank_ends: bool,
) -> Iterator[list[tuple[str, Side, list[str], str]]]:
    said: list[tuple[str, Side, list[str], str]] = []
    blanks, ended = 1, False
    for place, line in numbered:
        line = line.rstrip()
        if not line:
            blanks += 1
            continue
        tag = _tag(line)
        if tag and tag.name.casefold() in sides and (tag.stamp or not stamps):
            if said and (ended or blanks > (0 if blank_ends else 1)):
                yield said
                said = []
            said.append((place, sides[tag.name.casefold()], [tag.text], tag.stamp))
            check_length(file, place, len(said))
            ended = False
        elif not said or ended or _RULE.fullmatch(line) or (blanks and _HEADING.fullmatch(line)):
            file.leave_out(place, "line outside any turn", line[:60])
            ended = True
        else:
            if tag:
                reason = "line read as part of the turn before, as its speaker is not known"
                file.warn(place, reason, tag.name)
            said[-1][2].extend([""] * bool(blanks) + [line])
        blanks = 0
    if said:
        yield said


def _tag(line: str) -> _Tag | None:
    match = _TAG.match(line)
    if match and (len(match["name"].split()) > 4 or _IN_CLOCK.match(line, match.end("name"))):
        match = None
    other = _OTHER_TAG.match(line)
    # "Agent - Maria: hello" has one name, and "Agent - note this: hello" has a colon in its text.
    if other and _is_role(other["name"]) and not (match and _is_name(match["name"])):
        match = other
    if not match:
        return None
    stamp = (match["before"] or match["after"] or "").strip().strip("[]()")
    return _Tag(match["name"].strip(), stamp, line[match.end() :])


def _is_name(words: str) -> bool:
    return words.istitle() or words.isupper() or " " not in words


def _is_role(name: str) -> bool:
    return _is_name(name) and usual_side(name) in ("user", "system") and not _doubtful(name)


def _known(file: File, name: str) -> Side | None:
    return given_side(file, name) or (None if _doubtful(name) else usual_side(name))


def _doubtful(name: str) -> bool:
    is_prose = name.count(" ") > 1 and _PROSE.search(name)
    return plain(name) in _DOUBTFUL or bool(is_prose or _FIELD.search(name))


def _survey(file: File, lines: Iterable[str]) -> _Survey:
    survey = _Survey()
    opening = True
    parties: set[str] = set()
    for line in lines:
        if not line.strip():
            opening, parties = True, set()
            continue
        survey.lines += 1
        if tag := _tag(line):
            name = tag.name.casefold()
            survey.spellings.setdefault(name, tag.name)
            survey.counts[name] += 1
            survey.stamped[name] += bool(tag.stamp)
            survey.blocks += opening
            if tag.stamp:
                survey_time(file, tag.stamp)
            if len(parties) < 2 and not _doubtful(name):
                parties.add(name)
                survey.leading.add(name)
        opening = False
    return survey


def _speakers(file: File, survey: _Survey) -> list[str]:
    """The names that speak. Any other, such as `Error:`, is part of a message."""
    if survey.uses_stamps:
        return [name for name, count in survey.stamped.items() if count]
    known = {name: side for name in survey.counts if (side := _known(file, name))}
    if file.options.user_speakers and file.options.system_speakers:
        return list(known)
    if {"user", "system"} <= set(known.values()):
        often = max(3, 0.1 * survey.counts.total())
        return [name for name, count in survey.counts.items() if name in known or count >= often]
    return [
        name
        for name, count in survey.counts.items()
        if name in known or name in survey.leading or (count > 1 and not _doubtful(name))
    ]
