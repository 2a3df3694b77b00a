"""Whether a file's dialogue is the stored one with its id, and the turns of the two in one order.

Exports overlap, leave gaps and come in any order, and unrelated ones reuse ids such as `1`.
"""

import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from difflib import SequenceMatcher
from heapq import merge as merge_sorted
from itertools import pairwise
from operator import attrgetter
from typing import Literal, NamedTuple

from .records import Turn, value_of
from .redaction.masks import PLACEHOLDER, masks_between

_COMPARED_WORDS = 200
_DAY = 24 * 3600
_LONGEST_PAUSE = 30 * _DAY
_WIDEST_ZONE_MINUTES = 14 * 60
_STOCK_BYTES = 12
"""Up to this length a text, such as "yes please", could be anyone's."""
_TELLING_BYTES = 25
"""So much shared text settles a tie."""
_CONTENT = attrgetter("turn", "speaker", "text", "time", "ambiguous_time")
_COUNTER = re.compile(r"\D{0,15}\d{1,3}")
_GREETING = re.compile(
    r"\W*(?:(?:hi+|hey+|hello|hiya|there|good|morning|afternoon|evening|hallo|guten|tag|morgen"
    r"|hola|buenas|buenos|d[ií]as|tardes|bonjour|salut|ciao|ol[aá]|oi|hoi|hej|merhaba|привет"
    r"|здравствуйте|你好|您好|こんにちは|안녕하세요|مرحبا|नमस्ते|/?start)(?:\W+|$))+",
    re.IGNORECASE,
)


class Place(NamedTuple):
    """One turn of the merged dialogue: its index among the stored turns, the new ones, or both."""

    stored: int | None
    new: int | None


class Merge(NamedTuple):
    places: list[Place]
    numbers: list[int]
    basis: Literal["shared times", "continuation", "texts"]
    """A continuation shares no turn with what is stored, and only fits it in time."""


def merge(stored: Sequence[Turn], new: Sequence[Turn]) -> Merge | None:
    """None where they are different dialogues."""
    if list(map(_CONTENT, stored)) == list(map(_CONTENT, new)):  # the same file again, quickly
        places = [Place(at, at) for at in range(len(new))]
        numbers = [turn.turn for turn in stored]
        return Merge(places, numbers, "shared times" if _stamp(new[0]) else "texts")
    if _stamp(stored[0]) and _stamp(new[0]):
        return _by_times(stored, new)
    places = _by_numbers(stored, new) or _by_overlap(stored, new) or []
    return Merge(places, _numbers(places, stored, new), "texts") if places else None


def _numbers(places: list[Place], stored: Sequence[Turn], new: Sequence[Turn]) -> list[int]:
    """The turns' own numbers where those rise, or else new ones."""
    own = [new[fresh or 0].turn if old is None else stored[old].turn for old, fresh in places]
    if all(first < second for first, second in pairwise(own)):
        return own
    return list(range(min(own), min(own) + len(own)))


def _by_numbers(stored: Sequence[Turn], new: Sequence[Turn]) -> list[Place] | None:
    old_at, new_at = ({turn.turn: at for at, turn in enumerate(own)} for own in (stored, new))
    pairs = [(stored[old_at[number]], new[at]) for number, at in new_at.items() if number in old_at]
    if not _agree(pairs):
        return None
    return [Place(old_at.get(number), new_at.get(number)) for number in sorted(old_at | new_at)]


def _agree(pairs: list[tuple[Turn, Turn]]) -> bool:
    """Unrelated dialogues share the agent's stock phrases, greetings and short answers. So the
    customer's other turns decide, and more of them must be alike than differ."""
    own = [(old.text, new.text) for old, new in pairs if new.speaker == "user"]
    alike = [new for old, new in own if _alike(old, new)]
    telling = sum(not _is_stock(text) for text in alike)
    size = sum(len(text.encode()) for text in alike if not _is_greeting(text))
    if not telling:
        return all(_alike(old.text, new.text) for old, new in pairs)
    return telling + (size >= _TELLING_BYTES) > len(own) - len(alike)


