"""Label Studio's tasks. A task's latest annotation is read, or else its prediction."""

from collections.abc import Iterator, Sequence
from typing import Any

from .fields import first_of, object_of, objects_of, source_of
from .gathering import Row
from .rows import Rows
from .sources import BadRecordError, File

Record = dict[str, Any]
_TEXTS = ("text", "utterance", "message", "sentence", "content")


def is_task(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and not record.keys() & {"event", *_TEXTS}


def rows_of(file: File, tasks: Rows) -> Rows:
    keys = [given] if (given := file.options.columns.get("text")) else _TEXTS
    # In a project that never marks spans, a task without any says nothing about slots.
    marks_spans = any(
        isinstance(row, dict) and row["spans"] for _, row in _rows(tasks, keys, False)
    )
    return lambda: _rows(tasks, keys, marks_spans)


def _rows(tasks: Rows, keys: Sequence[str], marks_spans: bool) -> Iterator[Row]:
    for place, task in tasks():
        try:
            yield place, _row(task, keys, marks_spans) if isinstance(task, dict) else task
        except BadRecordError as error:
            yield place, error


def _row(task: Record, keys: Sequence[str], marks_spans: bool) -> Record:
    data = object_of(task.get("data"), "data")
    key = next((key for key in keys if key in data), None)
    if key is None:
        found = ", ".join(list(data)[:20])
        raise BadRecordError(f"the task's data ({found}) has no text (see --column text=NAME)")
    annotations = objects_of(first_of(task, "annotations", "completions"), "annotations")
    annotations = [item for item in annotations if not item.get("was_cancelled")]
    annotations.sort(key=lambda item: (bool(item.get("ground_truth")), str(item.get("updated_at"))))
    # An export lists predictions by their ids alone.
    predictions = task.get("predictions") if isinstance(task.get("predictions"), list) else []
    versions = annotations or [item for item in predictions or () if isinstance(item, dict)]
    row = {"dialogue_id": data.get("dialogue_id"), "turn": data.get("turn"), "text": data[key]}
    spans = []
    for result in objects_of(versions[-1].get("result"), "result") if versions else ():
        value, notes = object_of(result.get("value"), "value"), _notes(result)
        source = "imported" if annotations else source_of(notes.get("source"), "model")
        confidence = None if annotations else result.get("score")
        if result.get("type") == "labels" and isinstance(value.get("labels"), list):
            # The editor writes a line break in `text` as a backslash and an n.
            shown = None if "\\n" in str(value.get("text")) else value.get("text")
            details = {"source": source, "confidence": confidence, "value": notes.get("value")}
            spans += [value | details | {"slot": slot, "text": shown} for slot in value["labels"]]
        # Choices with a start describe a region. Among the others, one called "intent" wins.
        is_choice = result.get("type") == "choices" and "start" not in value
        if is_choice and ("intent" not in row or result.get("from_name") == "intent"):
            row |= {"intent": value.get("choices"), "intent_source": source}
            row["intent_confidence"] = confidence
    return row | {"spans": spans if spans or (annotations and marks_spans) else None}


def _notes(result: Record) -> dict[str, str]:
    """The `name: value` lines that our export attaches to a region."""
    lines = object_of(result.get("meta"), "meta").get("text")
    parts = [str(line).partition(": ") for line in lines] if isinstance(lines, list) else []
    return {name: value for name, _, value in parts}
