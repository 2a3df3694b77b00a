"""spaCy's DocBin: entities and the span group `sc` as slots, categories as intents."""

import zlib
from collections.abc import Iterator
from typing import Any

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ..formats.span_groups import unpack, unpack_group
from ..limits import unpacked_limit
from .messages import Dialogue
from .rows import read_examples
from .sources import File, too_large


def read(file: File) -> Iterator[Dialogue]:
    packed, limit = file.binary().read(), unpacked_limit(file.size)
    if len(zlib.decompressobj().decompress(packed, limit + 1)) > limit:
        raise too_large(file.name, file.size)
    try:
        stored = DocBin(store_user_data=True).from_bytes(packed)
        extras = list(zip(stored.user_data, stored.span_groups, strict=True))
        stored.user_data, stored.span_groups = [], [b""] * len(stored)
        docs = zip(stored.get_docs(Vocab()), extras, strict=True)
        rows = [(f"document {n}", _row(doc, *extra)) for n, (doc, extra) in enumerate(docs, 1)]
    except Exception as error:  # spaCy has no error of its own for a damaged file
        raise file.refusal(f"this is not a readable spaCy DocBin ({error}).") from error
    return read_examples(file, lambda: iter(rows))


def _row(doc: Doc, user_data: bytes | None, groups: bytes) -> dict[str, Any]:
    own, group = unpack(user_data) if user_data else {}, unpack_group(groups)
    spans = None
    if group is not None or doc.has_annotation("ENT_IOB"):
        marked = [
            *((span.start_char, span.end_char, span.label) for span in doc.ents),
            *(group or ()),
        ]
        keys = dict.fromkeys((start, end, doc.vocab.strings[label]) for start, end, label in marked)
        # Another program's user data may have anything under the same name.
        ours = own.get("spans") or () if "intent_source" in own else ()
        details = {(span["start"], span["end"], span["slot"]): span for span in ours}
        spans = [details.get(key, key) for key in keys]
    return {
        **{
            key: own.get(key)
            for key in ("dialogue_id", "turn", "intent_source", "intent_confidence")
        },
        "text": doc.text,
        "intent": [name for name, score in doc.cats.items() if score >= 0.5] or None,
        "spans": spans,
    }
