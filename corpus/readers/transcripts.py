"""Transcripts and WhatsApp's exports: lines that name their speaker, with or without times."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

from .exports import WHATSAPP
from .messages import UNKNOWN_TIME, Dialogue, Message, check_length
from .sources import File
from .speaker_tags import (
    SpeakerTag,
    header_tag,
    inline_tag,
    is_doubtful,
    with_times_joined,
    without_trailer,
)
from .speakers import Side, given_side, sides_of, usual_side
from .times import survey_time, times_of

_RULE = re.compile(r"\s*([-=*_#~])\1{2,}.{0,100}")
_HEADING = re.compile(
    r"\s*(#+ .*|(conversation|chat|dialog|dialogue|call|session|ticket|transcript)"
    r"\b.{0,20}\d.{0,40})",
    re.IGNORECASE,
)
_WITH_DATE = re.compile(r"\d[-/.] ?\d\d?[-/.] ?\d")
TagOf = Callable[[str], SpeakerTag | None]


class _Speech(NamedTuple):
    place: str
    side: Side
    stamp: str
    lines: list[str]


@dataclass
class _Survey:
    """How a file's lines are tagged. Names are counted in lower case."""

    tag_of: TagOf
    spellings: dict[str, str] = field(default_factory=dict)
    counts: Counter[str] = field(default_factory=Counter)
    stamped: Counter[str] = field(default_factory=Counter)
    leading: set[str] = field(default_factory=set)
    """The first two names of each block, who are likely to be its two parties."""
    lines: int = 0
    blocks: int = 0
    """Tagged lines that stand first or after a blank line."""
    is_one_chat: bool = False
    """Whether it begins with a dated line, and nothing parts it into several dialogues."""

    @property
    def uses_stamps(self) -> bool:
        return self.is_one_chat or 2 * self.stamped.total() > self.counts.total()


def is_transcript(file: File) -> bool:
    lines = list(_joiner(file, file.head.splitlines())(file.head.splitlines()))
    if _style(file, lines) is not inline_tag:
        return True
    survey = _survey(file, lines, inline_tag)
    known = sum(count for name, count in survey.counts.items() if _known(file, name))
    repeated = sum(count for count in survey.counts.values() if count > 1)
    if (known >= 2 and known >= 0.05 * survey.lines) or (survey.is_one_chat and survey.stamped):
        return True
    tagged = survey.counts.total()
    return 2 * tagged > survey.lines and bool(known or survey.uses_stamps or 2 * repeated > tagged)


def read(file: File) -> Iterator[Dialogue]:
    head = file.head.splitlines()
    joined = _joiner(file, head)
    survey = _survey(file, joined(file.lines()), _style(file, list(joined(head))))
    numbered = enumerate(joined(file.lines()), 1)
    return _read(file, survey, ((f"line {number}", line) for number, line in numbered))


def split_transcript(file: File, place: str, text: str) -> list[Message]:
    """The messages of a cell that holds a whole transcript, or none if it holds anything else."""
    lines = text.splitlines()
    if len(lines) < 2 or not (inline_tag(lines[0]) or header_tag(lines[0])):
        return []
    survey = _survey(file, lines, _style(file, lines))
    if sum(count for name, count in survey.counts.items() if _known(file, name)) < 2:
        return []
    dialogues = _read(file, survey, ((place, line) for line in lines))
    return [message for dialogue in dialogues for message in dialogue.messages]


def _joiner(file: File, head: list[str]) -> Callable[[Iterable[str]], Iterable[str]]:
    """What joins each speaker to a time on the line before or after, if nearly all have one."""
    for time_first in (False, True):
        join = partial(with_times_joined, time_first=time_first)
        lines = list(join(head))
        if lines != head and (tag_of := _style(file, lines)) is not inline_tag:
            stamped = [tag.name for tag in map(tag_of, lines) if tag and tag.stamp]
            names = set(stamped)
            if len(stamped) > 0.8 * sum(tag.name in names for tag in map(header_tag, head) if tag):
                return join
    return iter


def _style(file: File, lines: Sequence[str]) -> TagOf:
    """Whether speakers stand on lines of their own, and if so, how to know those lines."""
    filled = [(line, not before.strip()) for before, line in pairwise(["", *lines]) if line.strip()]
    tags = [header_tag(line) for line, _ in filled]
    inline = sum(
        bool(not header and (tag := inline_tag(line)) and tag.text.strip())
        for (line, _), header in zip(filled, tags, strict=True)
    )
    stamped = [at for at, tag in enumerate(tags) if tag and tag.stamp]
    if _are_headers(file, tags, stamped, inline):
        return lambda line: tag if (tag := header_tag(line)) and tag.stamp else None
    # Without a time, a speaker is a role, or a name that opens several paragraphs.
    openers = Counter(
        tag.name
        for tag, (_, opens), (_, next_opens) in zip(tags, filled, filled[1:], strict=False)
        if tag and opens and not next_opens
    )
    every_other = Counter(tag and tag.name for tag in tags[::2])
    if None not in every_other and len(every_other) <= len(tags) / 4:
        openers = Counter(tag.name for tag in tags[::2] if tag)
    names = {tag.name for tag in tags if tag and (openers[tag.name] > 1 or _known(file, tag.name))}
    named = [at for at, tag in enumerate(tags) if tag and tag.name in names]
    if len(names) < 2 or not _are_headers(file, tags, named, inline):
        return inline_tag
    return lambda line: (
        tag if (tag := header_tag(line)) and (tag.name in names or _known(file, tag.name)) else None
    )


