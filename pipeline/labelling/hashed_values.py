"""Decisions on the values of personal slots, as a model folder keeps them.

The folder must label as its project does, and must not list customers' names. So it has a salted
hash of each value, and the value's decisions masked with a second hash of it. They take effect
when a text has the value. Whoever guesses a value can tell that it is there.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b, shake_256
from typing import NamedTuple
from zlib import crc32

import numpy as np

from ...corpus.decisions import Knowledge, SynonymFact, ValueFact
from ...corpus.records import value_of
from ...corpus.text.words import NumberedWords, split_words

_BUCKETS = 1 << 12
"""Of first words. Enough to pass over most of a text, and too few to tell a word by."""


class HashedValue(NamedTuple):
    bucket: int
    words: int
    digest: str
    decisions: str


def hash_personal_values(knowledge: Knowledge, salt: str) -> tuple[Knowledge, list[HashedValue]]:
    """The rules, exceptions and synonyms that name no personal value, and the others hashed."""
    personal = {key for key, label in knowledge.labels.items() if label.personal}
    personal |= {cluster for cluster, slot in knowledge.verdicts.items() if slot in personal}
    facts: list[ValueFact | SynonymFact] = [
        *(ValueFact(value, slot) for value, slot in knowledge.rules.items()),
        *(ValueFact(value, slot, key) for (key, value), slot in knowledge.exceptions.items()),
        *(SynonymFact(*pair, canonical) for pair, canonical in knowledge.synonyms.items()),
    ]
    hidden: dict[str, list[tuple[bool, ValueFact | SynonymFact]]] = {
        fact.value: []
        for fact in facts
        if not personal.isdisjoint([fact.label, getattr(fact, "cluster", None)])
    }
    clear = Knowledge()
    for fact in facts:
        if fact.value in hidden:
            hidden[fact.value].append((isinstance(fact, SynonymFact), fact))
        else:
            clear.learn([fact])
    words, hashed = split_words(list(hidden)), []
    for row, (value, own) in enumerate(hidden.items()):
        if spelt := words.strings[words.of(row)]:
            decisions = _masked(json.dumps(own).encode(), value, salt).hex()
            hashed.append(
                HashedValue(_bucket(spelt[0]), len(spelt), _digest(value, salt), decisions)
            )
    return clear, sorted(hashed)


class HashedValues:
    def __init__(self, values: Sequence[HashedValue], salt: str) -> None:
        self.values, self.salt, self._decisions = values, salt, {}
        self._lengths: dict[int, set[int]] = {}
        for bucket, words, digest, decisions in values:
            self._lengths.setdefault(bucket, set()).add(words)
            self._decisions[digest] = bytes.fromhex(decisions)

    def find(self, texts: Sequence[str], words: NumberedWords) -> set[str]:
        """Those of the values that the texts have."""
        lengths = [self._lengths.get(_bucket(word), ()) for word in words.vocabulary]
        firsts = np.flatnonzero(np.array([*map(bool, lengths)], bool)[words.numbers])
        rows = np.searchsorted(words.bounds, firsts, "right") - 1
        values = {
            value_of(texts[row][words.starts[first] : words.ends[first + length - 1]])
            for first, row in zip(firsts.tolist(), rows.tolist(), strict=True)
            for length in lengths[words.numbers[first]]
            if first + length <= words.bounds[row + 1]
        }
        return {value for value in values if _digest(value, self.salt) in self._decisions}

    def facts(self, values: Iterable[str]) -> Iterator[ValueFact | SynonymFact]:
        for value in values:
            masked = self._decisions[_digest(value, self.salt)]
            for is_synonym, fields in json.loads(_masked(masked, value, self.salt)):
                yield SynonymFact(*fields) if is_synonym else ValueFact(*fields)


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _bucket(word: str) -> int:
    return crc32(_bytes(word.casefold())) % _BUCKETS


def _digest(value: str, salt: str) -> str:
    return blake2b(_bytes(salt + value), digest_size=8).hexdigest()


def _masked(content: bytes, value: str, salt: str) -> bytes:
    """Masking twice gives the content back."""
    mask = shake_256(_bytes(salt + value)).digest(len(content))
    return bytes(left ^ right for left, right in zip(content, mask, strict=True))
