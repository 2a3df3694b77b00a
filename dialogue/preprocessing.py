"""From labelled turns and tracked beliefs to the network's exchanges."""

from collections.abc import Iterator, Sequence

from .records import DONTCARE, Belief, Text
from .templates import Delexicaliser
from .vrnn.exchanges import Exchange
from .wordings import SystemWording


def exchanges_of(
    dialogue: Sequence[Text], beliefs: Sequence[Belief], delexicaliser: Delexicaliser
) -> list[Exchange]:
    """`beliefs` has one for each user turn."""
    exchanges: list[Exchange] = []
    remaining, belief = iter(beliefs), Belief({}, {})
    for text in dialogue:
        turn, template = text.turn, delexicaliser.template(text)
        if turn.speaker == "user":
            before, belief = belief, next(remaining)
            intent = None if turn.intent_source == "model" else turn.intent
            checked = turn.spans is not None and all(s.source != "model" for s in turn.spans)
            exchanges.append(
                Exchange(template, None, None, _facts(before, belief), intent, checked)
            )
            continue
        reply = template if turn.spans is None else delexicaliser.by_spans(text)
        if exchanges and exchanges[-1].system is None:
            exchanges[-1] = exchanges[-1]._replace(system=template, reply=reply)
        else:
            facts = _facts(belief, belief._replace(requests={}))
            exchanges.append(Exchange(None, template, reply, facts))
    return exchanges


def wordings_of(
    dialogue: Sequence[Text], beliefs: Sequence[Belief], delexicaliser: Delexicaliser
) -> Iterator[SystemWording]:
    """Each system turn as it could be said again."""
    remaining, belief = iter(beliefs), Belief({}, {})
    for text in dialogue:
        if text.turn.speaker == "user":
            belief = next(remaining)
        else:
            state = belief.state
            yield SystemWording(text.turn.dialogue_id, delexicaliser.wording(text, state), state)


def _facts(before: Belief, after: Belief) -> tuple[str, ...]:
    earlier, facts = before.state, [f"requested {slot}" for slot in after.requested]
    for slot, value in after.state.items():
        facts.append(f"{'waived' if value == DONTCARE else 'filled'} {slot}")
        if earlier.get(slot, value) != value:
            facts.append(f"changed {slot}")
    return tuple(facts)
