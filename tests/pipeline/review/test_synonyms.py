from collections import Counter

from slotsmith.pipeline.review.synonyms import canonical_forms


def test_inflections_spacings_slips_and_number_words_get_a_canonical_form():
    counts = {"moderately": 9, "moderate": 5, "guest house": 8, "guesthouse": 3, "expensive": 20}
    counts |= {"expensve": 1, "2": 5, "two": 2}
    assert canonical_forms(Counter(counts)) == {
        "moderately": "moderate",
        "guesthouse": "guest house",
        "expensve": "expensive",
        "two": "2",
    }


def test_different_values_stay_apart():
    counts = {"expensive": 20, "inexpensive": 2, "a1042": 9, "a1043": 1, "north": 9, "south": 1}
    assert canonical_forms(Counter(counts)) == {}
