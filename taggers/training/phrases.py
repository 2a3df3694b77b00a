"""Dialogue turns to learn from: public corpora and model-written domains, in one shape."""

import gzip
import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from .pools import shared_pools

CORPORA = ("sgd", "hwu64", "multidogo-airline", "multidogo-finance", "mtod-en")
WRITTEN = "written"
_ACTS = {
    "inform_intent": "task",
    "inform": "inform",
    "contentonly": "inform",
    "request": "ask",
    "request_alts": "alternative",
    "openinggreeting": "greet",
    "thank_you": "thank",
    "thankyou": "thank",
    "goodbye": "goodbye",
    "closinggreeting": "goodbye",
    "affirm": "affirm",
    "affirm_intent": "affirm",
    "select": "affirm",
    "confirmation": "affirm",
    "negate": "deny",
    "negate_intent": "deny",
    "rejection": "deny",
}
_WRITTEN_ACTS = {"ask_details": ["ask"], "close_conversation": None}
_LEADING_PREPOSITION = re.compile(r"(?:at|on|for|in|by|to|from|until|during) +", re.IGNORECASE)

Part = tuple[str, str | None]
"""A stretch of text with its slot, if any."""


class Phrase(NamedTuple):
    domain: str
    parts: list[Part]
    context: str = ""
    intent: str | None = None
    acts: list[str] | None = None
    complete: bool = True
    """False where a value is known to be unmarked, so the other words get no loss."""


class PhraseSet(NamedTuple):
    phrases: dict[str, list[Phrase]]
    """By source: a corpus, `sgd-system` or `written`."""
    values: dict[str, dict[str, list[str]]]
    """By domain and slot."""
    questions: dict[str, dict[str, list[str]]]


def collect(data: Path, bare: bool = True) -> PhraseSet:
    """`bare` makes the corpora agree on what a value is; else each keeps its own conventions."""
    material = PhraseSet({}, {}, {})
    for corpus in CORPORA:
        for source, phrase in _corpus_phrases(data, corpus, bare):
            material.phrases.setdefault(source, []).append(phrase)
            for text, slot in phrase.parts:
                if slot:
                    material.values.setdefault(phrase.domain, {}).setdefault(slot, []).append(text)
    for slots in material.values.values():
        slots.update({slot: sorted(set(values)) for slot, values in slots.items()})
    pools = shared_pools()
    for path in sorted((Path(__file__).parent / "domains").glob("*.txt")):
        add_domain(path, pools, material)
    return material


def _corpus_phrases(data: Path, corpus: str, bare: bool) -> Iterator[tuple[str, Phrase]]:
    repeats: dict[tuple[str, str], int] = {}
    context, dialogue = "", None
    with gzip.open(data / corpus / "train.jsonl.gz", "rt", encoding="utf-8") as lines:
        for turn in map(json.loads, lines):
            if turn["dialogue_id"] != dialogue:
                context, dialogue = "", turn["dialogue_id"]
            system = turn["speaker"] == "system"
            phrase = _phrase(turn, corpus, "" if system else context, bare)
            if system:
                context = turn["text"]
            # Capping each wording keeps "yes" and bare numbers from drowning the rest.
            wording = phrase.domain, "".join(slot or text.lower() for text, slot in phrase.parts)
            repeats[wording] = repeats.get(wording, 0) + 1
            useful = turn["spans"] or not system
            if useful and turn["text"].strip() and repeats[wording] <= (1 if system else 20):
                yield f"{corpus}-system" if system else corpus, phrase


def _phrase(turn: dict[str, Any], corpus: str, context: str, bare: bool) -> Phrase:
    text, spans, domain = turn["text"], turn["spans"] or [], corpus
    parts: list[Part] = []
    position = 0
    for span in spans:
        service, _, slot = span["slot"].rpartition(".")
        domain = service or domain
        start = span["start"]
        # The corpora disagree on these two points; the finder learns bare values.
        if bare and slot.endswith("/noun"):
            continue
        lead = _LEADING_PREPOSITION.match(text, start)
        if bare and lead and re.search("time|date|period", slot):
            start = min(lead.end(), span["end"] - 1)
        parts += [(text[position:start], None), (text[start : span["end"]], _snake(slot))]
        position = span["end"]
    parts.append((text[position:], None))
    informed = re.findall(r"(?:inform|offer|confirm)\((\S+?)\)", " ".join(turn["acts"] or []))
    complete = set(informed) <= {span["slot"] for span in spans}
    if turn["speaker"] == "system":
        return Phrase(domain, parts, complete=complete)
    named = turn["acts"] or turn["intent"].split("+")
    acts = sorted({_ACTS.get(act.partition("(")[0], "task") for act in named})
    if turn["intent"] == "outofdomain":
        return Phrase(domain, parts, context, complete=complete)
    states_task = "task" in acts and "+" not in turn["intent"]
    return Phrase(
        domain, parts, context, _snake(turn["intent"]) if states_task else None, acts, complete
    )


def _snake(name: str) -> str:
    return re.sub(r"\W", "_", re.sub("(?<=[a-z])(?=[A-Z])", "_", name)).lower()


def add_domain(path: Path, pools: dict[str, list[str]], material: PhraseSet) -> None:
    """Its lines are `slot NAME: a | b | @pool`, `ask: ...`, `intent NAME` and templates."""
    domain, slot, intent = path.stem, "", ""
    listed: dict[str, list[str]] = {}
    for line in filter(None, map(str.strip, path.read_text(encoding="utf-8").splitlines())):
        if match := re.fullmatch(r"slot (\w+): *(.*)", line):
            slot, listed[match[1]] = match[1], re.split(r" *\| *", match[2])
        elif line.startswith("ask:"):
            material.questions.setdefault(domain, {})[slot] = re.split(r" *\| *", line[4:].strip())
        elif match := re.fullmatch(r"intent (\w+)", line):
            intent = match[1]
        else:
            cut = re.split(r"\{(\w+)\}", line)
            parts = [(text, text if place % 2 else None) for place, text in enumerate(cut)]
            phrase = Phrase(domain, parts, intent=intent, acts=_WRITTEN_ACTS.get(intent, ["task"]))
            material.phrases.setdefault(WRITTEN, []).append(phrase)

    def expand(entries: list[str]) -> Iterator[str]:
        for entry in entries:
            if entry[:1] == "=" and entry[1:] in listed:
                yield from expand(listed[entry[1:]])
            elif entry[:1] == "@" and entry[1:] in pools:
                yield from pools[entry[1:]]
            elif entry:
                # Beside a pool of hundreds, a listed value would hardly ever be drawn.
                yield from [entry] * (20 if any(other[:1] == "@" for other in entries) else 1)

    material.values[domain] = {name: list(expand(entries)) for name, entries in listed.items()}


@cache
def plain_remarks() -> list[str]:
    """What customers say around a request."""
    return Path(__file__).with_name("remarks.txt").read_text(encoding="utf-8").splitlines()
