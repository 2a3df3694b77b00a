"""Which encoding a file is in."""

import json
from itertools import filterfalse, islice
from typing import IO

from .options import USUAL_ENCODINGS

_LINES, _BLOCK_BYTES = 200, 1 << 16


def encoding_of(stream: IO[bytes]) -> str:
    """A code page if chardet is sure of one, else Unicode, which refuses other bytes when read."""
    unicode = json.detect_encoding(stream.read(4))
    stream.seek(0)
    # Plain lines say nothing of the encoding, and would outvote the others.
    blocks = iter(lambda: stream.read(_BLOCK_BYTES) + stream.readline(_BLOCK_BYTES), b"")
    blocks = filterfalse(bytes.isascii, blocks)
    lines = filterfalse(bytes.isascii, (line for block in blocks for line in block.splitlines()))
    sample = b"\n".join(islice(lines, _LINES))
    kept = sample.decode(errors="ignore").encode()
    # Damaged UTF-8 must not pass for a code page.
    if unicode != "utf-8" or sum(byte > 127 for byte in kept) >= 2 * (len(sample) - len(kept)):
        return unicode
    import chardet

    guess = chardet.detect(sample, include_encodings=USUAL_ENCODINGS)
    # English with a stray £ scores low, however long it is. It is enough that no rival wins.
    sure = guess["confidence"] >= chardet.MINIMUM_THRESHOLD or guess["encoding"] == "Windows-1252"
    return guess["encoding"] if sure and guess["encoding"] else unicode
