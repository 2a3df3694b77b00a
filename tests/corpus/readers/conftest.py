import json

import pytest
from slotsmith.corpus.readers import ReadOptions, ReadReport, read_turns


class Read(list):
    """The turns of one read, with its report."""

    def __init__(self, source, **options):
        self.report = ReadReport()
        super().__init__(read_turns(source, ReadOptions(**options), self.report))
        self.left_out = dict(self.report.left_out.counts)
        self.warnings = "\n".join(self.report.warnings.lines("Warning", 100))
        self.texts = [turn.text for turn in self]
        self.said = [f"{turn.speaker}: {turn.text}" for turn in self]


@pytest.fixture
def read():
    return Read


@pytest.fixture
def read_as(tmp_path):
    """Save text, bytes or JSON under a name, and read it."""

    def save_and_read(name, content, **options):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Read(path, **options)

    return save_and_read
