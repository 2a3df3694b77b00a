"""Rasa's NLU training data in YAML."""

from collections.abc import Iterator
from typing import Any

import yaml

from ..formats.rasa_markup import EDGE_SPACE, parse_example
from ..limits import MAX_NESTING, MAX_RECORD_CHARACTERS, MAX_TURN_CHARACTERS
from .fields import objects_of, set_intent, set_spans, text_of
from .messages import Dialogue, Message
from .sources import TOO_DEEP, BadRecordError, File

# The base loader leaves `404` and `yes` as the names that they are.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_CHARACTERS = 4 * MAX_RECORD_CHARACTERS


def read(file: File) -> Iterator[Dialogue]:
    document = load_yaml(file)
    try:
        items = objects_of(document.get("nlu") or None, "nlu")
        synonyms = {
            wording.lower(): text_of(item["synonym"])
            for item in items
            if "synonym" in item
            for wording in _examples(file, "a synonym", item)
        }
    except BadRecordError as error:
        raise file.refusal(f"{error}.") from error
    for number, item in enumerate(items, 1):
        try:
            if "intent" in item:
                yield from _intent(file, item, synonyms)
            elif "synonym" not in item:
                file.leave_out(f"item {number}", "regular expression or lookup table")
        except BadRecordError as error:
            file.bad(f"item {number}", error)


def _intent(file: File, item: dict[str, Any], synonyms: dict[str, str]) -> Iterator[Dialogue]:
    intent = text_of(item["intent"])
    for number, example in enumerate(_examples(file, f"intent {intent}", item), 1):
        place = f"intent {intent}, example {number}"
        try:
            # What is too long is refused later, and need not be parsed first.
            sized = len(example) < 2 * MAX_TURN_CHARACTERS
            text, entities = parse_example(example) if sized else (example, [])
        except ValueError as error:
            file.bad(place, error)
            continue
        for entity in entities:
            mention = text[entity["start"] : entity["end"]]
            entity["value"] = entity["value"] or synonyms.get(mention.lower())
        message = Message(place, "user", text)
        set_intent(message, intent)
        set_spans(message, entities)
        yield Dialogue(place, None, [message])


def _examples(file: File, place: str, item: dict[str, Any]) -> Iterator[str]:
    examples = item.get("examples")
    if not isinstance(examples, str):
        for example in objects_of(examples, "examples"):
            yield text_of(example.get("text")).strip(EDGE_SPACE)
        return
    for line in examples.splitlines():
        if line.startswith("-"):
            yield line[1:].strip(EDGE_SPACE)
        elif line.strip():
            file.leave_out(place, "line without a dash, which Rasa skips too", line[:60])


def load_yaml(file: File) -> dict[str, Any]:
    with file.text() as stream:
        text = stream.read(_MAX_CHARACTERS + 1)
    if len(text) > _MAX_CHARACTERS:
        raise file.refusal(f"the YAML is longer than the limit of {_MAX_CHARACTERS:,} characters.")
    try:
        _check_size(file, text)
        document = yaml.load(text, _LOADER)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", "")
        place = f"line {mark.line + 1}" if mark else ""
        raise file.refusal(f"invalid YAML ({cause}).", place) from error
    return document if isinstance(document, dict) else {}


def _check_size(file: File, text: str) -> None:
    """Look before loading: deep nesting overflows the parser, and aliases multiply content."""
    depth = weight = expanded = 0
    weights: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, weight))
            depth = len(opened)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            weights[anchor] = weight - before + 1
        elif isinstance(event, yaml.ScalarEvent):
            weights[event.anchor] = len(event.value) + 1
            weight += weights[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            weight += weights.get(event.anchor, 0)
            expanded += weights.get(event.anchor, 0)
        if depth > MAX_NESTING:
            raise file.refusal(f"{TOO_DEEP}.")
        if expanded > 10 * len(text):
            raise file.refusal("its aliases repeat more than ten times the file's own length.")
