"""State tracking, latent acts and replies, each beside its baselines.

    dialogue.py --data DIR [--split dev] [--seed N] [PART ...] [--only NAME]

state    a project with all labels imported, beside a rule that keeps each slot's last mention
review   a project without labels, after simulated decisions
acts     a tree on posterior codes against one on k-means clusters; the prior against Markov chains
replies  sacreBLEU and perplexity on delexicalised replies, with and without latents and seeding
chat     the replies of a project after simulated decisions, which are also printed for reading

The user turns that are scored always get their spans from a tagger, never from the gold.
"""

import argparse
import json
import math
import random
import re
import sys
import time
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import sacrebleu
import torch
from sklearn.cluster import KMeans
from slotsmith import Project
from slotsmith.corpus.readers import ReadOptions, read_dialogues, read_turns
from slotsmith.corpus.records import Turn, with_context
from slotsmith.corpus.writers import write_turns
from slotsmith.dialogue.actions import ActTree
from slotsmith.dialogue.records import act_types, request_act, requested_in, split_dialogues
from slotsmith.dialogue.scoring import micro_f1, score_dialogues
from slotsmith.dialogue.training import Material, fit_preprocessor, train_vrnn
from slotsmith.dialogue.vrnn.exchanges import learn_vocabulary
from slotsmith.dialogue.vrnn.model import CANDIDATES, Vrnn, consensus
from slotsmith.dialogue.vrnn.training import VrnnSettings
from slotsmith.dialogue.wordings import stutters
from slotsmith.taggers.cnn import TaggerSettings, train_tagger
from slotsmith.taggers.encoder import encoder_for
from slotsmith.taggers.examples import Example

SGD_RESTAURANTS = "sgd-restaurants"
# Dev and test have a second restaurant service, which calls four slots by other names.
SGD_NAMES = {
    "location": "city",
    "category": "cuisine",
    "address": "street_address",
    "number_of_seats": "party_size",
}
CHAT_TURNS, CHAT_REPLIES = 2400, 100
TRACKER_ONLY = 0.01
"""An effort that leaves the VRNN untrained. The tracker does not depend on it."""


def load(data, corpus, split):
    if corpus != SGD_RESTAURANTS:
        return list(read_dialogues(data / corpus / f"{split}.jsonl.gz"))
    chosen = []
    for dialogue in read_dialogues(data / "sgd" / f"{split}.jsonl.gz"):
        services = {s.slot.partition("_")[0] for turn in dialogue for s in turn.spans or ()}
        if services == {"Restaurants"}:
            chosen.append([without_service(turn) for turn in dialogue])
    return chosen


def without_service(turn):
    def plain(slot):
        return SGD_NAMES.get(name := slot.partition(".")[2], name)

    return replace(
        turn,
        spans=turn.spans and tuple(span._replace(slot=plain(span.slot)) for span in turn.spans),
        state=turn.state and {plain(slot): value for slot, value in turn.state.items()},
        acts=turn.acts and tuple(request_act(plain(slot)) for slot in requested_in(turn.acts)),
    )


def tracking(options, corpus, decisions=None):
    train, gold = (options.data / corpus / f"{name}.jsonl.gz" for name in ("train", options.split))
    with TemporaryDirectory() as folder, Project(folder, create=True) as project:
        project.import_files(train, ReadOptions(labels=decisions is None))
        if decisions is not None:
            project.induce(seed=options.seed)
            project.simulate(train, decisions, seed=options.seed)
        project.train_dialogue(options.seed, effort=TRACKER_ONLY)
        labeller = project.dialogue_labeller()
    dialogues = list(read_dialogues(gold))
    started = time.process_time()
    labelled = labeller.label(dialogues)
    seconds = time.process_time() - started
    truths, turns = ([turn for own in each for turn in own] for each in (dialogues, labelled))
    scores = score_dialogues(zip(truths, turns, strict=True))
    rule = score_dialogues(zip(truths, last_values(labeller, labelled), strict=True))
    return {
        "joint_goal": scores.joint_goal_accuracy,
        "slot_accuracy": scores.slot_accuracy,
        "request_f1": scores.request_f1,
        "last_value_joint_goal": rule.joint_goal_accuracy,
        "last_value_slot_accuracy": rule.slot_accuracy,
        "turns_per_cpu_second": round(len(turns) / seconds),
    }


