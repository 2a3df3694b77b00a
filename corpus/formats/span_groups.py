"""The bytes in which a spaCy DocBin keeps a document's span groups and user data.

spaCy's own calls search the installed packages for msgpack plug-ins three times a document, which
is nine tenths of the time of reading or writing one.
"""

from collections.abc import Iterable
from struct import Struct
from typing import Any

from spacy.tokens import Span
from srsly.msgpack import Packer, unpackb

GROUP = "sc"
"""The one that spaCy's span categoriser reads by default."""
_SPAN = Struct(">QQQllll")  # id, knowledge base id, label; range of tokens; range of characters


def new_packer() -> Packer:
    return Packer(use_bin_type=True)


def unpack(packed: bytes) -> Any:
    return unpackb(packed, raw=False, use_list=False, object_pairs_hook=dict)


def pack_group(packer: Packer, spans: Iterable[Span]) -> bytes:
    packed = [_SPAN.pack(0, 0, s.label, s.start, s.end, s.start_char, s.end_char) for s in spans]
    return packer.pack({packer.pack({"name": GROUP, "attrs": {}, "spans": packed}): [GROUP]})


def unpack_group(packed: bytes) -> list[tuple[int, int, int]] | None:
    """The start, end and label's hash of each span, or None where there is no such group."""
    groups = unpack(packed) if packed else ()
    for member in groups:
        group = unpack(member)
        # Before spaCy 3.3.1 the groups were a list, and went by their own names.
        if GROUP in (groups[member] if isinstance(groups, dict) else [group["name"]]):
            return [(span[5], span[6], span[2]) for span in map(_SPAN.unpack, group["spans"])]
    return None
