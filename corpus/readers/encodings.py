"""Which encoding a file is in."""

import json
from functools import partial
from itertools import islice
from typing import IO

from .options import USUAL_ENCODINGS

CLEAR_LEAD = 1.5
"""How much likelier than a rival a code page must be. The commonest one need only lead."""
NO_CODE_PAGE = 0.005
"""The confidence that every guess must beat."""
_LINES, _LINE_BYTES = 200, 1 << 16


def encoding_of(stream: IO[bytes]) -> str:
    """Unicode, unless the file is plainly in one code page. In doubt, reading then refuses it."""
    unicode = json.detect_encoding(stream.read(4))
    stream.seek(0)
    if unicode != "utf-8" or all(map(bytes.isascii, iter(partial(stream.read, 1 << 20), b""))):
        return unicode
    stream.seek(0)
    lines = iter(partial(stream.readline, _LINE_BYTES), b"")
    sample = b"".join(islice((line for line in lines if not line.isascii()), _LINES))
    # UTF-8 with some damaged bytes must not pass for a code page.
    plain, whole = (len(sample.decode(codec, "ignore").encode()) for codec in ("ascii", "utf-8"))
    if whole - plain > 2 * (len(sample) - whole):
        return unicode
    import chardet

    readings: dict[str, tuple[str, float]] = {}
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=USUAL_ENCODINGS)
    for guess in guesses:
        if name := guess["encoding"]:
            readings.setdefault(sample.decode(name, "replace"), (name, guess["confidence"]))
    (text, (name, best)), *rivals = [*readings.items(), ("", (unicode, NO_CODE_PAGE))]
    lead = 1 if text == sample.decode("cp1252", "replace") else CLEAR_LEAD
    return name if all(best > lead * odds for _, (_, odds) in rivals) else unicode
