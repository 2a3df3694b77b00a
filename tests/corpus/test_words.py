from hypothesis import example, given, settings
from hypothesis import strategies as st
from slotsmith.corpus.text.values import ValueMatcher
from slotsmith.corpus.text.words import number_words, split_words, word_places


def test_words_are_runs_of_letters_or_single_signs():
    assert split_words(["order#A1042, İzmir's e\u0301te\u0301"]).strings == [
        *["order", "#", "A1042", ",", "İzmir", "'", "s"],
        "e\u0301te\u0301",
    ]


def test_scripts_without_spaces_split_by_character_and_keep_their_marks():
    assert split_words(["去上海", "สวัสดี"]).strings == ["去", "上", "海", "ส", "วั", "ส", "ดี"]


# "š" and "a" end in the same byte.
TEXTS = st.lists(st.text(max_size=30) | st.text("aaaAšÿ ,\u0301\u200b上", max_size=30), max_size=5)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXTS)
@example(["aa aš abcdefgh abcdefghi abcdefghj ÿÿÿÿÿÿÿÿ", "\u2003aa"])
def test_offsets_cover_each_word_whatever_else_is_in_the_batch(texts):
    words, numbered = split_words(texts), number_words(texts)
    assert [numbered.vocabulary[number] for number in numbered.numbers] == words.strings
    assert [*map(list, numbered[2:])] == [*map(list, words[1:])]
    for index, text in enumerate(texts):
        own = words.of(index)
        places = list(zip(words.starts[own], words.ends[own], strict=True))
        assert [text[start:end] for start, end in places] == words.strings[own]
        assert places == word_places(text)
        assert words.strings[own] == split_words([text]).strings
        for number, place in enumerate(places, own.start):
            assert words.covering(index, *place) == (number, number + 1)


def test_values_match_whole_words_in_any_case_and_the_longest_wins():
    matcher = ValueMatcher(["new york", "york", "上海"])
    assert matcher.find("NEW  York, Yorkshire or york 去上海") == [
        (0, 9, "new york"),
        (24, 28, "york"),
        (30, 32, "上海"),
    ]


PHRASES = st.lists(
    st.sampled_from(["new", "York", "a", "-", "上", "Straße", " ", " "]), max_size=6
).map("".join)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(PHRASES, max_size=8), st.lists(PHRASES, max_size=6))
def test_a_batch_has_the_matches_of_its_texts(values, texts):
    matcher = ValueMatcher(values)
    alone = [(index, *match) for index, text in enumerate(texts) for match in matcher.find(text)]
    assert matcher.find_all(texts) == alone
