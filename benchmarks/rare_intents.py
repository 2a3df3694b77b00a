"""Whether `induce` finds intents that each have 100 turns among some 190,000.

Ten of banking77's intents are mixed into the user turns of the corpora on other subjects. An intent
is found where some cluster of the trees matches its turns with an F1 of 0.5 or more.
"""

import random
from collections import Counter, defaultdict
from unittest.mock import patch

import numpy as np
from corpora import arguments, table, user_turns
from slotsmith.corpus.records import Item, Utterance
from slotsmith.corpus.schema import lineage
from slotsmith.pipeline.induction import InductionSettings, coverage, induce

COMMON = [
    "sgd",
    "smd",
    "snips",
    "atis",
    "hwu64",
    "mtod-en",
    "dstc2",
    "camrest676",
    "woz-hotel",
    "woz-attraction",
    "multidogo-airline",
    "multidogo-fastfood",
]
INTENTS, TURNS_EACH = 10, 100


def mixture(options):
    """Each distinct text with its rare intent, if it has one."""
    intents = {
        turn.text: None
        for corpus in options.corpora
        for turn, _ in user_turns(options.data, corpus, "train", "dev", "test", labels=False)
    }
    texts = defaultdict(list)
    for turn, _ in user_turns(options.data, "banking77", "train"):
        texts[turn.intent].append(turn.text)
    large = sorted(intent for intent in texts if len(texts[intent]) >= TURNS_EACH)
    for intent in random.Random(options.seed).sample(large, INTENTS):
        intents |= dict.fromkeys(texts[intent][:TURNS_EACH], intent)
    return intents


def best_matches(intents):
    items = [Item(number, Utterance(text)) for number, text in enumerate(intents)]
    found = induce(items, InductionSettings())
    clusters = {cluster.key: cluster for cluster in found.clusters}
    leaves = (one.intent for one in found.tagger.label([item.utterance for item in items]))
    sizes, shared = Counter(), defaultdict(Counter)
    for (leaf, intent), count in Counter(zip(leaves, intents.values(), strict=True)).items():
        for node in lineage(leaf, clusters):
            sizes[node] += count
            shared[intent][node] += count
    return {
        intent: max(2 * count / (sizes[node] + TURNS_EACH) for node, count in nodes.items())
        for intent, nodes in shared.items()
        if intent
    }


def main():
    parser = arguments(__doc__, COMMON)
    parser.add_argument("--seed", type=int, default=0, help="chooses the rare intents")
    intents = mixture(parser.parse_args())
    shipped = best_matches(intents)
    with patch.object(coverage, "UNUSUAL_SHARE", 0):
        at_random = best_matches(intents)
    rows = [[intent, shipped[intent], at_random[intent]] for intent in shipped]
    scores = np.array([row[1:] for row in rows])
    rows += [["mean", *scores.mean(0)], ["found", *(scores >= 0.5).sum(0)]]
    print(f"{len(intents):,} turns", table(rows, ["intent", "F1", "random sample"]), sep="\n")


if __name__ == "__main__":
    main()
