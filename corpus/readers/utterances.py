"""One utterance a line."""

from collections.abc import Iterator

from .messages import Dialogue, Message
from .sources import File


def read(file: File) -> Iterator[Dialogue]:
    for number, line in enumerate(file.lines(), 1):
        if text := line.strip():
            yield Dialogue(f"line {number}", None, [Message(f"line {number}", "user", text)])
