"""Subtitles and call transcripts in SRT, WebVTT and SBV. A file is a dialogue, and a cue a turn."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice

from ..limits import MAX_DIALOGUE_TURNS
from .messages import Dialogue, Message, check_length
from .sources import File
from .speaker_tags import header_tag
from .speakers import given_side, sides_of, usual_side

_TIME = r"\d+(?::\d+){1,2}(?:[.,]\d+)?"
_TIMING = re.compile(rf"\s*{_TIME}(?:\s*--?>\s*{_TIME}.*|(?<=\.\d\d\d),{_TIME})\s*")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^>]{1,100})>")
_NAME = re.compile(r"\[([^\]]{1,40})\]:? +(?=\S)|([^\s\d:][^:.,!?]{0,39}):\s+(?=\S)")
_MARKUP = re.compile(r"</?(?:[cibuv]|ruby|rt|lang|font)\b[^<>]*>|<[\d:.]+>|\{\\[^{}]*\}")
_WORD_TIME = re.compile(r"<\d[\d:.]+>")
_NEW_SPEAKER = re.compile(r"(?:- |>>+ ?)")
_SOUND = re.compile(r"\[[^\]]*[a-z][^\]]*\]|[♪\s]+")


def are_subtitles(head: str) -> bool:
    lines = [line for line in head.splitlines()[:12] if line.strip()]
    return head.lstrip().startswith("WEBVTT") or any(map(_TIMING.fullmatch, lines[:2]))


def read(file: File) -> Iterator[Dialogue]:
    said = list(_speeches(file))
    if not said:
        return
    # "Error: F28" is no speaker, unless most cues begin like that or the name is a role.
    prefixes = Counter(name for _, voice, text in said if not voice and (name := _prefix(text)[0]))
    usual = 2 * prefixes.total() > len(said) > 1
    names = {name for name in prefixes if given_side(file, name) or usual_side(name)}
    names |= {name for name, count in prefixes.items() if usual or count > 2}
    turns, speaker = [], ""
    for place, voice, text in said:
        name, rest = _prefix(text)
        if voice or name in names:
            speaker, text = (voice, text) if voice else (name, rest)
        turns.append((place, speaker, text))
    sides = sides_of(file, dict.fromkeys(speaker for _, speaker, _ in turns if speaker))
    if not sides:
        file.warn("", "the cues name no speakers, so every cue is a user's turn")
    messages = []
    for place, speaker, text in turns:
        side = sides.get(speaker, "user")
        if sides and not speaker:
            file.leave_out(place, "line outside any turn", text[:60])
        elif _SOUND.fullmatch(text):
            file.leave_out(place, "event")
        elif side == "user" or side == "system":
            messages.append(Message(place, side, text))
        else:
            file.leave_out(place, side)
    yield Dialogue(said[0][0], None, messages)


def _prefix(text: str) -> tuple[str, str]:
    match = _NAME.match(text)
    if not match or len((name := match[1] or match[2]).split()) > 4:
        return "", text
    return name.strip(), text[match.end() :]


def _cues(file: File) -> Iterator[tuple[str, list[str]]]:
    numbered = enumerate((line.rstrip("\r\n") for line in file.lines()), 1)
    # In WebVTT a line of spaces is part of its cue.
    for _, group in groupby(numbered, lambda line: not line[1]):
        block = [(number, line) for number, line in group if line.strip()]
        starts = [at for at, (_, line) in enumerate(block) if _TIMING.fullmatch(line)]
        if block and not starts and not block[0][1].startswith(("WEBVTT", "STYLE", "REGION")):
            file.leave_out(f"line {block[0][0]}", "line outside any turn", block[0][1][:60])
        for start, end in zip(starts, [*starts[1:], None], strict=False):
            lines = [line for _, line in block[start + 1 : end]]
            has_next_number = end and lines and lines[-1].strip().isdecimal()
            yield f"line {block[start][0]}", lines[:-1] if has_next_number else lines


def _speeches(file: File) -> Iterator[tuple[str, str, str]]:
    """Each with its place and voice. A cue's lines are one speech, wrapped for the screen."""
    rolling, shown = bool(_WORD_TIME.search(file.head)), ""
    cues = list(islice(_cues(file), MAX_DIALOGUE_TURNS + 1))
    check_length(file, "", len(cues))
    # Teams puts the speaker on each cue's first line.
    heads = [tag.name for _, lines in cues if len(lines) > 1 and (tag := header_tag(lines[0]))]
    named = len(heads) > 0.9 * len(cues) and len(set(heads)) < 0.7 * len(heads)
    for place, lines in cues:
        if named and len(lines) > 1:
            lines = [f"<v {lines[0]}>", *lines[1:]]
        speeches: list[list[str]] = []
        for line in lines:
            pieces = _VOICE.split(line)
            for voice, words in zip(["", *pieces[1::2]], pieces[::2], strict=True):
                text = html.unescape(_MARKUP.sub("", words)).strip()
                if rolling and text == shown:  # automatic captions show each line twice
                    continue
                shown, dash = text or shown, _NEW_SPEAKER.match(text)
                if voice or dash or (text and (not speeches or usual_side(_prefix(text)[0]))):
                    speeches.append([html.unescape(voice).strip()])
                if text:
                    speeches[-1].append(text[dash.end() :] if dash else text)
        yield from ((place, voice, " ".join(words)) for voice, *words in speeches)
