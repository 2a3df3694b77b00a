"""Masks in a text, with every span still on its words."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from ..records import Span
from ..reports import counted

PLACEHOLDER = re.compile(r"<[^\W\d][^\Wa-z]*>")


class Mask(NamedTuple):
    start: int
    end: int
    text: str


def placeholder(kind: str) -> str:
    # Not square brackets, which Rasa cannot hold inside an entity.
    return "<" + re.sub(r"\W+", "_", kind).upper() + ">"


def masked_line(counts: Counter[str]) -> str:
    """For a report."""
    kinds = ", ".join(f"{kind} {count:,}" for kind, count in counts.most_common())
    return f"Masked {counted(counts.total(), 'mention')} of personal data" + (
        f": {kinds}." if kinds else "."
    )


def masked(text: str, masks: Iterable[Mask]) -> str:
    parts, end = [], 0
    for mask in masks:
        parts += [text[end : mask.start], mask.text]
        end = mask.end
    return "".join(parts) + text[end:]


def moved(
    spans: Iterable[Span], masks: Sequence[Mask], scrub: Callable[[str], str] = str
) -> tuple[Span, ...]:
    """A span that touches a mask covers all of it. Spans that were apart stay apart."""
    starts, ends = [mask.start for mask in masks], [mask.end for mask in masks]
    shifts = [0, *accumulate(len(mask.text) - (mask.end - mask.start) for mask in masks)]
    kept = []
    reach = moved_reach = 0
    for span in sorted(spans, key=lambda span: (span.start, span.end)):
        first, after = bisect_right(ends, span.start), bisect_left(starts, span.end)
        start, end, value = span.start, span.end, span.value and scrub(span.value)
        if first < after:
            start, end, value = min(start, starts[first]), max(end, ends[after - 1]), None
        start, end = start + shifts[first], end + shifts[after]
        if span.start >= reach:
            start = max(start, moved_reach)
        if start < end:
            kept.append(span._replace(start=start, end=end, value=value))
        reach, moved_reach = max(reach, span.end), max(moved_reach, end)
    return tuple(kept)


def masks_between(clear: str, shown: str) -> list[Mask] | None:
    """The masks that turn one text into the other, if any do."""
    if clear == shown:
        return []
    first, *rest = PLACEHOLDER.split(shown)
    if not rest or not clear.startswith(first) or not clear.endswith(rest[-1]):
        return None
    masks, start = [], len(first)
    for number, (name, after) in enumerate(zip(PLACEHOLDER.findall(shown), rest, strict=True), 1):
        end = len(clear) - len(after) if number == len(rest) else clear.find(after, start + 1)
        if end <= start:
            return None
        masks.append(Mask(start, end, name))
        start = end + len(after)
    return masks
