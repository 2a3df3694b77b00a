from random import Random

from slotsmith.corpus.records import Item, Labelling, Utterance
from slotsmith.pipeline.learning.pool import POOL_TURNS, Case, pool_items


def test_a_rare_cluster_has_members_in_a_bounded_pool():
    cases = [
        Case(
            Item(turn, Utterance(f"turn {turn}")),
            membership=Labelling(intent="rare" if turn < 6 else "common"),
        )
        for turn in range(20_000)
    ]
    turns = {item.turn for item in pool_items(cases, Random(0))}
    assert turns >= set(range(6))
    assert POOL_TURNS <= len(turns) <= POOL_TURNS + 6
