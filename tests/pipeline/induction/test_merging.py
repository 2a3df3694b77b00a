from dataclasses import replace

import numpy as np
import pytest
from slotsmith.pipeline.induction.merging import merge, seed_groups

CITY, DAY = 0, 1


def rows(turns, kind, context="in", filler=None):
    filler = kind if filler is None else filler
    return [(turn, f"value {kind} {turn % 5}", context, kind, filler) for turn in turns]


def merged(build, *groups):
    """The final group of each given one."""
    numbers = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    found = merge(build([row for group in groups for row in group]), numbers)
    pairs = sorted(set(zip(numbers.tolist(), found.tolist(), strict=True)))
    assert len(pairs) == len(groups), "a group was split"
    return [final for _, final in pairs]


def test_groups_of_one_type_merge_and_others_stay_apart(mention_table):
    cities = [rows(range(first, first + 40), CITY, f"c{first}") for first in (0, 40, 80)]
    days = rows(range(200, 240), DAY, "c0")
    assert merged(mention_table, cities[0], days, *cities[1:]) == [0, 1, 0, 0]


def test_groups_that_share_turns_stay_apart(mention_table):
    origins = rows(range(50), CITY, "from")
    assert merged(mention_table, origins, rows(range(50), CITY, "to")) == [0, 1]
    assert merged(mention_table, origins, rows(range(50, 100), CITY, "to")) == [0, 0]


def test_shared_turns_still_count_after_a_merge(mention_table):
    origins = rows(range(50), CITY, "from"), rows(range(50, 100), CITY, "from")
    assert merged(mention_table, *origins, rows(range(50, 100), CITY, "to")) == [0, 0, 1]


@pytest.mark.parametrize(("size", "expected"), [(3, [0, 0]), (200, [0, 1])])
def test_a_small_group_merges_on_less_evidence(mention_table, size, expected):
    others = [(500 + n, f"other {n}", "near", CITY, 2) for n in range(size)]
    assert merged(mention_table, rows(range(200), CITY), others) == expected


def test_seeds_keep_kinds_types_and_frequent_contexts_apart(mention_table):
    parts = [
        (12, CITY, "from"),
        (12, CITY, "to"),
        (2, CITY, "via"),
        (2, CITY, "by"),
        (4, DAY, "by"),
    ]
    table = mention_table([row for n, *rest in parts * 2 for row in rows(range(n), *rest)])
    table = replace(table, kinds=np.array([""] * 32 + ["Date"] * 32, object))
    assert np.bincount(seed_groups(table, 0)).tolist() == [12, 12, 4, 4, 32]
