"""The frame parser on FrameNet 1.7, scored as open-sesame scores: each stage gets gold input."""

import argparse
import re
from pathlib import Path

import numpy as np
from slotsmith.corpus.records import Utterance
from slotsmith.taggers.encoder import Encoder
from slotsmith.taggers.parsers import frames
from slotsmith.taggers.training.framenet import read_documents, read_frames


def target_f1(encoder, encoding, sentences):
    """Over FrameNet's own tokens, each word of a longer target counting once."""
    predicted = frames.is_target(encoder, encoding.states)
    pairs = []
    for index, sentence in enumerate(sentences):
        stretches = [stretch for one in sentence.annotations for stretch in one.target]
        for token in re.finditer(r"\S+", sentence.text):
            first, stop = encoding.words.covering(index, *token.span())
            gold = any(start < token.end() and token.start() < end for start, end in stretches)
            pairs.append((gold, predicted[first:stop].any()))
    gold, found = np.array(pairs).T
    return 2 * (gold & found).sum() / (gold.sum() + found.sum())


def frame_accuracy(encoder, encoding, annotated, inventory):
    """Among the frames that the lexicon lists for the gold lexical unit, or all if it has none."""
    names = list(encoder.inventory["frames"])
    listed = {}
    for number, name in enumerate(names):
        for unit in inventory[name].units:
            listed.setdefault(unit, []).append(number)
    scores = frames.frame_scores(encoder, encoding.states[[one.first for one, _ in annotated]])
    right = 0
    for row, (_, annotation) in zip(scores, annotated, strict=True):
        allowed = listed.get(annotation.unit, range(len(names)))
        right += names[max(allowed, key=row.__getitem__)] == annotation.frame
    return right / len(annotated)


def argument_f1(encoder, encoding, annotated, inventory):
    """A role is right only with all of its stretches. Non-core roles count half."""
    right = total = 0
    found = frames.find_roles(encoder, encoding, [target for target, _ in annotated])
    for roles, (_, annotation) in zip(found, annotated, strict=True):
        core = inventory[annotation.frame].core

        def weight(name, core=core):
            return 1 if name in core or not core else 0.5

        total += sum(map(weight, annotation.roles)) + sum(weight(role.name) for role in roles)
        right += sum(weight(r.name) for r in roles if annotation.roles.get(r.name) == [r[1:]])
    return 2 * right / total


def score(encoder, sentences, inventory):
    encoding = encoder.encode([Utterance(sentence.text) for sentence in sentences])
    annotated = []
    for index, sentence in enumerate(sentences):
        for one in sentence.annotations:
            first, stop = encoding.words.covering(index, one.target[0][0], one.target[-1][1])
            annotated.append((frames.Target(index, first, stop, one.frame), one))
    return {
        "target F1": target_f1(encoder, encoding, sentences),
        "frame accuracy": frame_accuracy(encoder, encoding, annotated, inventory),
        "argument F1": argument_f1(encoder, encoding, annotated, inventory),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the framenet_v17 folder")
    parser.add_argument("--split-file", type=Path, required=True)
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    parser.add_argument("--weights", type=Path, help="in place of the shipped ones")
    options = parser.parse_args()
    sentences = read_documents(options.data, options.split_file)[options.split]
    if options.split == "dev":  # open-sesame keeps targets without roles in test alone
        kept = [s._replace(annotations=[a for a in s.annotations if a.complete]) for s in sentences]
        sentences = [sentence for sentence in kept if sentence.annotations]
    print(f"{len(sentences)} sentences, {sum(len(s.annotations) for s in sentences)} targets")
    for name, value in score(
        Encoder("en", options.weights) if options.weights else frames.frame_encoder(),
        sentences,
        read_frames(options.data),
    ).items():
        print(f"{name}: {100 * value:.1f}")


if __name__ == "__main__":
    main()
