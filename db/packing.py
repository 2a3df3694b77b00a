"""Records as the JSON that is stored. Stored shapes may gain fields at the end, and lose none."""

from operator import itemgetter
from typing import Any

import orjson

from ..corpus.meta import Meta
from ..corpus.records import Labelling, Source, Span

NOTHING = Labelling()
_INTENT = itemgetter(*map(Labelling._fields.index, ("intent", "intent_source")))


def pack(record: object) -> bytes:
    return orjson.dumps(record, default=list, option=orjson.OPT_SERIALIZE_NUMPY)


def pack_labelling(labelling: Labelling) -> bytes | None:
    return None if labelling == NOTHING else pack(labelling)


def unpack_labelling(packed: bytes | None) -> Labelling:
    if packed is None:
        return NOTHING
    spans, *intent = orjson.loads(packed)
    return Labelling(None if spans is None else spans_from(spans), *intent)


def unpack_intent(packed: bytes | None) -> tuple[str | None, Source | None] | None:
    """Of a labelling, with its source."""
    return None if packed is None else _INTENT(orjson.loads(packed))


def pack_meta(meta: Meta | None) -> bytes | None:
    return pack(dict(meta)) if meta else None


def unpack_meta(packed: bytes | None) -> Meta | None:
    return orjson.loads(packed) if packed else None


def spans_from(lists: list[list[Any]]) -> tuple[Span, ...]:
    return tuple([Span(*span) for span in lists])
