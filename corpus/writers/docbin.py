"""spaCy's DocBin: slots as entities and as the span group `sc`, the intent as a category."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.tokens import Span as SpacySpan

from ..errors import SlotsmithError
from ..formats.span_groups import new_packer, pack_group
from ..records import Span, Turn
from .export import Export
from .native import record_of

_USER_DATA = ("dialogue_id", "turn", "intent_source", "intent_confidence", "spans", "context")


def write(turns: Iterable[Turn], path: Path, export: Export) -> None:
    nlp, packer = _tokenizer(export), new_packer()
    docs = DocBin(attrs=["ORTH", "ENT_IOB", "ENT_TYPE"])
    intents = []
    for turn, context in export.user_turns(turns):
        if turn.spans:
            turn = replace(turn, spans=tuple(export.trimmed(turn, turn.spans)))
        doc = _cut_at(nlp.make_doc(turn.text), turn.spans or ())
        marked = {span: _in_doc(doc, span) for span in turn.spans or ()}
        if turn.spans is not None:  # else spaCy takes the entities as missing, not as absent
            flat = export.flat_spans(turn, "overlapping span is in doc.spans but not in doc.ents")
            doc.set_ents([marked[span] for span in flat], default="outside")
        docs.add(doc)
        if turn.spans is not None:
            docs.span_groups[-1] = pack_group(packer, marked.values())
            docs.strings.update(span.slot for span in marked)
        record = record_of(turn) | {"context": context}
        docs.user_data.append(packer.pack({key: record[key] for key in _USER_DATA}))
        intents.append(turn.intent)
        export.wrote(turn)
    # spaCy takes an absent category as unknown, so each document denies all the others.
    names = export.names("intent")
    cats = {intent: {name: float(name == intent) for name in names} for intent in set(intents)}
    docs.cats = [{} if intent is None else cats[intent] for intent in intents]
    docs.store_user_data = True
    docs.to_disk(path)


def _tokenizer(export: Export) -> Language:
    if language := export.options.language:
        try:
            return spacy.blank(language)
        except ImportError as error:
            raise SlotsmithError(
                f"spaCy has no tokenizer at hand for {language!r}. Try --language xx."
            ) from error
    try:
        return spacy.blank(export.language)
    except ImportError:  # Japanese, Korean and Thai need further packages
        return spacy.blank("xx")


def _cut_at(doc: Doc, spans: Sequence[Span]) -> Doc:
    """Split any token that a span begins or ends in, as `A1042` does in `order#A1042`."""
    if all(doc.char_span(span.start, span.end) is not None for span in spans):
        return doc
    edges = {edge for span in spans for edge in (span.start, span.end)}
    words, spaces = [], []
    for token in doc:
        text = token.text
        cuts = [0, *(at for at in range(1, len(text)) if token.idx + at in edges), len(text)]
        words += [text[start:end] for start, end in pairwise(cuts)]
        spaces += [False] * (len(cuts) - 2) + [bool(token.whitespace_)]
    return Doc(doc.vocab, words, spaces)


def _in_doc(doc: Doc, span: Span) -> SpacySpan:
    found = doc.char_span(span.start, span.end, span.slot)
    assert found is not None, "the tokens were cut at the span's edges"
    return found
