from hypothesis import given, settings
from hypothesis import strategies as st
from slotsmith.corpus.values import ValueMatcher
from slotsmith.corpus.words import split_words


def test_words_are_runs_of_letters_or_single_signs():
    assert split_words(["order#A1042, İzmir's e\u0301te\u0301"]).strings == [
        *["order", "#", "A1042", ",", "İzmir", "'", "s"],
        "e\u0301te\u0301",
    ]


def test_scripts_without_spaces_split_by_character_and_keep_their_marks():
    assert split_words(["去上海", "สวัสดี"]).strings == ["去", "上", "海", "ส", "วั", "ส", "ดี"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.text(max_size=30), max_size=5))
def test_offsets_cover_each_word_whatever_else_is_in_the_batch(texts):
    words = split_words(texts)
    for index, text in enumerate(texts):
        own = words.of(index)
        places = list(zip(words.starts[own], words.ends[own], strict=True))
        assert [text[start:end] for start, end in places] == words.strings[own]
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
