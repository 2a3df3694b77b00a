"""Endless variations of the training phrases, so that the finder learns values and not domains."""

import re
from collections.abc import Sequence
from random import Random

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from .phrases import WRITTEN, Part, Phrase, PhraseSet

_OPENERS = ["hi", "Hello,", "uh", "um", "ok", "yes,", "no", "Actually,", "Thanks.", "so", "please"]
_CLOSERS = ["please", "thanks", "if possible", "as well", "Thank you!", "instead"]
_ANSWERS = [
    *["{}"] * 6,
    "{}.",
    "{} please",
    "it's {}",
    "I think {}",
    "{} would be great.",
    "How about {}?",
    "make it {}",
    "I'd prefer {}.",
    "yes {}",
    "no, {}",
]
_NAMED_ANSWERS = ["{} <>", "the <> is {}", "<> {}", "my <> is {}", "any {} <>", "I want the {} <>"]
_NON_ANSWERS = [
    "I don't mind",
    "any <> is fine",
    "The <> doesn't matter to me.",
    "not sure",
    "What is the <>?",
    "can you tell me the <> please",
    "No preference on <>.",
    "<>",
]
_SEPARATORS = [", ", ", ", " ", " and ", ". "]
_PUNCTUATION = re.compile(r"[^\w\s\u0e00-\u0e7f]")  # Thai vowel marks are no word characters


class Variations:
    def __init__(
        self, material: PhraseSet, prose: Sequence[str], rng: Random, asides: Sequence[str] = ()
    ) -> None:
        """`prose` is ordinary text, from which made-up titles are cut. `asides` have no values."""
        self._material, self._prose, self._rng, self._asides = material, prose, rng, asides
        self._domains = sorted(material.values)
        self._by_domain: dict[tuple[str, str], list[Phrase]] = {}
        for source, phrases in material.phrases.items():
            for phrase in phrases:
                self._by_domain.setdefault((source, phrase.domain), []).append(phrase)

    def draw(self, source: str) -> Phrase:
        rng = self._rng
        phrase = rng.choice(self._material.phrases[source])
        if source == WRITTEN and rng.random() < 0.2:
            phrase = self._answer(phrase.domain)
        elif source == WRITTEN and rng.random() < 0.04:
            phrase = self._several_answers(phrase.domain)
        elif self._asides and phrase.intent and rng.random() < 0.05:
            aside: Part = (f" {rng.choice(self._asides)} ", None)
            phrase = phrase._replace(
                parts=rng.choice([[aside, *phrase.parts], [*phrase.parts, aside]])
            )
        elif rng.random() < 0.12:
            other = rng.choice(self._by_domain[source, phrase.domain])
            parts = [*phrase.parts, (rng.choice([" ", ". ", " and ", ", "]), None), *other.parts]
            phrase = Phrase(phrase.domain, parts, complete=phrase.complete and other.complete)
        return self.vary(phrase, source)

    def vary(self, phrase: Phrase, source: str) -> Phrase:
        """The same phrase with other values, and with typos and casual spelling."""
        rng = self._rng
        swap = 1.0 if source == WRITTEN else 0.5
        parts = [
            (self._value(phrase.domain, slot) if slot and rng.random() < swap else text, slot)
            for text, slot in phrase.parts
        ]
        context = phrase.context
        if rng.random() < 0.25:
            context = "" if context else rng.choice(self._material.phrases["sgd"]).context
        return phrase._replace(parts=self._roughen(parts), context=context)

    def _answer(self, domain: str) -> Phrase:
        rng = self._rng
        slot, questions = rng.choice(list(self._material.questions[domain].items()))
        pattern = rng.choice(rng.choices([_ANSWERS, _NAMED_ANSWERS, _NON_ANSWERS], [6, 2, 2])[0])
        before, marker, after = pattern.replace("<>", slot.replace("_", " ")).partition("{}")
        if not marker:
            return Phrase(domain, [(before, None)], rng.choice(questions))
        parts = [(before, None), ("", slot), (after, None)]
        return Phrase(domain, parts, rng.choice(questions), acts=["inform"])

    def _several_answers(self, domain: str) -> Phrase:
        """As when an agent asks for two or three details at once."""
        rng, questions = self._rng, self._material.questions[domain]
        slots = rng.sample(sorted(questions), min(rng.randint(2, 3), len(questions)))
        label, between = rng.choice(["", "<>: ", "<> ", "my <> is "]), rng.choice(_SEPARATORS)
        parts: list[Part] = []
        for slot in slots:
            lead = between * bool(parts) + label.replace("<>", slot.replace("_", " "))
            parts += [(lead, None), ("", slot)]
        asked = " ".join(rng.choice(questions[slot]) for slot in slots)
        return Phrase(domain, parts, asked, acts=["inform"])

    def _value(self, domain: str, slot: str) -> str:
        rng = self._rng
        own = self._material.values[domain]
        # A turn that spans two services is filed under one of them.
        while slot not in own:
            own = self._material.values[rng.choice(self._domains)]
        value = rng.choice(own[slot])
        named = value[:1].isupper() and " " in value
        if named and not re.search(r"\d|date|day|time", slot + value) and rng.random() < 0.15:
            words = re.findall("[A-Za-z]+", rng.choice(self._prose)) or [value]
            start = rng.randrange(len(words))
            title = words[start : start + rng.randint(1, 5)]
            # A title that ended in "with the" would teach a value to run on into the next.
            while title and title[-1].lower() in ENGLISH_STOP_WORDS:
                title.pop()
            return " ".join(title).title() or value
        if value.replace(" ", "").isalpha() and rng.random() < 0.04:
            slots = self._material.values[rng.choice(self._domains)]
            return rng.choice(rng.choice(list(slots.values())))
        return value

    def _roughen(self, parts: list[Part]) -> list[Part]:
        rng = self._rng
        if rng.random() < 0.1:
            parts = [(rng.choice(_OPENERS) + " ", None), *parts]
        if rng.random() < 0.06:
            parts = [*parts, (" " + rng.choice(_CLOSERS), None)]
        if rng.random() < 0.55:
            parts = [(text.lower(), slot) for text, slot in parts]
        if rng.random() < 0.35:
            parts = [(_PUNCTUATION.sub("", text), slot) for text, slot in parts]
        if rng.random() < 0.15:
            parts = [(re.sub("[a-z]{4,}", self._mistype, text), slot) for text, slot in parts]
        return parts

    def _mistype(self, match: re.Match[str]) -> str:
        word, rng = match[0], self._rng
        if rng.random() > 0.2:
            return word
        at = rng.randrange(1, len(word) - 1)
        slips = ["", word[at] * 2, rng.choice("aeioustn")]
        return word[:at] + rng.choice(slips) + word[at + 1 :]
