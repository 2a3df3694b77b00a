"""What training does to the labels after a few decisions, made outside the review queue.

`paths`  Accepts every cluster or names the three largest of each kind, checks some random turns,
         trains, and scores the model beside the induced one by `score.py induced`.
`order`  Makes 5,000 decisions in two orders, and scores both models by `score.py named`.
`labels` Gives a new intent seven turns and a new slot one value, and measures their precision.
`again`  Names clusters, imports intents that were held back, and induces a second time.
"""

import shutil
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from random import Random

from corpora import arguments, cache_folder, pairs, scorer, table, user_turns
from review import induced
from slotsmith import Project, ReadOptions
from slotsmith.corpus.writers import write_turns

CORPORA = [
    "camrest676",
    "woz-hotel",
    "woz-attraction",
    "atis",
    "snips",
    "multidogo-fastfood",
    "smd",
]
CHECKED_TURNS = (0, 1, 5, 15)
DECISIONS, NEW_LABELS, EXAMPLES, HELD_BACK = 5000, 4, 7, 4


@contextmanager
def fresh(corpus, options):
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(induced(corpus, options), Path(scratch, "project"))
        with Project(folder) as project:
            yield project


def with_gold(project, corpus, options):
    """Each stored user turn with its gold turn."""
    gold = {(t.dialogue_id, t.turn): t for t, _ in user_turns(options.data, corpus, "train")}
    stored = project.search(limit=len(gold)).turns
    return [(turn, gold[turn.dialogue_id, turn.turn]) for turn in stored]


def labelled(project, corpus, split, options):
    turns = user_turns(options.data, corpus, split)
    return pairs(turns, project.labeller().label([utterance for _, utterance in turns]))


def induced_scores(project, corpus, options):
    both = (labelled(project, corpus, split, options) for split in ("dev", options.split))
    scores = scorer(options.data)["score_induced"](*both)
    return {name: scores[name] for name in ("slot_f1", "intent_mapped")}


def accept_all(project, turns):
    cards = [
        *project.cards("slot", "open", limit=None),
        *project.cards("intent", "open", limit=None),
    ]
    project.accept_clusters([card.key for card in cards])


def name_three(project, turns):
    """Each by the commonest gold label of its members."""
    votes = {}
    for turn, gold in turns:
        votes.setdefault(("intent", turn.labelling.intent), Counter())[gold.intent] += 1
        for span in turn.labelling.spans:
            slots = (one.slot for one in gold.spans or () if one.overlaps(span.start, span.end))
            votes.setdefault(("slot", span.slot), Counter()).update(slots)
    for card in [*project.cards("slot", limit=3), *project.cards("intent", limit=3)]:
        counts = votes[card.kind, card.name]
        project.name_clusters({card.key: max(counts, key=counts.get, default=card.name)})


def paths(corpus, options):
    with fresh(corpus, options) as project:
        before, turns = (
            induced_scores(project, corpus, options),
            with_gold(project, corpus, options),
        )
    results = {"induced": before}
    for decide in (accept_all, name_three):
        for count in options.checked:
            with fresh(corpus, options) as project:
                decide(project, turns)
                for turn, gold in Random(count).sample(turns, count):
                    project.fix_turn(turn.id, gold.spans or (), gold.intent)
                project.train()
                after = induced_scores(project, corpus, options)
            results[f"{decide.__name__} + {count}"] = {n: after[n] - before[n] for n in before}
    return results


def order(corpus, options):
    results = {}
    for name, step in (("forwards", 1), ("backwards", -1)):
        with fresh(corpus, options) as project:
            turns = with_gold(project, corpus, options)
            chosen = Random(0).sample(turns, min(DECISIONS, len(turns)))
            for turn, gold in sorted(chosen, key=lambda pair: pair[1].intent)[::step]:
                project.fix_turn(turn.id, gold.spans or (), gold.intent)
            project.train()
            scored = labelled(project, corpus, options.split, options)
        results[name] = scorer(options.data)["score_named"](scored)
    return results


def labels(corpus, options):
    """Precision is over the project's own turns. With few intents, topics stand in for them."""
    with fresh(corpus, options) as project:
        turns, rng = with_gold(project, corpus, options), Random(0)
        topics = {}
        for turn, gold in turns:
            for topic in options.topics or [gold.intent]:
                if not options.topics or topic in turn.text.lower():
                    topics.setdefault(topic, set()).add(turn.id)
        chosen = rng.sample(sorted(topics), min(NEW_LABELS, len(topics)))
        for topic in chosen:
            project.move_turns(rng.sample(sorted(topics[topic]), EXAMPLES), f"new {topic}")
        card = project.cards("slot")[0]
        value = card.values[len(card.values) // 2].value
        project.move_values(card.key, [value], "new slot")
        project.train()
        turns = [turn for turn, _ in with_gold(project, corpus, options)]
    results = {}
    for topic in chosen:
        found = {turn.id for turn in turns if turn.labelling.intent == f"new {topic}"}
        right = len(found & topics[topic])
        shares = {"precision": right / len(found), "recall": right / len(topics[topic])}
        results[topic] = {"found": len(found), **shares}
    values = [
        turn.text[span.start : span.end].lower()
        for turn in turns
        for span in turn.labelling.spans
        if span.slot == "new slot"
    ]
    precision = sum(value in one for one in values) / len(values)
    return results | {"moved value": {"found": len(values), "precision": precision}}


def again(corpus, options):
    gold = [turn for turn, _ in user_turns(options.data, corpus, "train")]
    held = Random(0).sample(sorted({turn.intent for turn in gold}), HELD_BACK)
    first = [turn for turn in gold[::2] if turn.intent not in held]
    with tempfile.TemporaryDirectory() as scratch, Project(scratch, create=True) as project:
        for number, part in enumerate((first, gold)):
            write_turns(part, Path(scratch, "part.jsonl"))
            project.import_files(Path(scratch, "part.jsonl"), ReadOptions(labels=False))
            before = with_gold(project, corpus, options)
            project.induce()
            if not number:
                accept_all(project, before)
                project.train()
        proposed = {card.name for card in project.cards("intent", "open", limit=None)}
        after = with_gold(project, corpus, options)
    members = {name: Counter() for name in proposed}
    for turn, truth in after:
        members.get(turn.labelling.intent, Counter())[truth.intent] += 1
    topics = [counts.most_common(1)[0][0] for counts in members.values() if counts]
    known = [
        old.labelling.intent == new.labelling.intent
        for (old, truth), (new, _) in zip(before, after, strict=True)
        if truth.intent not in held
    ]
    figures = {
        "held back": HELD_BACK,
        "of these proposed": len({*topics} & {*held}),
        "other proposals": sum(topic not in held for topic in topics),
        "known turns unchanged": sum(known) / len(known),
    }
    return {"second induction": figures}


def main():
    parser = arguments(__doc__, CORPORA)
    parser.add_argument("what", choices=["paths", "order", "labels", "again"])
    parser.add_argument("--work", type=Path, required=True, help="keeps the induced projects")
    parser.add_argument("--checked", type=int, nargs="+", default=CHECKED_TURNS)
    parser.add_argument("--topics", nargs="+", help="words, each of which makes a new intent")
    options = parser.parse_args()
    options.work = cache_folder(options.work)
    for corpus in options.corpora:
        results = globals()[options.what](corpus, options)
        names = list({name: None for row in results.values() for name in row})
        rows = [[run, *map(row.get, names)] for run, row in results.items()]
        print(table(rows, [corpus, *names]), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
