"""Readable names for clusters, from the corpus's own words and the slot names seen in training."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, pairwise

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from ...corpus.progress import silent
from ...taggers.arrays import unit
from ...taggers.heads import ACTS, OUTSIDE
from ...taggers.parsers.syntax import Token
from .mentions import MentionTable
from .reading import Reading

Phrase = tuple[str, ...]
"""Its kind, then its words."""
_NEAR = 3
_CANDIDATES = 10
_DISTINCTIVE = 0.07
_LEADS = {"ask": "ask", "inform": "give", "alternative": "other"}
_BONUS = {"action": 3.0, "words": 1.6, "verb": 0.8, "word": 1.0}
_LIGHT_VERBS = {"be", "have", "want", "need", "like", "know", "do", "tell", "give", "help", "say"}


def unique(choices: Iterable[str], taken: set[str]) -> str:
    """The first choice that is free, else the first with a number. It is then taken."""
    listed = list(choices)
    numbered = (f"{listed[0]}_{number}" for number in count(2))
    name = next((one for one in listed if one not in taken), None) or next(
        one for one in numbered if one not in taken
    )
    taken.add(name)
    return name


def slot_names(reading: Reading, mentions: MentionTable) -> list[str]:
    """Names for one slot, best first: near in type, widely used, and said around its values."""
    finder = reading.encoder
    names, domains = zip(*finder.inventory["slots"].items(), strict=True)
    fit = finder.tables["slot_types"] @ unit(mentions.types.sum(0))
    said: Counter[str] = Counter()
    for first, stop, item in zip(mentions.firsts, mentions.stops, mentions.items, strict=True):
        own = reading.words.of(item)
        around = reading.folded[max(own.start, first - _NEAR) : min(own.stop, stop + _NEAR)]
        asked = re.findall(r"\w+", reading.items[item].utterance.context[-80:].lower())
        said.update({word.rstrip("s") for word in around + asked})
    heard = [
        np.mean([min(1, 10 * said[word.rstrip("s")] / len(mentions)) for word in name.split("_")])
        for name in names
    ]
    scores = fit + 0.03 * np.log(domains) + 0.15 * np.array(heard)
    return [names[index] for index in np.argsort(-scores)[:4]]


class IntentNamer:
    """Names a set of turns by the verb and object, or the words, that set it apart."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._phrases = [set(self._phrases_of(item)) for item in range(len(reading.items))]
        self._overall = Counter(phrase for phrases in self._phrases for phrase in phrases)

    def distinctive(self, members: Sequence[int] | np.ndarray) -> dict[Phrase, float]:
        """The phrases that best tell these turns from the rest, with how well."""
        counts = Counter(phrase for item in members for phrase in self._phrases[item])
        # A phrase from a single turn may be personal data.
        scores = {
            phrase: (count / len(members)) ** 1.3
            * (count / self._overall[phrase]) ** 0.5
            * _BONUS[phrase[0]]
            for phrase, count in sorted(counts.items())
            if count > 1
        }
        return dict(Counter(scores).most_common(_CANDIDATES))

    def names(self, groups: Sequence[np.ndarray]) -> list[list[str]]:
        """For each group, best first: distinctive phrases that also mean what its turns mean."""
        reading = self._reading
        by_group = list(map(self.distinctive, groups))
        texts = sorted({" ".join(phrase[1:]) for distinctive in by_group for phrase in distinctive})
        vectors = reading.encoder.meaning(texts, silent).turns if texts else ()
        meanings = dict(zip(texts, vectors, strict=True))
        usual = reading.meaning.turns.mean(0)
        names = []
        for members, distinctive in zip(groups, by_group, strict=True):
            centre = unit(reading.meaning.turns[members].mean(0) - usual / 2)
            fits = {
                phrase: meanings[" ".join(phrase[1:])] @ centre + _DISTINCTIVE * np.log(score)
                for phrase, score in distinctive.items()
            }
            act = ACTS[reading.acts[members].mean(0).argmax()]
            names.append(_worded(sorted(fits, key=fits.__getitem__, reverse=True), act))
        return names

    def _phrases_of(self, item: int) -> Iterator[Phrase]:
        reading = self._reading
        tokens, own = reading.syntax[item].tokens, reading.words.of(item)
        if not tokens:
            outside = zip(reading.folded[own], reading.tags[own, OUTSIDE], strict=True)
            words = [word if chance > 0.5 else "" for word, chance in outside]
            yield from (("word", word) for word in words if len(word) > 3 and word.isalpha())
            yield from (("words", *two) for two in pairwise(words) if all(map(str.isalpha, two)))
            return
        in_values = set(reading.words.starts[own][reading.tags[own, OUTSIDE] < 0.3].tolist())
        plain = [_says_something(token) and token.start not in in_values for token in tokens]
        for place, token in enumerate(tokens):
            if not plain[place]:
                continue
            head = tokens[token.head]
            yield "verb" if token.pos == "VERB" else "word", token.lemma
            if token.pos != "NOUN":
                continue
            noun: tuple[str, ...] = (token.lemma,)
            before = tokens[place - 1]
            if place and before.relation == "compound" and plain[place - 1]:
                noun = before.lemma, token.lemma
                yield "words", *noun
            if token.relation == "pobj":
                head = tokens[head.head]
            acts = head.pos == "VERB" and head.lemma.isalpha() and head.lemma not in _LIGHT_VERBS
            if acts and token.relation in ("dobj", "pobj", "nsubjpass"):
                yield from {("action", head.lemma, *noun), ("action", head.lemma, token.lemma)}


def _worded(phrases: Sequence[Phrase], act: str) -> list[str]:
    """Each phrase as a name. One without a verb gets a prefix for the turns' act, such as ask_."""
    lead = _LEADS.get(act)
    names = [
        "_".join([lead, *words] if lead and kind in ("word", "words") else words)
        for kind, *words in phrases
    ]
    return list(dict.fromkeys(names)) or [f"{lead}_request" if lead else "other"]


def _says_something(token: Token) -> bool:
    plain = token.lemma not in ENGLISH_STOP_WORDS or token.pos == "NOUN"
    known = token.pos in ("NOUN", "VERB", "ADJ") and token.lemma not in _LIGHT_VERBS
    return plain and known and token.lemma.isalpha() and len(token.lemma) > 2