def last_values(labeller, labelled):
    """The rule gets the same spans and the same canonical forms as the tracker."""
    keys = {name: key for key, name in labeller.slots.items()}
    for dialogue in split_dialogues(labelled):
        state = {}
        for text in dialogue:
            spans = [s._replace(slot=keys.get(s.slot, s.slot)) for s in text.turn.spans or ()]
            keyed = text._replace(turn=replace(text.turn, spans=tuple(spans)))
            for mention in labeller.model.tracker.glossary.tagged(keyed):
                state[labeller.slots.get(mention.slot, mention.slot)] = mention.value
            yield replace(text.turn, state=dict(state))


def keeping(dialogues, user=(), system=()):
    """The dialogues with only these of their labels."""
    return [
        [
            Turn(
                *(turn.dialogue_id, turn.turn, turn.speaker, turn.text),
                **{
                    name: getattr(turn, name)
                    for name in (user if turn.speaker == "user" else system)
                },
            )
            for turn in dialogue
        ]
        for dialogue in dialogues
    ]


def with_tagged_users(train, dialogues, seed):
    examples = {u: Example(u, turn.spans) for own in train for turn, u in with_context(own) if u}
    tagger = train_tagger(list(examples.values()), TaggerSettings(seed=seed))
    found = iter(tagger.label([u for own in dialogues for _, u in with_context(own) if u]))
    return [
        [replace(t, spans=next(found).spans) if t.speaker == "user" else t for t in dialogue]
        for dialogue in dialogues
    ]


def read_both(train, held_out):
    slots = {span.slot: span.slot for own in train for turn in own for span in turn.spans or ()}
    preprocessor = fit_preprocessor(Material(train, slots))
    learnt, scored = list(preprocessor.exchanges(train)), list(preprocessor.exchanges(held_out))
    return learnt, scored, learn_vocabulary(learnt, preprocessor.tracker.glossary.common)


def fit(exchanges, vocabulary, settings):
    return Vrnn(vocabulary, settings.codes, train_vrnn(exchanges, vocabulary, settings))


def replied(dialogues):
    return [step for dialogue in dialogues for step in dialogue if step.system is not None]


def contexts_of(vrnn, dialogues):
    speaks = [step.system is not None for dialogue in dialogues for step in dialogue]
    return vrnn.contexts(dialogues)[torch.tensor(speaks)]


def vectors(texts):
    distinct = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    return encoder_for("en").meaning(list(distinct)).turns[[distinct[text] for text in texts]]


