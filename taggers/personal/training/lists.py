"""The names and words that values are made of: Faker's lists and the encoder's vocabulary."""

import re
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from ...pretrained import piece_embeddings, tokenizer

_NO_NAMES = re.compile("prefix|suffix|format|language|title")
_DEPRECATED = {"fr_QC"}


@cache
def faker(locale: str) -> Any:
    from faker import Faker

    fake = Faker(locale, use_weighting=False)
    fake.seed_instance(locale)
    return fake


@cache
def locales_of(provider: str) -> list[str]:
    package = import_module(f"faker.providers.{provider}")
    names = {module.name for module in iter_modules(package.__path__)}
    return sorted(name for name in names - _DEPRECATED if "_" in name)


def is_latin(text: str) -> bool:
    return max(text, default="") < "\u0250" or all(
        letter < "\u0250" or "\u1e00" <= letter <= "\u1eff" for letter in text
    )


def in_ascii(text: str) -> str:
    from faker.decode import unidecode

    return unidecode(text)


@cache
def name_lists(part: str) -> list[list[str]]:
    """Faker's first or last names, a list for each locale, in Latin letters."""
    lists = []
    for locale in locales_of("person"):
        provider = import_module(f"faker.providers.person.{locale}").Provider
        names = {
            name if is_latin(name) else in_ascii(name).replace("'", "").title()
            for field, listed in vars(provider).items()
            if part in field and isinstance(listed, tuple | list | dict)
            if not _NO_NAMES.search(field)
            for name in listed
            # Only Greek and Cyrillic keep their vowels when they are transliterated.
            if isinstance(name, str) and (is_latin(name) or max(name) < "\u0530")
        }
        if len(names := {name.strip() for name in names if len(name) > 1}) >= 20:
            lists += [sorted(names)] * (8 if locale in ("en_US", "en_GB", "en_IN") else 1)
    return lists


@cache
def known_names() -> frozenset[str]:
    lists = name_lists("first") + name_lists("last")
    words = {word for names in lists for name in names for word in name.lower().split()}
    return frozenset(words | {in_ascii(word) for word in words})


@cache
def dictionary_words() -> list[str]:
    """The encoder's words that it also has inflected, which few names are."""
    pieces = {piece for piece in tokenizer().get_vocab() if piece.isascii() and piece.isalpha()}
    words = set()
    for word in pieces:
        stems = (word, word.removesuffix("e"))
        forms = {stem + end for stem in stems for end in ("ed", "ing", "ly", "ness", "ation")}
        if len(word) > 3 and (forms := forms & pieces):
            words |= {word, *forms, *({word + "s"} & pieces)}
    return sorted(words)


@cache
def common_words() -> list[str]:
    """Also its rarer words, without those whose vectors lie among the names."""
    from sklearn.linear_model import LogisticRegression

    pieces = {
        word: piece
        for word, piece in sorted(tokenizer().get_vocab().items())
        if word.isascii() and word.isalpha() and len(word) > 2
    }
    plain = set(dictionary_words()) - known_names()
    taught = [word for word in pieces if (word in plain) != (word in known_names())]
    vectors = piece_embeddings()
    model = LogisticRegression(C=3, max_iter=300).fit(
        vectors[[pieces[word] for word in taught]], [word in plain for word in taught]
    )
    chances = model.predict_proba(vectors[list(pieces.values())])[:, 1]
    likely = {word for word, chance in zip(pieces, chances, strict=True) if chance > 0.6}
    return sorted(likely - known_names())