def _by_overlap(stored: Sequence[Turn], new: Sequence[Turn]) -> list[Place] | None:
    """Where one takes up the other's last turns, or lies within it."""
    old_keys, new_keys = ([(turn.speaker, turn.text) for turn in own] for own in (stored, new))
    old, fresh, size = SequenceMatcher(None, old_keys, new_keys).find_longest_match()
    at_ends = min(old, fresh) == 0 and (old + size == len(stored) or fresh + size == len(new))
    shared = new[fresh : fresh + size]
    telling = any(turn.speaker == "user" and not _is_stock(turn.text) for turn in shared)
    if not (at_ends and size > 1 and telling):
        return None
    shift = old - fresh
    return [
        Place(
            at if 0 <= at < len(stored) else None,
            at - shift if 0 <= at - shift < len(new) else None,
        )
        for at in range(min(shift, 0), max(len(stored), len(new) + shift))
    ]


def _by_times(stored: Sequence[Turn], new: Sequence[Turn]) -> Merge | None:
    old_times, new_times = _comparable_times(stored, new)
    matches = _matches(stored, old_times, new, new_times)
    places = list(_interleaved(matches, stored, old_times, new, new_times))
    is_reused = _COUNTER.fullmatch(stored[0].dialogue_id)
    if is_reused and _is_another(matches, stored, old_times, new, new_times):
        return None
    basis: Literal["shared times", "continuation"] = "shared times" if matches else "continuation"
    return Merge(places, _numbers(places, stored, new), basis)


def _is_another(
    matches: dict[int, int],
    stored: Sequence[Turn],
    old_times: list[int],
    new: Sequence[Turn],
    new_times: list[int],
) -> bool:
    """Whether two dialogues under an id that exports reuse are plainly not one."""
    shared = [new[at].text for at in matches if new[at].speaker == "user"]
    if not all(map(_is_greeting, shared)):
        return False
    openings = [next((t.text for t in own if t.speaker == "user"), "") for own in (stored, new)]
    if all(map(_is_greeting, openings)):
        return not (matches and _by_numbers(stored, new))
    first, last = min(new_times), max(new_times)
    if max(first - max(old_times), min(old_times) - last) > _LONGEST_PAUSE:
        return True
    # The file would have the customer's other turns of the time that it covers.
    matched = set(matches.values())
    return bool(openings[1]) and any(
        turn.speaker == "user" and (first < time < last or time == first == old_times[0])
        for at, (turn, time) in enumerate(zip(stored, old_times, strict=True))
        if at not in matched
    )


def _stamp(turn: Turn) -> str | None:
    return turn.time or turn.ambiguous_time


def _comparable_times(stored: Sequence[Turn], new: Sequence[Turn]) -> tuple[list[int], list[int]]:
    """Seconds in one time zone, cut to the coarser precision of the two. Of the two readings of
    an ambiguous date, that one holds which makes the dialogue shorter."""
    readings = [[_seconds(own, day_first) for own in (stored, new)] for day_first in (False, True)]
    both = min(readings, key=lambda both: max(map(max, both)) - min(map(min, both)))
    unit = next(u for u in (_DAY, 60, 1) if any(all(t % u == 0 for t in own) for own in both))
    old_times, new_times = ([time - time % unit for time in own] for own in both)
    # The same log, exported in another time zone, has all its turns one offset apart.
    last_said = {turn.text: time for turn, time in zip(stored, old_times, strict=True)}
    offsets = Counter(
        last_said[turn.text] - time
        for turn, time in zip(new, new_times, strict=True)
        if turn.text in last_said and not _is_stock(turn.text)
    )
    for offset, count in offsets.most_common(1):
        is_zone = offset % 900 == 0 and abs(offset) <= 60 * _WIDEST_ZONE_MINUTES
        if is_zone and count > 1 and 0 not in offsets:
            new_times = [time + offset for time in new_times]
    return old_times, new_times


