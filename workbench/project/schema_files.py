"""Schemas that a team already has: a Rasa domain, an export's manifest, SGD's, or a plain list."""

import csv
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson

from ...corpus.readers import Origin, ReadOptions, ReadReport
from ...corpus.readers.sources import File, open_files
from ...corpus.schema import Kind

_LARGEST_BYTES = 20_000_000
_YES = ("true", "yes", "y", "x", "1")


class Entry(NamedTuple):
    kind: Kind
    name: str
    description: str | None = None
    personal: bool | None = None
    values: tuple[str, ...] = ()


def read_schema(source: Origin) -> list[Entry]:
    entries: list[Entry] = []
    for file in open_files([source], ReadOptions(), ReadReport()):
        if file.size > _LARGEST_BYTES:
            raise file.refusal(f"a schema has at most {_LARGEST_BYTES:,} bytes.")
        found = list(_table(file) if file.suffix in (".csv", ".tsv") else _document(file))
        if not found:
            raise file.refusal(
                "no labels found. A schema is YAML or JSON with lists called intents and slots "
                "(or entities), or CSV with the columns kind and name."
            )
        entries += found
    return entries


def _table(file: File) -> Iterator[Entry]:
    delimiter = max(",;\t", key=file.head.partition("\n")[0].count)
    rows = csv.DictReader(file.lines(), delimiter=delimiter, restval="")
    rows.fieldnames = [name.strip().casefold() for name in rows.fieldnames or ()]
    for row in rows if {"kind", "name"} <= {*rows.fieldnames} else ():
        kind = row["kind"].strip().casefold()
        if kind in ("intent", "slot", "entity"):
            details = row | {"values": row.get("values", "").split("|")}
            yield _entry("intent" if kind == "intent" else "slot", row["name"], details)
        elif kind or row["name"].strip():
            problem = f"the kind is {row['kind']!r}, not intent or slot."
            raise file.refusal(problem, f"line {rows.line_num}")


def _document(file: File) -> Iterator[Entry]:
    from ...corpus.readers.rasa_nlu import load_yaml

    if file.suffix == ".json":
        try:
            document = orjson.loads("".join(file.lines()))
        except orjson.JSONDecodeError as error:
            raise file.refusal(f"invalid JSON ({error}).") from error
    else:
        document = load_yaml(file)
    for part in document if isinstance(document, list) else [document]:
        if isinstance(part, dict) and isinstance(part := part.get("schema", part), dict):
            yield from _listed("intent", part.get("intents"))
            # What Rasa calls entities are mentions. Its slots are the bot's memory.
            yield from _listed("slot", part.get("entities") or part.get("slots"))


def _listed(kind: Kind, listing: Any) -> Iterator[Entry]:
    for item in listing if isinstance(listing, list) else [listing]:
        if isinstance(item, dict) and isinstance(item.get("name"), str) and item is not listing:
            yield _entry(kind, item["name"], item)
        elif isinstance(item, dict):
            yield from (_entry(kind, name, details) for name, details in item.items())
        elif item:
            yield Entry(kind, str(item))


def _entry(kind: Kind, name: str, details: Any) -> Entry:
    if not isinstance(details, dict):
        details = {"values" if isinstance(details, list) else "description": details}
    values = details.get("values") if kind == "slot" else None
    return Entry(
        kind,
        name,
        str(details.get("description") or "").strip() or None,
        str(details.get("personal")).strip().casefold() in _YES or None,
        tuple(map(str, values)) if isinstance(values, list) else (),
    )
