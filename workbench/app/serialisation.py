"""Questions, turns and replies as the editors in the browser send and receive them."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from ...corpus.errors import SlotsmithError
from ...corpus.questions import Question, Reply, ShownTurn
from ...corpus.records import Span, Turn
from ...corpus.text.words import split_words
from ..project import Project
from ..project.views import Asked, Card, TurnView

Json = dict[str, Any]


def card(project: Project, asked: Asked) -> Json:
    question, stored = asked.shown, _stored_card(project, asked.shown)
    before: list[TurnView] = []
    after: list[TurnView] = []
    if question.form == "turn":
        turn = question.examples[0].turn
        around = project.around(turn, before=3, after=1)
        place = next((at for at, view in enumerate(around) if view.id == turn), 0)
        before, after = around[:place], around[place + 1 :]
    return {
        "question": asked.id,
        "key": question.key,
        "last_decision": asked.last_decision,
        "cluster": question.cluster,
        "wholes": asked.wholes,
        "form": question.form,
        "kind": question.kind,
        "reason": question.reason,
        "label": question.label or question.name or None,
        "proposed": question.name if question.form == "cluster" else None,
        "value": question.value,
        "turns": asked.turns,
        "link": _link(question, stored),
        "values": [value[:2] for value in stored.values] if stored else [],
        "examples": [_example(example, question) for example in question.examples],
        "synonyms": question.synonyms,
        "before": [{"speaker": view.speaker, "text": view.text} for view in before],
        "after": [{"speaker": view.speaker, "text": view.text} for view in after],
        "opinions": [
            {
                "author": author,
                "label": reply.label,
                "changes": reply.changes,
                "spans": _spans(reply.spans),
            }
            for author, reply in asked.replies
        ],
    }


def turn(view: TurnView) -> Json:
    said = view.labelling
    sources = {said.intent_source, *(span.source for span in said.spans or ())}
    return {
        "turn": view.id,
        "speaker": view.speaker,
        "text": view.text,
        "words": _words(view.text),
        "spans": _spans(said.spans or ()),
        "intent": said.intent,
        "source": ", ".join(sorted(filter(None, sources))),
    }


def tracked(turn: Turn | None) -> Json:
    return {"state": list((turn.state or {}).items()), "acts": turn.acts or ()} if turn else {}


def reply_from(sent: Mapping[str, Any]) -> Reply:
    """Raises KeyError, TypeError or ValueError for anything that is not of the editors' shape."""
    return Reply(
        label=_name(sent.get("label")),
        changes={int(row): _name(name) for row, name in dict(sent.get("changes", {})).items()},
        spans=tuple(
            Span(int(s["start"]), int(s["end"]), str(s["slot"])) for s in sent.get("spans", ())
        ),
        skipped=bool(sent.get("skipped")),
    )


def _name(sent: object) -> str | None:
    return None if sent is None else str(sent)


def _stored_card(project: Project, question: Question) -> Card | None:
    if question.cluster is not None:
        with suppress(SlotsmithError):  # The engine's own groups are no stored clusters.
            return project.card(question.cluster)
    return None


def _link(question: Question, stored: Card | None) -> tuple[str, str] | None:
    """The caption and the address of a page that shows more. An audit gets no such help."""
    if question.form == "turn" and question.reason != "audit":
        return "Whole dialogue", f"/dialogues?turn={question.examples[0].turn}"
    if stored:
        return "See all, or split", f"/{stored.kind}s?card={quote(stored.key)}"
    return None


def _example(example: ShownTurn, question: Question) -> Json:
    # A suggestion would sway the audit, which measures those very suggestions.
    blind = question.reason == "audit"
    return {
        "turn": example.turn,
        "text": example.utterance.text,
        "context": example.utterance.context,
        "words": _words(example.utterance.text) if question.form == "turn" else [],
        "spans": [] if blind or question.kind == "intent" else _spans(example.spans),
        "intent": None if blind else example.intent,
    }


def _spans(spans: Iterable[Span]) -> list[Json]:
    return [{"start": span.start, "end": span.end, "slot": span.slot} for span in spans]


def _words(text: str) -> list[tuple[int, int]]:
    words = split_words([text])
    return list(zip(words.starts.tolist(), words.ends.tolist(), strict=True))
