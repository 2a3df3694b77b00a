"""One utterance a line, and the signs that a file's lines are something else."""

import re
from collections import Counter
from collections.abc import Iterator

from .messages import Dialogue, Message
from .sources import File

_TIME = r"(?:\d\d?:\d\d|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|[A-Z][a-z]{2} +\d\d?,? \d\d|\d{10})"
# Each with the share of lines that must begin so. A customer may well answer "10:30" or "- none".
_STRUCTURES = {
    "times at the start of lines": (
        rf"\W{{0,3}}{_TIME}|.{{0,25}}\d:\d\d.{{0,12}}(?: [-–] |\] )",
        0.45,
    ),
    "times at the end of lines": (
        r".*(?:[\[(]|\s\s|\t)\d[\d\s:/.,-]*:\d\d(?: ?[AP]M)?[\])]?$",
        0.3,
    ),
    "times on lines of their own": (r"[\[(]?\d\d?:\d\d[\d:.,]*(?: ?[AP]M)?[\])]?$", 0.3),
    "subtitles' times": (r".*\d\s*-->\s*\d|Dialogue: \d", 0.1),
    "headings": (r"#{1,6} \S|\[[\w .-]+\]$|[=*_-]{3,}|%\[|##\w", 0.15),
    "a list's bullets or numbers": (r"(?:[-*+•]|\d{1,4}[.)])\s+\S", 0.5),
    "markup": (r"</?[A-Za-z][^<>]*>.*>$|</?[A-Za-z][^<>]*>$", 0.4),
    "code or data": (r"[\[{(].*[\]}),]$|[\w.-]+ ?= ?\S|[\]{}],?$|(?:INSERT|CREATE) [A-Z]", 0.5),
    "labels": (r"__label__|.*\[[^\]]+\][({]\S|.*\[\w+ : [^\]]+\]|.*\b\w+[/:][BI]-\w", 0.3),
    "a program's log": (r".{0,40}\b(?:INFO|DEBUG|WARN|WARNING|ERROR|TRACE)\b[\]: ]", 0.6),
    "e-mail headers": (r"(?:From|To|Cc|Subject|Date|Sent|Message-ID|Content-Type): ", 0.15),
    "columns": (r"[^\t]+\t|[^|]*\|.*\S|[^;]+;\S|(?:[^,]*,(?=[^\s\d]|\d+,)){2}", 0.8),
}
_PREFIX = re.compile(
    r"([\[<(][^\])>]{1,30}[\])>]|[^\s>|:=]{1,20}(?: \S{1,20})? ?(?:[>|:=»]| [-–—]))\s"
)


def read(file: File) -> Iterator[Dialogue]:
    if file.options.format is None:
        _refuse_structure(file)
    for number, line in enumerate(file.lines(), 1):
        if text := line.strip():
            yield Dialogue(f"line {number}", None, [Message(f"line {number}", "user", text)])


def _refuse_structure(file: File) -> None:
    numbered = enumerate(file.head.splitlines()[:1000], 1)
    lines = [(number, line.strip()[:300]) for number, line in numbered if line.strip()]
    found = {
        name: (share, [row for row in lines if re.match(pattern, row[1])])
        for name, (pattern, share) in _STRUCTURES.items()
    }
    prefixed = [(match[1], row) for row in lines if (match := _PREFIX.match(row[1]))]
    counts = Counter(prefix for prefix, _ in prefixed)
    found["names or labels before the texts"] = 0.5, [row for p, row in prefixed if counts[p] > 1]
    for name, (share, rows) in found.items():
        if len(rows) >= max(2, share * len(lines)):
            raise file.refusal(
                f"this text has {name}, as in {rows[0][1][:60]!r}, in a form that is not known. "
                'Save it as CSV or as "Speaker: text" lines. If each line is one utterance, pass '
                "--input-format lines.",
                f"line {rows[0][0]}",
            )
