"""Span repair on made-up predictions. In a text, [brackets] hold what is marked as a value."""

import re
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from slotsmith.corpus.records import Item, Utterance
from slotsmith.corpus.text.words import split_words
from slotsmith.pipeline.induction.span_repair import repaired_values
from slotsmith.taggers.heads import BEGIN, INSIDE, OUTSIDE


def repaired(texts, one_type=False, by_word=False):
    """Each marked value has a slot type of its own, unless all have one, or each word has."""
    plain = [re.sub(r"[][]", "", text) for text in texts]
    words = split_words(plain)
    tags = np.full(len(words.strings), OUTSIDE)
    types = np.arange(len(tags))
    for index, text in enumerate(texts):
        for before, value in enumerate(re.finditer(r"\[(.*?)\]", text)):
            start = value.start() - 2 * before
            first, stop = words.covering(index, start, start + len(value[1]))
            tags[first:stop] = INSIDE
            tags[first] = BEGIN
            types[first:stop] = types[first:stop] if by_word else first
    reading = SimpleNamespace(
        items=[Item(0, Utterance(text)) for text in plain],
        words=words,
        folded=[word.casefold() for word in words.strings],
        owners=np.repeat(np.arange(len(texts)), np.diff(words.bounds)),
        boilerplate=np.zeros(len(tags), bool),
        tags=np.eye(3)[tags],
        types=np.ones((len(tags), 1)) if one_type else np.eye(len(tags))[types],
    )
    found = repaired_values(reading)
    assert [edge for span in found for edge in span] == sorted(np.ravel(found))
    for first, stop in reversed(found):
        index, start, end = reading.owners[first], words.starts[first], words.ends[stop - 1]
        assert first < stop and reading.owners[stop - 1] == index
        plain[index] = f"{plain[index][:start]}[{plain[index][start:end]}]{plain[index][end:]}"
    return plain


def test_sound_values_stay_as_they_are():
    texts = ["from [Leeds] to [New York]", "[Oslo]", "[Lima] please", "thanks"]
    assert repaired(texts) == texts


def test_a_word_that_is_usually_a_value_is_found_where_it_was_missed():
    assert repaired(["to [Leeds]"] * 4 + ["near Leeds"])[-1] == "near [Leeds]"
    assert repaired(["to [Leeds]"] + ["near Leeds"] * 3)[-1] == "near Leeds"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fly [to Leeds on] it", "fly to [Leeds] on it"),
        ("see [Leeds,] yes", "see [Leeds], yes"),
        ("play [The Wall]", "play [The Wall]"),
        ("take [vitamin A]", "take [vitamin A]"),
        ("sort [of] fine", "sort of fine"),
        ("pay [$1,250].50 now", "pay [$1,250.50] now"),
        ("at [9]:30am or [7] p.m.", "at [9:30am] or [7 p.m.]"),
        ("on [28]/11/[17]", "on [28/11/17]"),
        ("in an [hour]", "in [an hour]"),
        ("late by [Two] [hours] or [45] mins", "late by [Two hours] or [45 mins]"),
        ("a twenty-five [minute] wait", "a [twenty-five minute] wait"),
        ("the [canteen] hours, in [fourteen] days", "the [canteen] hours, in [fourteen days]"),
        ("my [5] year old for [4] nights", "my [5] year old for [4] nights"),
    ],
)
def test_edges_are_trimmed(text, expected):
    assert repaired([text]) == [expected]


def test_neighbours_of_one_type_that_never_occur_apart_are_joined():
    texts = ["in [Hong] [Kong]"] * 3
    assert repaired(texts, one_type=True) == ["in [Hong Kong]"] * 3
    assert repaired(texts) == texts
    apart = [*texts, *["mr [Hong]", "king [Kong]"] * 3]
    assert repaired(apart, one_type=True) == apart


def test_a_span_is_cut_where_its_type_changes():
    texts = ["[Leeds at 9:30 with Ann on] it"]
    assert repaired(texts, by_word=True) == ["[Leeds] at [9:30] with [Ann] on it"]
    assert repaired(texts) == ["[Leeds at 9:30 with Ann] on it"]


def test_a_carrier_word_is_cut_off():
    bare = ["the [north] side", "the [south] side"] * 2
    joined = ["the [north side]", "the [south side]"] * 2
    assert repaired(bare + joined) == bare * 2


def test_a_phrase_that_is_often_one_value_becomes_one_everywhere():
    texts = ["play [blue moon]"] * 2 + ["play [blue] [moon]"] * 3
    assert repaired(texts) == texts[:1] * 5
    assert repaired(texts + texts[2:])[-1] == texts[-1]


@pytest.mark.parametrize("seed", range(20))
def test_values_never_overlap_or_cross_turns(seed):
    rng, vocabulary = Random(seed), ["red", "the", "of", "side", "york", ",", "new"]

    def part():
        text = " ".join(rng.choices(vocabulary, k=rng.randint(1, 3)))
        return f"[{text}]" if rng.random() < 0.6 else text

    texts = [" ".join(part() for _ in range(rng.randint(1, 3))) for _ in range(40)]
    assert any("[" in text for text in repaired(texts, one_type=bool(seed % 2)))
