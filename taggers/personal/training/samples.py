"""Tagged turns to learn from, drawn afresh from the corpora and the written text."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import NamedTuple

from ...training.multilingual.bundle import LANGUAGES
from ...training.phrases import WRITTEN, Phrase, PhraseSet, add_domain, collect
from ...training.pools import shared_pools
from ..features import TurnInContext
from .grammar import FOLDER, PLAIN, Grammar, Maker, Tagged, choose, expand, read_grammar, text_of
from .lists import dictionary_words, faker, known_names, name_lists
from .values import Values

_TAGS = {
    maker: tag
    for tag, makers in {
        "name": "name first last spelled initials",
        "address": "address street house",
        "postcode": "postcode",
        "username": "username",
        "email": "email",
        "phone": "phone",
        "card": "card last_four expiry",
        "account": "account bank",
        "id_number": "identity plate",
        "birth_date": "birth_date birth_year",
        "secret": "pin password answer",
        "reference": "reference",
    }.items()
    for maker in makers.split()
}
_SLOTS = {
    r"(customer_|person_|child_|recipient_account_)?name|person|directed_by": "name",
    r"email_address": "email",
    r"(\w+_)?address(_of_location)?|street": "address",
    r"phone_number": "phone",
    r"ssn": "last_four",
    r"(target_)?account_number|member_number|(applicant|employee)_id": "account",
    r"taxpayer_id": "identity",
    r"card_number": "card",
    r"(new_)?plate|registration": "plate",
    r"(booking|order|case|invoice|job|ticket|tracking)_\w*(ref|number|id)": "reference",
}
"""The slots of the corpora and domains whose values are replaced with invented ones."""
_POOLS = {"person": "name", "first_name": "first", "address": "street"}
_POOLS |= {name: name for name in ("postcode", "phone", "email")}
_UNCLEAR = re.compile(r"(dentist|doctor|stylist|engraved|pet)_name|artist|author|licence_key")
_OWNERS = {"my", "his", "your"}
_PRONOUNS = {"i", "me", "he", "she", "him", "they", "them", "us", "we", "someone", *_OWNERS}
_SHARED = {
    "reply": ["{value}", "{value}", "{value}", "{yes}, {value}", "{tell}"],
    "tell_alone": ["{tell}", "{tell}, {remark}", "{remark} {tell}"],
    "anyone": ["{name}", "{first}"],
}
"""Wordings that hold in any language."""


class Sample(NamedTuple):
    tagged: Tagged
    asked: str = ""
    said: str = ""

    def exchange(self) -> TurnInContext:
        return TurnInContext(text_of(self.tagged), self.asked, self.said)


class Sources:
    """The phrases of the corpora and domains, with what each slot stands for."""

    def __init__(self, data: Path) -> None:
        self.material = material = collect(data)
        pools = shared_pools()
        self.foreign = PhraseSet({}, material.values, material.questions)
        for path in LANGUAGES:
            fake = faker(path.stem)
            own = {"day": fake.day_of_week, "city": fake.city}
            local = {pool: [str(make()) for _ in range(100)] for pool, make in own.items()}
            add_domain(path, pools | local, self.foreign)
        self.makers: dict[tuple[str, str], str] = {}
        for domain, slots in material.values.items():
            for slot, values in slots.items():
                pooled = [m for pool, m in _POOLS.items() if set(pools[pool][:5]) <= set(values)]
                named = [m for names, m in _SLOTS.items() if re.fullmatch(names, slot)]
                if makers := pooled or named:
                    self.makers[domain, slot] = makers[0]
        self.ordinary = self._ordinary_words()
        self.goods = sorted(
            {
                value
                for domain, slots in material.values.items()
                for slot, values in slots.items()
                if re.search("item|product|dish|model|brand|food|title|device|drink|plan", slot)
                for value in values
                if (domain, slot) not in self.makers and value.isascii()
            }
        )

    def _ordinary_words(self) -> set[str]:
        """Words that are written in lower case by those who give names a capital."""
        cased = [self.material.phrases[source] for source in ("sgd", "sgd-system", "mtod-en")]
        texts = [text for some in cased for one in some for text, slot in one.parts if not slot]
        counts = Counter(re.findall(r"\b[a-z]+\b", " ".join(texts)))
        written = [
            text for one in self.material.phrases[WRITTEN] for text, slot in one.parts if not slot
        ]
        written.append(re.sub(r"\{\w+\}", "", (FOLDER / "en.txt").read_text("utf-8")))
        words = {word for word, count in counts.items() if count >= 4}
        given = {name.lower() for names in name_lists("first") for name in names}
        words |= {*dictionary_words()} - given
        return words | {*re.findall(r"\b[a-z]+\b", " ".join(written))}


class Sampler:
    """Draws turns of one language: `en` or a Faker locale."""

    def __init__(self, sources: Sources, locale: str, random: Random) -> None:
        self._sources, self._random, self._english = sources, random, locale == "en"
        fields, symbols = read_grammar(FOLDER / f"{locale}.txt")
        self._grammar = Grammar(fields, _SHARED | symbols)
        self._values = Values(random, locale, sources.goods)
        self._phrases = sources.material.phrases
        if not self._english:
            own = [one for one in sources.foreign.phrases[WRITTEN] if one.domain == locale]
            self._phrases = {WRITTEN: own} if own else {}
        self._personal = [
            phrase
            for phrases in self._phrases.values()
            for phrase in phrases
            if any((phrase.domain, slot) in sources.makers for _, slot in phrase.parts)
            and not phrase.domain[-1].isdecimal()  # SGD's would drown the rest
        ]
        self._makers: dict[str, Maker] = {
            name: partial(self._value, name) for name in vars(Values) if name[0] != "_"
        }
        self._makers |= {
            "remark": self._remark,
            "clause": self._clause,
            "any_label": lambda: self._label(self._field()),
            "ask_any": lambda: self._question([self._field()]),
        }
        # People are asked for their name far more often than for anything else.
        self._fields = [*fields, *["name"] * (len(fields) // 4), "account", "reference"]
        self._fields += [
            one for one in ("address", "username", "postcode", "first") if one in fields
        ]

    def draw(self) -> Iterator[Sample]:
        ways: dict[Callable[[], list[Sample]], float] = {
            partial(self._unasked, "{personal}"): 26,
            partial(self._unasked, "{harmless}"): 25 if self._english else 6,
            partial(self._unasked, "{remark}"): 14 if self._english else 24,
            self._told: 9,
            self._form: 20,
        }
        if self._personal:
            ways[self._from_corpus] = 6
        if self._english:
            ways |= {self._written_exchange: 5, self._domain_exchange: 5}
        while True:
            (way,) = self._random.choices(list(ways), list(ways.values()))
            for sample in way():
                if text_of(sample.tagged).strip():
                    yield sample._replace(tagged=self._roughened(sample.tagged))

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _expand(self, wording: str, **bound: Maker) -> Tagged:
        return expand(wording, self._grammar, self._makers | bound, self._random)

    def _value(self, maker: str) -> Tagged:
        listed = {"company": "{brand}", "product": "{rare}", "jargon": "{rare}"}
        if self._english and maker in listed and self._chance(0.6 if maker == "company" else 0.2):
            return self._expand(listed[maker])
        if not hasattr(self._values, maker):
            return self._expand(f"{{{maker}}}")
        value = getattr(self._values, maker)()
        if _TAGS.get(maker) in ("name", "address", "account") and self._chance(0.12):
            value = value.lower()
        return [(value, _TAGS.get(maker, PLAIN))]

    def _field(self) -> str:
        return self._random.choice(self._fields)

    def _label(self, field: str) -> Tagged:
        label = choose(self._random.choice(self._grammar.fields[field]), self._random).strip()
        return [(label.title() if self._chance(0.15) else label, PLAIN)]

    def _about(self, field: str, wording: str) -> Tagged:
        label = self._label(field)
        return self._expand(wording, label=lambda: label, value=partial(self._value, field))

    def _question(self, fields: list[str]) -> Tagged:
        labels = [text_of(self._label(field)) for field in fields]
        link = self._random.choice([" and ", " and ", " or ", " and your "])
        listed = ", ".join(labels)
        if self._english and len(labels) > 1:
            listed = ", ".join(labels[:-1]) + link + labels[-1]
        return self._expand("{ask}", labels=lambda: [(listed, PLAIN)])

    def _phrase(self, phrase: Phrase) -> Tagged:
        """With invented personal values. What may be an unmarked one teaches nothing."""
        sources, tagged = self._sources, Tagged()
        for text, slot in phrase.parts:
            if maker := sources.makers.get((phrase.domain, slot or "")):
                short = maker == "name" and " " not in text and self._chance(0.6)
                tagged += self._value("first" if short else maker)
                continue
            if slot and text == slot:
                text = self._random.choice(sources.material.values[phrase.domain][slot])
            if slot and (_UNCLEAR.search(slot) or re.match(r"\d+ [A-Za-z]+ [A-Za-z]", text)):
                tagged.append((text, None if text[0].isupper() or text.istitle() else PLAIN))
                continue
            placed = slot and re.search("city|location|destination|origin|place|area|date", slot)
            for word in re.split(r"(\w+)", text):
                lower = word.lower()
                unclear = lower in known_names() and lower not in sources.ordinary and not placed
                unclear |= phrase.domain == "multidogo-finance" and len(word) > 3 and word.isdigit()
                unclear &= self._english and word.isalnum()
                tagged.append((word, None if unclear else PLAIN))
        return tagged

    def _remark(self) -> Tagged:
        if self._english and self._chance(0.25):
            return self._expand(self._random.choice(["{support}", "{support}", "{topic}"]))
        if not self._phrases or (not self._english and self._chance(0.15)):
            own = "remark" in self._grammar.symbols
            return self._expand("{remark}" if own else "{word} {word} {word}")
        sources = [*self._phrases, WRITTEN, WRITTEN, WRITTEN]
        phrase = self._phrase(self._random.choice(self._phrases[self._random.choice(sources)]))
        return self._varied(phrase) if self._english else phrase

    def _varied(self, words: Tagged) -> Tagged:
        """Names and unknown words in many more places than anyone could write down."""
        varied = Tagged()
        odd = self._chance(0.25)
        for (word, tag), (after, _) in pairwise([*words, ("", None)]):
            if tag == PLAIN and word.lower() in _PRONOUNS and after != "'" and self._chance(0.04):
                varied += self._expand("{person}'s" if word.lower() in _OWNERS else "{person}")
            elif odd and tag == PLAIN and len(word) > 3 and word.isalpha() and self._chance(0.25):
                varied += self._expand("[{jargon}|{word}|{product}]")
            else:
                varied.append((word, tag))
        return varied

    def _clause(self) -> Tagged:
        *parts, (last, tag) = [part for part in self._remark() if part[0]] or [("", PLAIN)]
        return [*parts, (last.rstrip(".?! "), tag)]

    def _before(self) -> str:
        """Something that the other side said, which the turn does not answer."""
        if self._chance(0.35):
            return ""
        wording = self._random.choice(["{remark}", "{remark}", "{harmless}", "{personal}"])
        return text_of(self._expand(wording))

    def _unasked(self, wording: str) -> list[Sample]:
        tagged = self._expand(wording)
        if not self._english and wording == "{remark}" and self._chance(0.25):
            tagged = self._expand("{word} {word}[ {word}| {word} {word}|]")
        if self._chance(0.08):
            tagged = [*self._remark(), (" ", PLAIN), *tagged, (" ", PLAIN), *self._remark()]
        while self._chance(0.17):
            gaps = [at for at, part in enumerate(tagged) if part == (" ", PLAIN)]
            at = self._random.choice([0, len(tagged), *gaps])
            tagged[at:at] = self._expand(" {clutter} ")
        return [Sample(tagged, self._before(), self._before() if self._chance(0.3) else "")]

    def _from_corpus(self) -> list[Sample]:
        phrase = self._random.choice(self._personal)
        tagged = self._phrase(phrase)
        bare = not any(tag == PLAIN and text.strip() for text, tag in tagged)
        makers = [self._sources.makers.get((phrase.domain, slot or "")) for _, slot in phrase.parts]
        fields = [maker for maker in makers if maker in self._grammar.fields]
        asked = text_of(self._question(fields)) if fields and (bare or self._chance(0.5)) else ""
        return [Sample(tagged, asked)]

    def _told(self) -> list[Sample]:
        field = self._field()
        if self._english and self._chance(0.08):  # the value comes in a message of its own
            said = text_of(self._about(field, "[my|the|here is my|your new] {label}[ is|:|]"))
            return [Sample(self._value(field), self._before(), said)]
        return [Sample(self._about(field, "{tell_alone}"), self._before())]

    def _form(self) -> list[Sample]:
        """A question for some fields, answered in one turn or in several."""
        random = self._random
        fields = list(
            dict.fromkeys(self._field() for _ in range(random.choice([1, 1, 1, 2, 2, 3])))
        )
        question = self._question(fields)
        if self._chance(0.4):
            question = [*self._expand("[{remark}|{personal}] "), *question]
        if self._english and self._chance(0.3):
            question += self._expand("[ so {clause}?| {remark}| {thanks}.|, {clause}]")
        asked = text_of(question)
        samples = [Sample(question, self._before())] if self._chance(0.3) else []
        if self._chance(0.17):
            return [*samples, Sample(self._expand("[{dodge}|{dodge}|{dodge}|{personal}]"), asked)]
        if len(fields) > 1 and self._chance(0.25):
            fields = [random.choice(fields)]
        wording = random.choice(["{reply}", "{reply}", "{value}", "{tell}"])
        answers = [self._about(field, wording) for field in fields]
        if self._chance(0.05):
            answers.append(self._about(self._field(), "{tell}"))
        if self._chance(0.5):
            gap = (random.choice([", ", ", ", " ", "\n", ". ", " / ", "; "]), PLAIN)
            answers = [[part for answer in answers for part in (gap, *answer)][1:]]
        said = text_of(self._expand("[{yes}|{dodge}]")) if self._chance(0.15) else ""
        if self._chance(0.1):
            answers.append(self._expand("[{remark}|{dodge}]"))
        for answer in answers:
            samples.append(Sample(answer, asked, said))
            said = text_of(answer)
        return samples

    def _written_exchange(self) -> list[Sample]:
        wording = self._random.choice(self._grammar.symbols["dialogue"])
        question, answer = map(self._expand, wording.split(" >> "))
        if self._chance(0.1):
            answer = self._expand("{dodge}")
        asking = [Sample(question)] if self._chance(0.3) else []
        return [*asking, Sample(answer, text_of(question))]

    def _domain_exchange(self) -> list[Sample]:
        """A bare answer to one of the domains' questions, most of which are harmless."""
        questions = self._sources.material.questions
        domain = self._random.choice([name for name in questions if not name[-1].isupper()])
        slot = self._random.choice(list(questions[domain]))
        answer = self._phrase(Phrase(domain, [(slot, slot)]))
        return [Sample(answer, self._random.choice(questions[domain][slot]))]

    def _roughened(self, tagged: Tagged) -> Tagged:
        """As people type: in one case, without punctuation, and with slips."""
        style = self._random.random()
        bare, sloppy = self._chance(0.15), self._chance(0.25)
        rough = []
        for text, tag in tagged:
            if style < 0.3 or (style < 0.33 and tag == PLAIN):
                text = text.lower()
            elif style > 0.98:
                text = text.upper()
            elif style > 0.95 and tag == PLAIN:
                text = re.sub(r"(?<![\w'])[a-z]", lambda letter: letter[0].upper(), text)
            if bare and tag in (PLAIN, "address"):
                text = re.sub(r"[,.!?:](?!\w)|'", "", text)
            if sloppy and tag == PLAIN:
                text = re.sub(r"[A-Za-z]{3,}", self._slip, text)
            rough.append((text, tag))
        if 0.33 < style < 0.7:  # a phone's keyboard gives the first word a capital
            rough = [part for part in rough if part[0]] or rough
            rough[0] = (rough[0][0][:1].upper() + rough[0][0][1:], rough[0][1])
        return rough

    def _slip(self, match: re.Match[str]) -> str:
        word = match[0]
        if not self._chance(0.2):
            return word
        at = self._random.randrange(1, len(word))
        head, tail, other = word[:at], word[at:], self._random.choice("aeioustnrlhdcm")
        slips = [tail[1:], tail[0] + tail, tail[1:2] + tail[0] + tail[2:], other + tail[1:]]
        return head + self._random.choice(slips)
