"""A dialogue as a list of messages: OpenAI's shape, ShareGPT's, and home-made ones like them."""

from itertools import dropwhile
from typing import Any

from .fields import first_of, name_of, objects_of, text_of
from .html_text import text_of_html
from .labels import set_labels
from .messages import Dialogue, Message
from .sources import BadRecordError, File
from .speakers import given_side, plain, sides_of
from .times import by_time

_LISTS = ("messages", "conversations", "conversation", "turns", "dialogue", "dialog", "utterances")
_IDS = ("dialogue_id", "conversation_id", "dialog_id", "chat_id", "session_id", "id")
_SPEAKERS = ("role", "from", "speaker", "sender", "author")
_TIMES = ("timestamp", "created_at", "sent_at", "time", "date")
_TEXTS = ("content", "value", "text", "utterance", "message", "body")


def messages_key(record: dict[str, Any]) -> str | None:
    return next((key for key in _LISTS if isinstance(record.get(key), list)), None)


def mixes_dialogues(messages: list[Any]) -> bool:
    """Whether they name several dialogues, as the rows of a table do."""
    items = [item for item in messages if isinstance(item, dict)]
    return len({str(first_of(item, *_IDS[:-1]) or "") for item in items} - {""}) > 1


def read_chat(file: File, place: str, record: dict[str, Any]) -> Dialogue:
    key = messages_key(record) or ""
    items = objects_of(record[key], key)
    given = file.options.columns
    speakers, texts, ids = (
        (given[role],) if given.get(role) else usual
        for role, usual in (("speaker", _SPEAKERS), ("text", _TEXTS), ("dialogue", _IDS))
    )
    rows = [(f"{place}, message {number}", item) for number, item in enumerate(items, 1)]
    timed = by_time(file, rows, [first_of(item, *_TIMES) for item in items])
    items = [item for (_, item), _ in timed]
    names = [_speaker(item, speakers) for item in items]
    sides = sides_of(file, filter(None, names))
    # Where nobody else answers, a "system" that speaks after the user is the answering side.
    later = dropwhile(lambda name: sides.get(name) != "user", names)
    system_answers = any(sides.get(name) == "system" for name in later)
    messages = []
    for number, (((at, item), sent), name) in enumerate(zip(timed, names, strict=True), 1):
        side = sides.get(name)
        if (
            item.get("tool_calls")
            or item.get("function_call")
            or (side is None and "call_id" in item)
        ):
            file.leave_out(at, "function call or result")
            if not first_of(item, *texts):
                continue
        if side is None:
            raise BadRecordError(f"message {number} has no speaker (see --column speaker=NAME)")
        is_prompt = plain(name) == "system" and "speaker" not in item and not system_answers
        if is_prompt and not given_side(file, name):
            side = "prompt"
        if side != "user" and side != "system":
            file.leave_out(at, side)
            continue
        if not item.keys() & set(texts):
            raise BadRecordError(f"message {number} has no text (see --column text=NAME)")
        message = Message(at, side, _content(file, at, first_of(item, *texts)), sent=sent)
        set_labels(message, item)
        messages.append(message)
    return Dialogue(place, name_of(first_of(record, *ids)), messages)


def _speaker(item: dict[str, Any], keys: tuple[str, ...]) -> str:
    speaker = first_of(item, *keys)
    if isinstance(speaker, dict):
        speaker = first_of(speaker, "role", "type", "name")
    return text_of(speaker).strip()


def _content(file: File, place: str, content: Any) -> str:
    if not isinstance(content, list):
        text = text_of(content)
        # Raw ShareGPT dumps keep the page's own markup around each answer.
        return text_of_html(text) if text.startswith('<div class="markdown') else text
    texts = []
    for part in content:
        text = first_of(part, "text", "refusal") if isinstance(part, dict) else part
        if text is None:
            file.leave_out(place, "part of a message that is not text")
        else:
            texts.append(text_of(text))
    return "\n".join(texts)
