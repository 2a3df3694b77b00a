"""How the simulated reviewer answers questions about dontcares and requests."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...corpus.decisions import StateAct
from ...corpus.questions import Question, Reply, ShownTurn
from ...corpus.records import Turn
from ...corpus.schema import Key
from ...dialogue.records import DONTCARE, Dialogue, requested_in


def with_dontcare_acts(dialogue: Dialogue) -> Iterator[Turn]:
    """Gold turns, each with `dontcare(slot)` among its acts where it makes a slot so."""
    before: Mapping[str, str] = {}
    for turn in dialogue:
        if turn.state is not None:
            waived = [slot for slot, value in turn.state.items() if value == DONTCARE]
            # Saying it again leaves the state alone, but the gold acts show it.
            said = [
                s
                for s in waived
                if before.get(s) != DONTCARE or f"inform({s})" in (turn.acts or ())
            ]
            before, acts = turn.state, (*(turn.acts or ()), *(f"dontcare({s})" for s in said))
            turn = replace(turn, acts=acts) if said else turn
        yield turn


def answerable(gold: Sequence[Turn]) -> set[StateAct]:
    forms: set[StateAct] = {"dontcare"} if any(turn.state for turn in gold) else set()
    return forms | ({"request"} if any(requested_in(turn.acts or ()) for turn in gold) else set())


def state_reply(
    question: Question,
    gold: Callable[[ShownTurn], Turn | None],
    name_of: Callable[[Key], str],
    budget: int,
) -> Reply:
    """The simulated reviewer's reply, from turns that `with_dontcare_acts` gave."""
    opening = f"{question.form}("
    shown: list[list[str | None]] = []
    for example in question.examples:
        if (truth := gold(example)) is None:
            return Reply(skipped=True)
        acts = [act for act in truth.acts or () if act.startswith(opening)]
        shown.append([act[len(opening) : -1] for act in acts] or [None])
    expected = name_of(question.label) if question.label else question.name
    votes = Counter(name for names in shown for name in names)
    label = max(votes, key=lambda name: (votes[name], name == expected, name is not None))
    changes = {position: names[0] for position, names in enumerate(shown) if label not in names}
    reply = Reply(label, changes)
    return reply if reply.cost <= budget else Reply(skipped=True)
