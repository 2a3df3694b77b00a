"""Questions that teach the state tracker what spans cannot: dontcares and requests."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import islice, pairwise
from typing import NamedTuple

from ...corpus.decisions import StateAct
from ...corpus.questions import MAX_EXAMPLES, Question, ShownTurn
from ...corpus.records import Utterance, value_of, with_context
from ...corpus.schema import Key, Label
from ...dialogue.glossary import has_content, learn_glossary, named_by
from ...dialogue.records import Checks, Dialogue, Text, split_dialogues
from ...dialogue.state.learning import fit_tracker
from ...dialogue.state.options import Choice, choices_in
from ...dialogue.state.tracker import Tracker, shares
from ...dialogue.templates import Delexicaliser, is_placeholder

FIRST_DECISIONS = 100
"""These go to slots and intents, on which the state depends."""
SHARE_OF_DECISIONS = 0.25
_FEWEST_EXAMPLES = 3
_MOST_TERMS = 8
_WORTH_ASKING = 0.3
"""The number of a card's turns about which the tracker is expected to be wrong."""


def is_due(decisions: int, spent_on_state: int) -> bool:
    """Whether the main queue should include one of these questions."""
    return spent_on_state <= SHARE_OF_DECISIONS * (decisions - FIRST_DECISIONS)


class _Candidate(NamedTuple):
    text: Text
    probability: float


def state_questions(
    dialogues: Sequence[Dialogue], labels: Mapping[Key, Label], checks: Checks
) -> list[Question]:
    """Best first. The turns have keys for slots, and their stored ids for numbers."""
    names = {key: label.name for key, label in labels.items() if label.kind == "slot"}
    texts = split_dialogues(dialogues)
    glossary = learn_glossary(texts, names)
    tracker = fit_tracker(texts, glossary, checks)
    choices = [choice for own in texts for choice in choices_in(own, glossary, tracker.closed)]
    utterances = {t.turn: u for own in dialogues for t, u in with_context(own) if u is not None}
    cards = _Cards(utterances, checks)
    questions = list(_new_requests(texts, choices, tracker, names, cards))
    expected: list[tuple[StateAct, Mapping[Key, list[_Candidate]]]] = [
        ("dontcare", _dontcares(choices, tracker)),
        ("request", _requests(choices, tracker)),
    ]
    for act, by_slot in expected:
        for slot in by_slot.keys() & names.keys():
            unsure = sorted(by_slot[slot], key=lambda one: abs(one.probability - 0.6))
            if (card := cards.make(act, slot, unsure)) and card.gain >= _WORTH_ASKING:
                questions.append(card)
    return sorted(questions, key=lambda question: (-question.gain, question.key))


class _Cards(NamedTuple):
    utterances: Mapping[int, Utterance]
    checks: Checks

    def make(self, act: StateAct, slot: Key | None, found: list[_Candidate]) -> Question | None:
        """A card of the first turns that differ and are not checked for this yet."""
        chosen: dict[str, _Candidate] = {}
        for candidate in found:
            if (act, slot) not in candidate.text.checked(self.checks):
                chosen.setdefault(value_of(candidate.text.turn.text), candidate)
            if len(chosen) == MAX_EXAMPLES:
                break
        if len(chosen) < _FEWEST_EXAMPLES:
            return None
        ids = [candidate.text.turn.turn for candidate in chosen.values()]
        return Question(
            f"{act}:{_digest(repr(sorted(ids)))}:{slot}",
            act,
            "slot",
            tuple(ShownTurn(turn, self.utterances[turn]) for turn in ids),
            label=slot,
            gain=sum(min(one.probability, 1 - one.probability) for one in chosen.values()),
        )


def _digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=8).hexdigest()