def _are_headers(file: File, tags: list[SpeakerTag | None], chosen: list[int], rivals: int) -> bool:
    names = [tag.name for at in chosen if (tag := tags[at])]
    apart = sum(second - first > 1 for first, second in pairwise(chosen))
    return (
        len(chosen) > max(1, rivals, 0.12 * len(tags), min(5, 0.2 * len(tags)))
        and apart >= 0.8 * (len(chosen) - 1)
        and (
            len(set(names)) <= 0.7 * len(names)
            or all(_known(file, name) for name in names)
            or (2 * len(chosen) == len(tags) and chosen[0] == 0)
        )
    )


def _read(file: File, survey: _Survey, numbered: Iterable[tuple[str, str]]) -> Iterator[Dialogue]:
    names = _speakers(file, survey)
    if not names:
        raise file.refusal('no "Speaker: text" lines were found. Try --input-format lines.')
    spelt = sides_of(file, [survey.spellings[name] for name in names])
    sides = {name.casefold(): side for name, side in spelt.items()}
    # A double-spaced file has a blank line after every turn, not after every dialogue.
    turns = sum(survey.counts[name] for name in names)
    blank_ends = survey.blocks < 0.8 * turns or len(set(sides.values())) == 1
    if survey.uses_stamps:
        sides[""] = "event"
    for said in _dialogues(file, numbered, sides, survey, blank_ends):
        messages = []
        stamps = [speech.stamp for speech in said]
        times = times_of(file, stamps) if any(stamps) else [UNKNOWN_TIME] * len(said)
        for (place, side, _, lines), sent in zip(said, times, strict=True):
            if side == "user" or side == "system":
                text = without_trailer("\n".join(lines).strip())
                messages.append(Message(place, side, text, sent=sent))
            else:
                file.leave_out(place, side)
        yield Dialogue(said[0].place, None, messages)


def _dialogues(
    file: File,
    numbered: Iterable[tuple[str, str]],
    sides: dict[str, Side],
    survey: _Survey,
    blank_ends: bool,
) -> Iterator[list[_Speech]]:
    said: list[_Speech] = []
    blanks, ended, stamps = 1, False, survey.uses_stamps
    for place, line in numbered:
        line = line.rstrip()
        if not line:
            blanks += 1
            continue
        tag = survey.tag_of(line)
        stamped = tag and (_WITH_DATE.search(tag.stamp) if survey.is_one_chat else tag.stamp)
        if tag and tag.name.casefold() in sides and (stamped or not stamps):
            if said and not survey.is_one_chat and (ended or blanks > (0 if blank_ends else 1)):
                yield said
                said = []
            said.append(_Speech(place, sides[tag.name.casefold()], tag.stamp, [tag.text]))
            check_length(file, place, len(said))
            ended = False
        elif not said or ended or (not survey.is_one_chat and _ends_dialogue(line, blanks)):
            file.leave_out(place, "line outside any turn", line[:60])
            ended = True
        else:
            if tag and tag.name and not survey.is_one_chat:
                reason = "line read as part of the turn before, as its speaker is not known"
                file.warn(place, reason, tag.name)
            said[-1].lines.extend([""] * bool(blanks) + [line])
        blanks = 0
    if said:
        yield said


def _ends_dialogue(line: str, blanks: int) -> bool:
    return bool(_RULE.fullmatch(line) or (blanks and _HEADING.fullmatch(line)))


def _known(file: File, name: str) -> Side | None:
    return given_side(file, name) or (None if is_doubtful(name) else usual_side(name))


def _survey(file: File, lines: Iterable[str], tag_of: TagOf) -> _Survey:
    survey = _Survey(tag_of)
    before, is_parted = "", False
    parties: set[str] = set()
    for line in lines:
        if not (line := line.rstrip()):
            before, parties = "", set()
            continue
        survey.lines += 1
        tag = tag_of(line)
        dated = bool(tag and tag.stamp and _WITH_DATE.search(tag.stamp))
        if tag and tag.stamp:
            survey_time(file, tag.stamp)
        if survey.lines == 1:
            survey.is_one_chat = dated and tag_of is inline_tag
        elif dated and (not before or _RULE.fullmatch(before) or _HEADING.fullmatch(before)):
            is_parted = True
        if tag and (name := tag.name.casefold()):
            survey.spellings.setdefault(name, tag.name)
            survey.counts[name] += 1
            if dated or (tag.stamp and not survey.is_one_chat):
                survey.stamped[name] += 1
            survey.blocks += not before
            if len(parties) < 2 and not is_doubtful(name):
                parties.add(name)
                survey.leading.add(name)
        before = line
    # In a messenger's chat between two people, a message may itself end in a blank line.
    is_pair = len(survey.stamped) < 3 and not all(map(usual_side, survey.stamped))
    survey.is_one_chat &= (
        not is_parted or is_pair or bool(WHATSAPP.fullmatch(PurePath(file.name).name))
    )
    return survey


def _speakers(file: File, survey: _Survey) -> list[str]:
    """The names that speak. Any other, such as `Error:`, is part of a message."""
    if survey.uses_stamps:
        return list(survey.stamped)
    if survey.tag_of is not inline_tag:
        return list(survey.counts)
    known = {name: side for name in survey.counts if (side := _known(file, name))}
    if file.options.user_speakers and file.options.system_speakers:
        return list(known)
    if {"user", "system"} <= set(known.values()):
        often = max(3, 0.1 * survey.counts.total())
        return [
            name
            for name, count in survey.counts.items()
            if name in known or count >= often or name[0] in "+~"
        ]
    return [
        name
        for name, count in survey.counts.items()
        if name in known or name in survey.leading or (count > 1 and not is_doubtful(name))
    ]
