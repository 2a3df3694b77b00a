"""spaCy's DocBin: slots as entities and as the span group `sc`, the intent as a category."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import spacy
from spacy.tokens import Doc, DocBin
from spacy.tokens import Span as SpacySpan

from ..errors import SlotsmithError
from ..records import Span, Turn
from .export import Export
from .native import record_of

_USER_DATA = ("dialogue_id", "turn", "intent_source", "intent_confidence")


def write(turns: Iterable[Turn], path: Path, export: Export) -> None:
    try:
        nlp = spacy.blank(export.options.language)
    except ImportError as error:
        raise SlotsmithError(
            f"spaCy has no tokenizer at hand for {export.options.language!r}. Try --language xx."
        ) from error
    docs = DocBin(attrs=["ORTH", "ENT_IOB", "ENT_TYPE"], store_user_data=True)
    intents = []
    for turn, context in export.user_turns(turns):
        if turn.spans:
            turn = replace(turn, spans=tuple(export.trimmed(turn, turn.spans)))
        doc = _cut_at(nlp.make_doc(turn.text), turn.spans or ())
        if turn.spans is not None:  # else spaCy takes the entities as missing, not as absent
            flat = export.flat_spans(turn, "overlapping span is in doc.spans but not in doc.ents")
            doc.set_ents([_in_doc(doc, span) for span in flat], default="outside")
            doc.spans["sc"] = [_in_doc(doc, span) for span in turn.spans]
        record = record_of(turn)
        doc.user_data = {key: record[key] for key in (*_USER_DATA, "spans")} | {"context": context}
        docs.add(doc)
        intents.append(turn.intent)
        export.wrote(turn)
    # spaCy takes an absent category as unknown, so each document denies all the others.
    names = export.names("intent")
    cats = {intent: {name: float(name == intent) for name in names} for intent in set(intents)}
    docs.cats = [{} if intent is None else cats[intent] for intent in intents]
    docs.to_disk(path)


def _cut_at(doc: Doc, spans: Iterable[Span]) -> Doc:
    """Split any token that a span begins or ends in, as `A1042` does in `order#A1042`."""
    edges = {edge for span in spans for edge in (span.start, span.end)}
    if not edges:
        return doc
    words, spaces = [], []
    for token in doc:
        text = token.text
        cuts = [0, *(at for at in range(1, len(text)) if token.idx + at in edges), len(text)]
        words += [text[start:end] for start, end in pairwise(cuts)]
        spaces += [False] * (len(cuts) - 2) + [bool(token.whitespace_)]
    return doc if len(words) == len(doc) else Doc(doc.vocab, words, spaces)


def _in_doc(doc: Doc, span: Span) -> SpacySpan:
    found = doc.char_span(span.start, span.end, span.slot)
    assert found is not None, "the tokens were cut at the span's edges"
    return found
