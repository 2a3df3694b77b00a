"""Which product wrote a file's records, told by their keys."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

from . import chats, helpdesks, label_studio, schema_guided, trackers, twitter
from .columns import is_text_name
from .messages import Dialogue
from .rows import Rows, read_examples, read_rows, sound
from .sources import BadRecordError, File
from .speakers import plain

Record = dict[str, Any]
Shape = tuple[str, Callable[[File, str, Record], Dialogue]]
_SAMPLE = 100


def read_records(file: File, rows: Rows) -> Iterator[Dialogue]:
    """Read records that may be nested: each a whole dialogue, a task, or a table's row."""

    def records() -> Iterator[tuple[str, Any]]:
        for place, record in rows():
            yield place, {"messages": record} if type(record) is list else record

    sample = [record for _, record in islice(records(), _SAMPLE) if isinstance(record, dict)]
    if not sample:
        # Bad records say so here, in place of a complaint about missing columns.
        sample = [record for _, record in islice(sound(file, records()), 1)]
        if not sample:
            return iter(())
    flat = any(file.options.columns.get(role) in sample[0] for role in ("text", "user"))
    # One stray record does not make a table something else.
    flat |= 2 * sum("text" in each and not _shape_of(each) for each in sample) > len(sample)
    if not flat and (shape := next(filter(None, map(_shape_of, sample)), None)):
        file.summary.format = shape[0]
        return _dialogues(file, records, shape)
    if label_studio.is_task(sample[0]):
        file.summary.format = "label-studio"
        return read_examples(file, label_studio.rows_of(file, rows))
    header = list(dict.fromkeys(key for record in sample for key in record))
    return read_table(file, header, rows)


def read_table(file: File, header: Sequence[str], rows: Rows) -> Iterator[Dialogue]:
    file.header = list(header)
    columns = {plain(name): name for name in header}
    if not file.options.columns:
        if columns.keys() >= {"tweetid", "inresponsetotweetid", "inbound", "text"}:
            file.summary.format = "twitter"
            return twitter.read_threads(file, columns, rows)
        if "sender_id" in header and ("event" in header or {"type_name", "data"} <= set(header)):
            file.summary.format = "rasa-events"
            return trackers.read_events(file, rows)
    return read_rows(file, header, rows)


def records_within(record: Record, depth: int = 3) -> list[Any]:
    """The dialogues or rows in a document that is not itself one, whatever it calls them."""
    if key := chats.messages_key(record):
        return record[key] if chats.mixes_dialogues(record[key]) else []
    if not depth or _is_log(record) or label_studio.is_task(record):
        return []
    columns = [value for value in record.values() if isinstance(value, dict)]
    is_frame = len(columns) == len(record) and any(map(is_text_name, record))
    if is_frame and all(map(str.isdecimal, columns[0])):  # as pandas saves one, column by column
        return [{name: record[name].get(row) for name in record} for row in columns[0]]
    found = [row for value in columns for row in records_within(value, depth - 1)]
    found = found or list(filter(_shape_of, columns))
    for value in record.values():
        if isinstance(value, list) and value and isinstance(value[0], dict) and _is_log(value[0]):
            found += value
    return found


def _is_log(record: Record) -> bool:
    texts = (name for name, value in record.items() if isinstance(value, str))
    return bool(_shape_of(record)) or any(map(is_text_name, texts))


def _shape_of(record: Record) -> Shape | None:
    def has(key: str) -> bool:
        return isinstance(record.get(key), list)

    if isinstance(record.get("text"), str) and not chats.messages_key(record):
        return None  # a table's row, whatever lists it also has
    if has("events"):
        return "rasa-tracker", trackers.read_tracker
    if has("Transcript"):
        return "amazon-connect", helpdesks.read_connect
    if "conversation_parts" in record or (
        record.get("type") == "conversation" and "source" in record
    ):
        return "intercom", helpdesks.read_intercom
    if has("comments") or (
        "description" in record and record.keys() & {"requester_id", "requester"}
    ):
        return "zendesk", helpdesks.read_zendesk
    if has("turns") and any(
        isinstance(turn, dict) and "frames" in turn for turn in record["turns"]
    ):
        return "sgd", schema_guided.read_sgd
    if has("log"):
        return "multiwoz", schema_guided.read_multiwoz
    if chats.messages_key(record):
        return "sharegpt" if has("conversations") else "messages", chats.read_chat
    return None


def _dialogues(file: File, rows: Rows, shape: Shape) -> Iterator[Dialogue]:
    for place, record in sound(file, rows()):
        try:
            own = _shape_of(record)
            if own is None:
                raise BadRecordError(f"this is no {shape[0]} dialogue like the others")
            yield own[1](file, place, record)
        except BadRecordError as error:
            file.bad(place, error)