def acts(options, corpus):
    """Of all the labels, the VRNN sees only the spans of the user's turns."""
    gold = [load(options.data, corpus, split) for split in ("train", options.split)]
    train = keeping(gold[0], user=["spans"])
    *sides, vocabulary = read_both(train, with_tagged_users(train, keeping(gold[1]), options.seed))
    started = time.process_time()
    vrnn = fit(sides[0], vocabulary, VrnnSettings(options.seed))
    seconds = time.process_time() - started
    turns = [[turn for own in side for turn in own if turn.speaker == "system"] for side in gold]
    taught, wanted = ([act_types(turn.acts or ()) for turn in side] for side in turns)

    def tree_f1(learnt, scored):
        tree = ActTree(learnt, taught)
        return micro_f1(zip(wanted, tree.likely(tree.odds(scored)), strict=True))

    def clusters_f1(texts, count):
        learnt, scored = map(vectors, texts)
        points, weights = np.unique(learnt, axis=0, return_counts=True)
        means = KMeans(min(count, len(points)), random_state=options.seed)
        means.fit(points, sample_weight=weights)
        return tree_f1(*([(one,) for one in means.predict(side)] for side in (learnt, scored)))

    codes = [vrnn.codes([step.system for step in replied(side)]) for side in sides]
    figures = {"training_cpu_seconds": round(seconds)}
    for name, depth in (("", None), ("first_latent_", 1)):
        own = [[code[:depth] for code in side] for side in codes]
        templates = [["".join(step.system) for step in replied(side)] for side in sides]
        figures |= {
            f"{name}codes_in_use": (count := len(set(own[0]))),
            f"{name}tree": tree_f1(*own),
            f"{name}k_means": clusters_f1([[turn.text for turn in side] for side in turns], count),
            f"{name}k_means_delexicalised": clusters_f1(templates, count),
        }
    tree = ActTree(codes[0], taught)
    odds = vrnn.forecast(contexts_of(vrnn, sides[1])) @ tree.odds(vrnn.every_code.tolist())
    majority = Counter(taught).most_common(1)[0][0]
    return figures | {
        "next_by_prior": micro_f1(zip(wanted, tree.likely(odds), strict=True)),
        "next_by_majority": micro_f1((truth, majority) for truth in wanted),
        "next_by_markov_on_system": markov(gold, tree, "system"),
        "next_by_markov_on_user": markov(gold, tree, "user"),
    }


def markov(gold, tree, speaker):
    """From the gold acts of one side's last turn, with the same threshold as the prior."""

    def steps(dialogues):
        for dialogue in dialogues:
            last = None
            for turn in dialogue:
                if turn.speaker == "system":
                    yield last, act_types(turn.acts or ())
                last = act_types(turn.acts or ()) if turn.speaker == speaker else last

    following = defaultdict(list)
    for last, own in steps(gold[0]):
        for condition in (last, "any"):
            following[condition].append([act in own for act in tree.acts])
    means = {last: np.mean(rows, axis=0) for last, rows in following.items()}
    lasts, wanted = zip(*steps(gold[1]), strict=True)
    odds = np.array([means.get(last, means["any"]) for last in lasts])
    return micro_f1(zip(wanted, tree.likely(odds), strict=True))


def bleu(templates, references):
    """A placeholder counts as one word."""

    def text(template):
        return re.sub(
            r"\[(\w+)\]", lambda slot: f" SLOT{slot[1].replace('_', '')} ", "".join(template)
        )

    return sacrebleu.corpus_bleu(
        [*map(text, templates)], [[*map(text, references)]], force=True
    ).score


def retrieval(learnt, scored):
    """The best of several weights for the system's turn before the user's."""

    def keys(dialogues):
        pairs = [
            ("".join(step.user or ()), "".join((before and before.system) or ()))
            for dialogue in dialogues
            for before, step in zip([None, *dialogue], dialogue, strict=False)
            if step.system is not None
        ]
        return [vectors(side) for side in zip(*pairs, strict=True)]

    user, system = (
        query @ known.T for query, known in zip(keys(scored), keys(learnt), strict=True)
    )
    known, references = ([step.reply for step in replied(side)] for side in (learnt, scored))
    return max(
        bleu([known[place] for place in (user + weight * system).argmax(1)], references)
        for weight in (0, 0.3, 0.6, 1)
    )


