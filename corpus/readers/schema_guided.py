"""Schema-Guided Dialogue, whose shape MultiWOZ 2.2 shares, and the older MultiWOZ logs."""

import re
from typing import Any

from .fields import (
    name_of,
    object_of,
    objects_of,
    set_intent,
    set_spans,
    storable,
    text_of,
)
from .messages import Dialogue, Message
from .sources import BadRecordError, File
from .speakers import plain

Record = dict[str, Any]


def read_sgd(file: File, place: str, dialogue: Record) -> Dialogue:
    messages = []
    for number, turn in enumerate(objects_of(dialogue["turns"], "turns")):
        speaker = plain(text_of(turn.get("speaker")))
        if speaker not in ("user", "system"):
            raise BadRecordError(f"the speaker of turn {number} is {speaker!r}")
        at, text = f"{place}, turn {number}", text_of(turn.get("utterance"))
        message = Message(at, "user" if speaker == "user" else "system", text, number)
        if file.options.labels and (frames := objects_of(turn.get("frames"), "frames")):
            _label(file, message, frames)
        messages.append(message)
    return Dialogue(place, name_of(dialogue.get("dialogue_id")), messages)


def _label(file: File, message: Message, frames: list[Record]) -> None:
    spans = []
    for slot in (slot for frame in frames for slot in objects_of(frame.get("slots"), "slots")):
        if slot.get("start") is None and slot.get("exclusive_end") is None:
            file.leave_out(message.place, "slot value that is not in the text")
        else:
            ends = {"start": slot.get("start"), "end": slot.get("exclusive_end")}
            spans.append({"slot": slot.get("slot"), "text": slot.get("value"), **ends})
    set_spans(message, spans)
    acts = [
        storable(action.get("act")).lower() + (f"({slot})" if slot else "")
        for frame in frames
        for action in objects_of(frame.get("actions"), "actions")
        for slot in [name_of(action.get("slot"))]
    ]
    message.labels["acts"] = tuple(dict.fromkeys(acts)) or None
    if states := [object_of(frame["state"], "state") for frame in frames if frame.get("state")]:
        intents = dict.fromkeys(name_of(state.get("active_intent")) for state in states)
        set_intent(message, [intent for intent in intents if intent != "NONE"])
        message.labels["state"] = {
            storable(slot): storable(values[0] if isinstance(values, list) else values)
            for state in states
            for slot, values in object_of(state.get("slot_values"), "slot_values").items()
            if values
        }


def read_multiwoz(file: File, place: str, dialogue: Record) -> Dialogue:
    """The sides alternate, and spans count words with both ends included."""
    messages = []
    for number, turn in enumerate(objects_of(dialogue["log"], "log")):
        at, text = f"{place}, turn {number}", text_of(turn.get("text"))
        message = Message(at, "system" if number % 2 else "user", text, number)
        if isinstance(turn.get("span_info"), list):
            words = [word.span() for word in re.finditer(r"\S+", text)]
            spans = [_word_span(words, item) for item in turn["span_info"]]
            set_spans(message, [span for span in spans if span["text"] != "dontcare"])
        messages.append(message)
    return Dialogue(place, name_of(dialogue.get("dialogue_id")), messages)


def _word_span(words: list[tuple[int, int]], item: Any) -> Record:
    match item:
        case [_, slot, value, int(first), int(last)]:
            span = {"slot": slot, "text": value}
            if 0 <= first <= last < len(words):
                span |= {"start": words[first][0], "end": words[last][1]}
            return span
    raise BadRecordError(f"{str(item)[:60]!r} is not a span")
