"""The request and the answer of a Rasa server's `/model/parse`."""

from contextlib import suppress
from typing import Annotated, Any

import orjson
from pydantic import BaseModel, BeforeValidator, Field

from ...corpus.formats.rasa_markup import intent_name
from ...corpus.identity import is_material
from ...corpus.records import Labelling
from .messages import Text


class ParseRequest(BaseModel):
    """Other fields, such as `message_id`, are ignored."""

    text: Annotated[
        Text, BeforeValidator(lambda given: given[0] if given and type(given) is list else given)
    ]


class Intent(BaseModel):
    name: str | None
    confidence: float


class Entity(BaseModel):
    entity: str
    start: int
    end: int
    value: Any
    confidence_entity: float | None = 1.0
    extractor: str = "slotsmith"


class Parse(BaseModel):
    text: str
    intent: Intent
    entities: list[Entity]
    intent_ranking: list[Intent] = Field(description="Holds the best intent only.")


def parse_of(text: str, labelling: Labelling) -> Parse:
    name = labelling.intent and intent_name(labelling.intent)  # as in the exported domain
    intent = Intent(name=name, confidence=labelling.intent_confidence or 0.0)
    entities = [
        Entity(
            entity=slot,
            start=start,
            end=end,
            value=value or text[start:end],
            confidence_entity=confidence,
        )
        for start, end, slot, confidence, _, value in labelling.spans or ()
    ]
    ranking = [intent] if intent.name else []
    return Parse(text=text, intent=intent, entities=entities, intent_ranking=ranking)


def parse_payload(text: str) -> Parse | None:
    """A button's payload, such as `/book@0.9{"day": "monday"}`, states its own labels."""
    if not text.strip() or is_material(text):
        return None
    head, brace, rest = text.strip().partition("{")
    name, _, stated = head[1:].rstrip().partition("@")
    intent, values = Intent(name=name, confidence=1.0), {}
    with suppress(ValueError):
        intent.confidence = min(float(stated), 1.0)
    with suppress(ValueError):
        values = orjson.loads(brace + rest)
    entities = [
        Entity(entity=slot, start=text.index("{"), end=len(text.rstrip()), value=value)
        for slot, given in values.items()
        for value in (given if isinstance(given, list) else [given])
    ]
    return Parse(text=text, intent=intent, entities=entities, intent_ranking=[intent])
