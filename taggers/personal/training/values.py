"""Invented people, places, numbers and goods, in the ways that people type them."""

import re
import string
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from importlib import import_module
from random import Random
from typing import Any

from .lists import common_words, dictionary_words, faker, in_ascii, is_latin, locales_of, name_lists

_DIGIT_WORDS = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
_PARTICLES = ("van ", "van der ", "de ", "de la ", "von ", "bin ", "al-", "O'", "Mc", "da ", "el ")
_DATES = (
    "%d/%m/%Y", "%m/%d/%Y", "%-m/%-d/%y", "%Y-%m-%d", "%d.%m.%Y", "%d-%m-%y", "%-d %B %Y",
    "%B %-d, %Y", "%b %-d %Y", "%-dth of %B %Y", "%B %-dth", "%-d %b %y", "%B %-dth %Y", "%d %m %Y",
)  # fmt: skip
_ENGLISH = ("en_US",) * 6 + ("en_GB", "en_GB", "en_CA", "en_AU", "en_IN", "en_IE", "en_NZ")


class Values:
    """Each public method invents one value. English text has people and places of all locales."""

    def __init__(self, random: Random, locale: str, goods: Sequence[str]) -> None:
        self._random, self._pick, self._goods = random, random.choice, goods
        self._locale = None if locale == "en" else locale
        self._words = common_words()
        english = import_module("faker.providers.person.en").Provider.first_names
        plain = set(dictionary_words())
        self._word_names = sorted({name for name in english if name.lower() in plain})

    def _chance(self, share: float) -> bool:
        return self._random.random() < share

    def _one_of(self, *makers: Callable[[], Any]) -> str:
        return str(self._pick(makers)())

    def _fake(self, provider: str, method: str, abroad: float = 0.5) -> str:
        """From the text's own locale, else in Latin letters from any."""
        if self._locale and self._locale in locales_of(provider) and self._chance(0.9):
            with suppress(AttributeError):
                return str(getattr(faker(self._locale), method)()).strip()
        while True:
            locale = self._pick(locales_of(provider) if self._chance(abroad) else _ENGLISH)
            with suppress(AttributeError):  # not every locale has every method
                made = str(getattr(faker(locale), method)()).strip()
                if made and max(made) < "\u0530":
                    return made if is_latin(made) or self._chance(0.2) else in_ascii(made)

    def _shaped(self, *shapes: str) -> str:
        """`#` is a digit, `?` a capital and `*` either."""
        sets = {"#": string.digits, "?": string.ascii_uppercase}
        sets["*"] = sets["#"] + sets["?"]
        return "".join(self._pick(sets.get(mark, mark)) for mark in self._pick(shapes))

    def _run(self, mark: str, fewest: int, most: int) -> str:
        return self._shaped(mark * self._random.randint(fewest, most))

    def _name_part(self, part: str) -> str:
        if self._locale and self._chance(0.8):
            return self._fake("person", f"{part}_name")
        name = self._pick(self._pick(name_lists(part)))
        if part == "first" and self._chance(0.05):
            return self._pick(self._word_names)
        if self._chance(0.12):  # only its place in the text can give such a name away
            return self._syllables().title()
        if self._chance(0.12):
            other = self._pick(self._pick(name_lists(part)))
            name = name[: len(name) // 2 + 1] + other[len(other) // 2 :].lower()
        return in_ascii(name) if self._chance(0.4) else name

    def _syllables(self) -> str:
        onsets = "b bh ch d dh f g h j k kh l m n p r s sh t th v w y z kr pr ng nd mb ts sp x"
        vowels, endings = [*"aaaeeiiou", "ai", "ou", "ao", "ia"], [*"nrlmsk", *[""] * 14]
        parts = (onsets.split(), vowels, endings) * self._pick([1, 2, 2, 2, 3, 3, 4])
        return "".join(map(self._pick, parts))[self._chance(0.15) :].ljust(3, "n")

    def first(self) -> str:
        return self._name_part("last" if self._chance(0.08) else "first")

    def last(self) -> str:
        particle = self._pick(_PARTICLES) if not self._locale and self._chance(0.04) else ""
        return particle + self._name_part("first" if self._chance(0.08) else "last")

    def name(self) -> str:
        if self._locale in ("zh_CN", "ja_JP"):
            return self._fake("person", "name").replace(" ", self._pick(["", " "]))
        forms = ["{f} {l}"] * 14 + ["{f} {i}. {l}", "{f} {i} {l}", "{f} {g} {l}", "{f} {l}-{m}"]
        form = self._pick([*forms, "{l}, {f}", "{l} {f}", "{i}. {l}", "{f} {i}", "{f}-{g} {l}"])
        makers = {"f": self.first, "g": self.first, "l": self.last, "m": self.last}
        return re.sub(r"\{(.)\}", lambda x: makers.get(x[1], lambda: self._shaped("?"))(), form)

    def spelled(self) -> str:
        return self._pick(" -").join(in_ascii(self.last()).upper().replace(" ", ""))

    def house(self) -> str:
        return self._shaped("#", "##", "##", "###", "####", "#?", "##?", "#/##").lstrip("0") or "7"

    def street(self) -> str:
        if self._locale or self._chance(0.6):
            return self._fake("address", "street_address").replace("\n", " ")
        name = self._one_of(self.last, self.word, self.word, self.city, self._ordinal).title()
        kinds = "St St. Street Ave Avenue Rd Road Dr Drive Ln Lane Blvd Way Ct Close Pl Nagar Hwy"
        side = self._pick(["", "", "", "", "N ", "West ", "E. ", "South ", "Old "])
        return f"{self.house()} {side}{name} {self._pick(kinds.split())}"

    def _ordinal(self) -> str:
        return self._pick(["1st", "2nd", "3rd", "First", f"{self._random.randint(4, 99)}th"])

    def postcode(self) -> str:
        return self._fake("address", "postcode", 0.7)

    def address(self) -> str:
        if self._locale or self._chance(0.4):
            lines = self._fake("address", "address").split("\n")
        else:
            unit = self._pick(["Apt", "Apt.", "Flat", "Suite", "Unit", "#", "Floor", "PO Box"])
            region = self._one_of(
                faker("en_US").state_abbr,
                faker("en_US").state_abbr,
                lambda: self._fake("address", "administrative_unit"),
            )
            town = self._one_of(self.city, lambda: self._fake("address", "city"))
            shares = {self.street(): 1, f"{unit} {self.house()}": 0.25, town: 0.9, region: 0.6}
            lines = [line for line, share in shares.items() if self._chance(share)]
            if self._chance(0.1):
                lines.insert(0, self._pick([f"{unit} {self.house()}", self.house()]))
            if self._chance(0.8):
                lines[-1] += self._pick([" ", " ", ", "]) + self.postcode()
        if not self._locale and self._chance(0.2):
            country = faker("en_US").country().partition(" (")[0]
            lines.append(f"{country} {self.postcode()}" if self._chance(0.3) else country)
        usual = self._pick([", ", ", ", " ", " ", "\n", "\n"])
        gaps = [usual if self._chance(0.8) else self._pick([", ", " ", "\n"]) for _ in lines[1:]]
        return "".join(line + gap for line, gap in zip(lines, [*gaps, ""], strict=True))

    def username(self) -> str:
        first, last = (
            re.sub(r"\W", "", in_ascii(one)) or "x" for one in (self.first(), self.last())
        )
        word, other, gap = self.word(), self.word(), self._pick(["", "", "", "_", ".", "-"])
        stems = [first + gap + last, first[0] + last, first + last[0], word + gap + other.title()]
        stem = self._pick([*stems, first + gap + word, first[0] + last, first + "_"])
        if self._chance(0.1):
            return (first[0] + last[0] + self._run("#", 3, 7)).lower()
        stem += self._run("#", 1, 4) if self._chance(0.7) else ""
        return stem.strip("_").lower() if self._chance(0.75) else stem

    def email(self) -> str:
        host = self._one_of(faker("en_US").free_email_domain, faker("en_US").domain_name)
        if self._chance(0.75):
            return f"{self.username()}@{host}"
        at, dot = self._pick([(" at ", " dot "), (" at ", "."), (" @ ", "."), ("(at)", ".")])
        return self.username() + at + host.replace(".", dot)

    def _spoken(self, number: str, share: float) -> str:
        if self._locale or not self._chance(share):
            return number
        return " ".join(_DIGIT_WORDS[int(digit)] for digit in number if digit.isdecimal())

    def phone(self) -> str:
        plain = self._shaped("##########", "0##########", "###-###-####", "(###) ###-####")
        return self._spoken(self._pick([plain, self._fake("phone_number", "phone_number")]), 0.08)

    def card(self) -> str:
        number = faker("en_US").credit_card_number()
        groups = re.findall(".{1,4}", number)
        return self._spoken(self._pick(["", "", " ", " ", "-", ", "]).join(groups), 0.03)

    def last_four(self) -> str:
        return self._shaped("####")

    def expiry(self) -> str:
        return f"{self._random.randint(1, 12):02}/{self._shaped('2#', '202#')}"

    def _code(self) -> str:
        shaped = self._shaped("??-######", "?########", "###-###-###", "???#####", "####-????")
        return self._pick([shaped, self._run("#", 5, 12), self._run("#", 5, 12)])

    def account(self) -> str:
        mixed = self._run("*", 6, 12)
        return self._pick([self._code(), mixed if self._chance(0.85) else self._run("?", 7, 11)])

    def reference(self) -> str:
        long = self._shaped("###-#######-#######", "1Z****************", "ORD-######", "******")
        return self._pick([self._code(), self._code(), self._run("#", 4, 11), long])

    def bank(self) -> str:
        iban = faker(self._pick(["en_GB", "de_DE", "fr_FR", "es_ES", "nl_NL", "pl_PL"])).iban()
        spaced = " ".join(re.findall(".{1,4}", iban))
        return self._pick([iban, spaced, self._shaped("##-##-##", "########", "#########")])

    def identity(self) -> str:
        shaped = self._shaped("?#######", "??######?", "###-##-####", "?###-####-####", "#########")
        return self._pick([shaped, self._fake("ssn", "ssn"), self._code()])

    def plate(self) -> str:
        return self._shaped("??## ???", "???-####", "#???###", "?? ## ?? ####", "??? ###")

    def _day(self, earliest: int, latest: int) -> str:
        between = self._random.randint
        day = date(between(earliest, latest), between(1, 12), between(1, 28))
        if self._locale in ("zh_CN", "ja_JP") and self._chance(0.6):
            return f"{day.year}年{day.month}月{day.day}日"
        if self._locale and self._chance(0.4):
            month = faker(self._locale).month_name()
            link = " de " if self._locale[:2] in ("es", "pt") else " "
            return link.join([str(day.day), month, str(day.year)])
        written = day.strftime(self._pick(_DATES[:6] if self._locale else _DATES))
        endings = {"1th": "1st", "2th": "2nd", "3th": "3rd"}
        return re.sub(r"(?<!1)[123]th", lambda ending: endings[ending[0]], written)

    def birth_date(self) -> str:
        return self._day(1935, 2020)

    def birth_year(self) -> str:
        return str(self._random.randint(1935, 2015))

    def pin(self) -> str:
        return self._spoken(self._shaped("###", "####", "####", "######", "# # # #", "#####"), 0.06)

    def password(self) -> str:
        word = self._one_of(self.word, self.word, self.first, self.jargon).replace(" ", "")
        word = self._pick([word, word.title(), word.title() + self.word().title()])
        mark = self._pick(["", "", "!", "#", "$", "@", "_", "*", "-"])
        letters = "".join(self._random.sample(string.ascii_letters + string.digits + "!#$%&", 14))
        return self._pick(
            [
                word + self._run("#", 1, 4) + mark,
                word + mark + self._run("#", 1, 4),
                word.translate(str.maketrans("aeios", "@310$")) + mark,
                letters[: self._random.randint(7, 14)],
                self._run("*", 6, 12).lower(),
                "-".join(self.word() for _ in range(3)) if self._chance(0.4) else word,
            ]
        )

    def answer(self) -> str:
        pair = f"{self._one_of(self.word, self.last)} {self.word()}".title()
        return self._one_of(self.last, self.last, self.first, self.city, self.word, lambda: pair)

    def word(self) -> str:
        if self._locale in locales_of("lorem"):
            return str(faker(self._locale).word())
        return self._pick(self._words)

    def jargon(self) -> str:
        """A word that no dictionary has, as the names of goods and substances are."""
        stem = self._pick(self._words)
        endings = "ex ix ol ine ium ify ly io ster max pro tek ase ide zyme matic plus wear ware o"
        coined = stem[: self._random.randint(4, 6)] + self._pick(endings.split())
        other = self._pick(self._words)
        science = "amine azole icin ate oxide yl ogen itis osis ene acid vit zol ectin erol mycin"
        return self._one_of(
            lambda: coined,
            lambda: stem + other,
            lambda: stem[: len(stem) // 2 + 1] + other[len(other) // 2 :],
            lambda: stem[:4] + self._pick(["o", "i", "a", ""]) + self._pick(science.split()),
            self._syllables,
            lambda: in_ascii(self._fake("lorem", "word", 1)).replace("'", "").lower() or stem,
        )

    def clutter(self) -> str:
        """What messages are strewn with: abbreviations, codes, tags and emoji."""
        return self._one_of(
            lambda: self._shaped("??", "???", "???", "????", "???-???", "?/?", "?#", "?###", "#/#"),
            lambda: self._shaped("??", "???", "???", "?/?", "#?", "##??", "#.#??").lower(),
            lambda: "#" + self.hashtag(),
            lambda: "@" + self._one_of(self.word, self.hashtag),
            lambda: self._pick(
                ["😊", "🙏", "😡", "👍", "❤️", "&amp;", ":)", "...", "!!!", "*", "+", "…"]
            ),
            lambda: f"{self.word()}{self._pick('-/_')}{self.word()}",
            self.flight,
            self.time,
            self.number,
            self.count,
            self.jargon,
            self.url,
        )

    def initials(self) -> str:
        return self._shaped("??", "??", "???")

    def product(self) -> str:
        listed = self._pick(self._goods)
        made = " ".join(self._one_of(self.word, self.word, self.jargon) for _ in range(2))
        model = f"{self.jargon().title()} {self._shaped('?#', '###', '?###', '#', 'Pro', '##?')}"
        coined = [made, self.jargon(), self.jargon(), model, f"{self.jargon()} {listed}"]
        product = self._pick([listed] * 4 + coined)
        return self._pick([product, product, product, product.title(), product.capitalize()])

    def company(self) -> str:
        kind = self._pick(["Ltd", "Inc.", "Bank", "Group", "Air", "Energy", "Direct", "& Co", ""])
        return f"{self._one_of(self.word, self.jargon).title()} {kind}".strip()

    def city(self) -> str:
        if self._locale:
            return self._fake("address", "city")
        fake = faker("en_US")
        return self._one_of(
            lambda: fake.location_on_land()[2],
            lambda: fake.timezone().rpartition("/")[2].replace("_", " "),
            lambda: fake.country().partition(" (")[0],
            fake.state,
        )

    def airport(self) -> str:
        return self._shaped("???")

    def flight(self) -> str:
        return self._shaped("??###", "?? ####", "####", "###", "##?", "?##", "??####", "#?")

    def promo(self) -> str:
        return self._pick(
            [self.word().upper() + self._shaped("#0", "#5", ""), self._run("*", 5, 8)]
        )

    def error(self) -> str:
        return self._shaped("E##", "###", "0x########", "#.#.#", "v##.#", "ERR_###", "?-####")

    def date(self) -> str:
        if self._chance(0.1):
            clock = f"{self._random.randrange(24):02}:{self._shaped('##:##', '##')}"
            return f"{self._day(1970, 2032)} {clock}"
        if self._locale or self._chance(0.7):
            return self._day(2012, 2032)
        return self._one_of(faker("en_US").day_of_week, self.month, lambda: "yesterday")

    def month(self) -> str:
        return str(faker("en_US").month_name())

    def year(self) -> str:
        return str(self._random.randint(1950, 2030))

    def time(self) -> str:
        hour, minute = self._random.randint(1, 12), self._random.randrange(0, 60, 5)
        clock = self._pick([f"{hour}:{minute:02}", f"{hour}{minute:02}", f"{hour}.{minute:02}"])
        return self._pick([clock, str(hour)]) + self._pick(["am", "pm", " PM", " am", "p", " hrs"])

    def count(self) -> str:
        return str(self._random.randint(1, self._pick([9, 9, 60])))

    def number(self) -> str:
        return str(self._random.randint(10, self._pick([999, 9999])))

    def amount(self) -> str:
        figure = self._pick([self.number(), self.count(), self._shaped("##.##", "#,###", "##000")])
        return self._pick(["${}", "£{}", "€{}", "{} dollars", "Rs {}", "{} USD", "{}"]).format(
            figure
        )

    def job(self) -> str:
        return str(faker("en_US").job()).partition(",")[0].lower()

    def url(self) -> str:
        host = self._pick(["www.", "https://", "", "help."]) + self.word() + ".com"
        return host + self._pick(["", f"/{self.word()}", "/" + self._run("*", 6, 10).title()])

    def heading(self) -> str:
        return f"{self.word()} {self.word()}".title()

    def hashtag(self) -> str:
        return self._pick([self.heading().replace(" ", ""), self.word() + self.word(), self.word()])

    def mask(self) -> str:
        return f"<{self._pick(['NAME', 'NAME', 'NAME_2', 'PHONE', 'ADDRESS', 'EMAIL', 'SECRET'])}>"