def _dontcares(choices: Sequence[Choice], tracker: Tracker) -> dict[Key, list[_Candidate]]:
    found, scores = defaultdict(list), tracker.scores(choices)
    for choice in choices:
        for slot, options in choice.options.items():
            odds = shares(list(islice(scores, len(options))))[1:]
            chance = sum(p for o, p in zip(options, odds, strict=True) if o.move == "dontcare")
            if choice.text.turn.state is None and chance > (0.15 if choice.indifferent else 0.015):
                found[slot].append(_Candidate(choice.text, chance))
    # Turns that only leave a question unanswered are a last resort, for other languages.
    likely = {slot: [one for one in own if one.probability > 0.15] for slot, own in found.items()}
    return likely if any(choice.indifferent for choice in choices) else found


def _requests(choices: Sequence[Choice], tracker: Tracker) -> dict[Key, list[_Candidate]]:
    return {
        slot: [
            _Candidate(choice.text, chance)
            for choice, chance in zip(choices, column.tolist(), strict=True)
            if 0.2 < chance < 0.8 and choice.text.turn.acts is None
        ]
        for slot, column in zip(tracker.requestable, tracker.requests(choices).T, strict=True)
    }


def _new_requests(
    dialogues: Sequence[Sequence[Text]],
    choices: Sequence[Choice],
    tracker: Tracker,
    names: Mapping[Key, str],
    cards: _Cards,
) -> Iterator[Question]:
    """A card for each term that users say and the system repeats beside a value of its own."""
    glossary, delexicaliser = tracker.glossary, Delexicaliser(tracker.glossary, [])
    chances = tracker.requests(choices).max(1, initial=0).tolist()
    explained = {c.text.turn.turn for c, p in zip(choices, chances, strict=True) if p >= 0.5}
    said: dict[str, list[Text]] = defaultdict(list)
    echoed: dict[str, set[int]] = defaultdict(set)
    for text, reply in (pair for dialogue in dialogues for pair in pairwise(dialogue)):
        turn = text.turn
        if (turn.speaker, reply.turn.speaker) != ("user", "system") or turn.spans or turn.acts:
            continue
        informs = any(map(is_placeholder, delexicaliser.template(reply)))
        for term in dict.fromkeys(filter(has_content, text.words)):
            said[term].append(text)
            if informs and term in reply.words:
                echoed[term].add(turn.turn)
    terms = {t for t in echoed if t in glossary.common and 4 * len(echoed[t]) > len(said[t])}
    chosen: list[str] = []
    while terms and len(chosen) < _MOST_TERMS:
        term = max(sorted(terms), key=lambda term: len(echoed[term]) ** 2 / len(said[term]))
        if len(echoed[term]) < max(_FEWEST_EXAMPLES, len(choices) / 400):
            break
        chosen.append(term)
        covered = {text.turn.turn for text in said[term]}
        # A word that mostly comes with this one, as "number" does with "phone", is the same term.
        terms -= set(_phrase(term, said[term]))
        terms = {other for other in terms if 10 * len(echoed[other] - covered) > len(echoed[other])}
    for term in chosen:
        name = "_".join(_phrase(term, said[term]))
        slot = next((key for _, key in named_by({term}, names)), None)
        others = set(chosen) - {term}
        alone = sorted(said[term], key=lambda text: len(others.intersection(text.words)))
        fresh = [text for text in alone[: 3 * MAX_EXAMPLES] if text.turn.turn not in explained]
        if 2 * len(fresh) < len(alone[: 3 * MAX_EXAMPLES]):
            continue
        if card := cards.make("request", slot, [_Candidate(text, 0.5) for text in fresh]):
            key, gain = f"request:{_digest(term)}", min(len(said[term]) / 20, card.gain)
            yield replace(card, key=key, name=name, gain=gain)


def _phrase(term: str, texts: Sequence[Text]) -> tuple[str, ...]:
    """The term with its neighbour, where it mostly has the same one."""
    pairs = Counter(
        pair
        for text in texts
        for pair in set(pairwise(text.words))
        if term in pair and all(map(has_content, pair))
    )
    return next((pair for pair, count in pairs.most_common(1) if 2 * count > len(texts)), (term,))