def replies(options, corpus):
    train, gold = (load(options.data, corpus, split) for split in ("train", options.split))
    held_out = keeping(gold, system=["spans"])
    seeded = read_both(train, with_tagged_users(train, held_out, options.seed))
    unseeded = read_both(keeping(train, system=["spans"]), held_out)
    # With the same tokens, perplexities compare.
    tokens = ["", "", "", *dict.fromkeys(seeded[2].tokens[3:] + unseeded[2].tokens[3:])]
    figures = {"replies": len(replied(seeded[1])), "retrieval_bleu": retrieval(*seeded[:2])}
    for name, (learnt, scored, vocabulary), settings in (
        ("vrnn", seeded, VrnnSettings(options.seed)),
        ("no_latents", seeded, VrnnSettings(options.seed, codes=())),
        ("unseeded", unseeded, VrnnSettings(options.seed)),
    ):
        vrnn = fit(learnt, replace(vocabulary, tokens=tokens), settings)
        contexts, steps = contexts_of(vrnn, scored), replied(scored)
        references = [step.reply for step in steps]
        greedy = [draft.template for draft in vrnn.replies(contexts, 1)]
        if settings.codes:
            chosen = [draft.template for draft in vrnn.replies(contexts)]
        else:
            chosen = consensus_of_samples(vrnn, contexts, options.seed)
        nll, count = vrnn.nll(contexts, steps)
        figures |= {
            f"{name}_bleu": bleu(chosen, references),
            f"{name}_greedy_bleu": bleu(greedy, references),
            f"{name}_perplexity": math.exp(nll / count),
        }
    return figures


def consensus_of_samples(vrnn, contexts, seed):
    """Without codes to draw, the candidates are sampled word by word."""
    torch.manual_seed(seed)
    repeated = contexts.repeat_interleave(CANDIDATES, 0)
    drafts = vrnn.decode(repeated, np.zeros((len(repeated), 0), np.int64), temperature=0.6)
    groups = (drafts[first : first + CANDIDATES] for first in range(0, len(drafts), CANDIDATES))
    return [group[consensus(group, [1] * CANDIDATES)] for group in groups]


def chat(options, corpus):
    with TemporaryDirectory() as folder, Project(folder, create=True) as project:
        train, turns = (
            Path(folder, "train.jsonl"),
            read_turns(options.data / corpus / "train.jsonl.gz"),
        )
        write_turns(islice(turns, CHAT_TURNS), train)
        project.import_files(train, ReadOptions(labels=False))
        project.induce(seed=options.seed)
        project.simulate(train, 150, seed=options.seed)
        project.train_dialogue(options.seed)
        return well_formed(project.dialogue_labeller(), load(options.data, corpus, options.split))


def well_formed(labeller, dialogues):
    """A reply is ill-formed if it stutters, or has a gap for a slot that it asks for or knows.

    Bad grammar passes this check, so the printed replies need reading too.
    """
    chats = [
        [turn.text for turn in own[: place + 1]]
        for own in dialogues
        if all(turn.speaker == ("user", "system")[place % 2] for place, turn in enumerate(own))
        for place in range(0, len(own), 2)
    ]
    good = []
    for messages in random.Random(0).sample(chats, min(len(chats), CHAT_REPLIES)):
        answer = labeller.reply(messages)
        gaps = set(re.findall(r"\[(.+?)]", answer.text))
        asked = set(re.findall(r"\[([^]]+)](?=[^.!]*\?)", answer.text)) & {*labeller.slots.values()}
        good.append(not (stutters(answer.text) or asked or gaps & answer.belief.state.keys()))
        print(f"{'  ' if good[-1] else '! '}{messages[-1]} -> {answer.text}", file=sys.stderr)
    return {"replies": len(good), "well_formed": sum(good) / len(good)}


PARTS = {
    "state": (tracking, ["camrest676", "dstc2", "woz-hotel"]),
    "review": (lambda *given: tracking(*given, decisions=200), ["camrest676"]),
    "acts": (acts, ["dstc2", "woz-hotel"]),
    "replies": (replies, ["woz-hotel", SGD_RESTAURANTS]),
    "chat": (chat, ["smd"]),
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", metavar="NAME", help="one corpus")
    options = parser.parse_args()
    for part in options.parts or PARTS:
        measure, corpora = PARTS[part]
        for corpus in [options.only] if options.only else corpora:
            figures = {name: round(value, 3) for name, value in measure(options, corpus).items()}
            print(part, corpus, json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