def _seconds(turns: Sequence[Turn], day_first: bool) -> list[int]:
    """A turn without a time counts as sent with the one before."""
    seconds: list[int] = []
    for turn in turns:
        if stamp := _stamp(turn):
            time = datetime.fromisoformat(stamp)
            if day_first and not turn.time:
                time = time.replace(month=time.day, day=time.month)
            seconds.append(int(time.replace(tzinfo=time.tzinfo or UTC).timestamp()))
        else:
            seconds.append(seconds[-1])
    return seconds


def _matches(
    stored: Sequence[Turn], old_times: list[int], new: Sequence[Turn], new_times: list[int]
) -> dict[int, int]:
    """For each new turn that is already stored, perhaps in an earlier wording, its index there."""
    waiting: dict[tuple[int, str, str], deque[int]] = {}
    for at, turn in enumerate(stored):
        waiting.setdefault((old_times[at], turn.speaker, turn.text), deque()).append(at)
    matches = {
        at: same.popleft()
        for at, turn in enumerate(new)
        if (same := waiting.get((new_times[at], turn.speaker, turn.text)))
    }
    shares_words = any(not _is_stock(new[at].text) for at in matches)
    dates_only = not any(time % _DAY for time in new_times)
    if dates_only and not (shares_words or 0 in matches or 0 in matches.values()):
        return {}  # "Yes" may well be said twice in a day.
    left: dict[tuple[int, str], deque[int]] = {}
    for at in sorted(at for same in waiting.values() for at in same):
        left.setdefault((old_times[at], stored[at].speaker), deque()).append(at)
    for at, turn in enumerate(new):
        if at not in matches and (same := left.get((new_times[at], turn.speaker))):
            earlier, to_the_second = stored[same[0]], new_times[at] % 60 != 0
            in_place = earlier.turn == turn.turn or matches.get(at - 1) == same[0] - 1
            if _alike(earlier.text, turn.text) + (to_the_second or in_place) + shares_words > 1:
                matches[at] = same.popleft()
    return dict(sorted(matches.items()))


def _interleaved(
    matches: dict[int, int],
    stored: Sequence[Turn],
    old_times: list[int],
    new: Sequence[Turn],
    new_times: list[int],
) -> Iterator[Place]:
    """Each side keeps its own order. Between shared turns, the times decide."""
    partners = {old: fresh for fresh, old in matches.items()}
    taken = {turn.turn for turn in stored}
    numbered = taken.isdisjoint(turn.turn for at, turn in enumerate(new) if at not in matches)

    def key(place: Place) -> tuple[int, int]:
        old, fresh = place
        if old is None:
            return new_times[fresh or 0], new[fresh or 0].turn * numbered
        return old_times[old], stored[old].turn * numbered

    next_old = next_new = 0
    for fresh, old in [*matches.items(), (len(new), len(stored))]:
        if old >= next_old:
            yield from merge_sorted(
                (Place(at, partners.get(at)) for at in range(next_old, old)),
                (Place(None, at) for at in range(next_new, fresh) if at not in matches),
                key=key,
            )
            if old < len(stored):
                yield Place(old, fresh)
            next_old, next_new = old + 1, fresh + 1


def _is_greeting(text: str) -> bool:
    return len(text) < 50 and bool(_GREETING.fullmatch(text))


def _is_stock(text: str) -> bool:
    return len(text.encode()) <= _STOCK_BYTES or _is_greeting(text)


def _alike(first: str, second: str) -> bool:
    """Whether one could be the other after an edit, or after masking."""
    if first == second:
        return True
    for masked, plain in ((first, second), (second, first)):
        # A turn that is nothing but masks could be any other.
        if any(map(str.isalnum, PLACEHOLDER.sub("", masked))) and masks_between(plain, masked):
            return True
    left, right = (value_of(text).split()[:_COMPARED_WORDS] for text in (first, second))
    blocks = SequenceMatcher(None, left, right, autojunk=False).get_matching_blocks()
    common = sum(block.size for block in blocks)
    # "Where is my parcel" is no edit of "where is my refund".
    return common >= min(4, len(left), len(right)) and 2 * common >= 0.6 * len(left + right)
