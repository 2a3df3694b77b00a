"""The names that a system takes from its own records: venues, products, streets, agents."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from ..corpus.progress import Progress
from ..corpus.records import Utterance, value_of
from ..corpus.text.values import ValueMatcher
from ..corpus.text.words import split_words
from ..taggers.encoder import encoder_for
from ..taggers.heads import OUTSIDE
from ..taggers.pretrained import tokenizer
from .records import MIN_DIALOGUES, Text
from .templates import capitalised_in

_MOST_TEXTS = 2000
_LONGEST_TEXT = 400


def learn_names(
    dialogues: Sequence[Sequence[Text]], common: frozenset[str], language: str, progress: Progress
) -> list[str]:
    """Wordings that recur, are mostly taken for names, and are not made of the users' own words."""
    replies = [[t.turn.text for t in own if t.turn.speaker == "system"] for own in dialogues]
    distinct = list(dict.fromkeys(text for own in replies for text in own))
    short = [text for text in distinct if len(text) <= _LONGEST_TEXT]
    sample = random.Random(0).sample(short, min(len(short), _MOST_TEXTS))
    named = Counter(
        name
        for text, values in zip(sample, _values_in(sample, language, progress), strict=True)
        for name in {value_of(name) for name in (*values, *capitalised_in(text))}
        if name[:1].isalpha() and not any(map(str.isdigit, name))
    )
    within: dict[str, set[str]] = {text: set() for text in distinct}
    for index, _, _, name in ValueMatcher(named).find_all(distinct):
        within[distinct[index]].add(name)
    sampled = Counter(name for text in sample for name in within[text])
    spread = Counter(name for own in replies for name in set().union(*map(within.__getitem__, own)))
    said = Counter(
        word
        for own in dialogues
        for word in {word for text in own if text.turn.speaker == "user" for word in text.words}
    )
    return sorted(
        name
        for name, count in named.items()
        if spread[name] >= MIN_DIALOGUES
        and 2 * count > sampled[name]
        and common.issuperset(parts := split_words([name]).strings)
        and min(said[word] for word in parts) < spread[name]
    )


def _values_in(texts: Sequence[str], language: str, progress: Progress) -> Iterator[list[str]]:
    """The values that the pretrained finder marks in each text, except single everyday words."""
    finder = encoder_for(language)
    words, states, _ = finder.encode([Utterance(text) for text in texts], progress)
    inside = (finder.head("value", states).argmax(1) != OUTSIDE).tolist()
    for index, text in enumerate(texts):
        own = range(len(inside))[words.of(index)]
        runs = (list(run) for is_value, run in groupby(own, inside.__getitem__) if is_value)
        values = (text[words.starts[run[0]] : words.ends[run[-1]]] for run in runs)
        yield [value for value in values if tokenizer().token_to_id(value.casefold()) is None]
