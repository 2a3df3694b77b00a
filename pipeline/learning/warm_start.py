"""Training on from the induction's tagger, while the answers are too few to replace it.

A tagger that starts afresh makes other mistakes than the one before, even on the same labels. One
that starts from the induction's weights, and keeps its classes, changes only where it is taught to.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from ...corpus.decisions import Knowledge
from ...corpus.progress import Progress
from ...corpus.records import Labelling, Span, value_of
from ...taggers.cnn import Tagger, train_tagger
from ...taggers.examples import Example
from ..labelling.resolve import Resolver

GENTLE_EFFORT, FULL_EFFORT = 0.3, 1.5
CHANGED_SHARE, MOST_REPEATS = 0.1, 10
"""Changed turns are repeated until they are this share of all, or a short run would miss them."""


def train_on(
    induced: Tagger,
    examples: Sequence[Example],
    knowledge: Knowledge,
    keep_intents: bool,
    seed: int,
    progress: Progress,
) -> Tagger:
    """`examples` have labels as keys. With `keep_intents`, the intent clusters stay classes too."""
    resolver, changed, same = Resolver(knowledge), list[Example](), list[Example]()
    members = induced.label([example.utterance for example in examples])
    for example, member in zip(examples, members, strict=True):
        example, differs = _changed_spans(example, member, resolver)
        best = max(example.intent or {}, key=(example.intent or {}).__getitem__, default=None)
        leaf = member.intent
        if keep_intents and leaf and best == (knowledge.meaning(leaf) or knowledge.decided(leaf)):
            example = example._replace(intent=None)
        (changed if differs or example.intent else same).append(example)
    if not changed:
        return induced
    repeats = min(max(round(CHANGED_SHARE * len(examples) / len(changed)), 1), MOST_REPEATS)
    settings = replace(induced.settings, seed=seed, effort=GENTLE_EFFORT)
    if not keep_intents:
        settings = replace(settings, effort=FULL_EFFORT, groups={})
    return train_tagger(same + changed * repeats, settings, progress, induced, keep_intents)


def _changed_spans(example: Example, member: Labelling, resolver: Resolver) -> tuple[Example, bool]:
    """The example, saying nothing of the words to which their clusters give the same label, and
    whether there are others."""
    text, members, knowledge = example.utterance.text, member.spans or (), resolver.knowledge
    if example.spans is None:
        return example, False
    given = {span[:3] for span in resolver.resolve(text, member).spans or ()}
    changed = given ^ {span[:3] for span in example.spans}
    # A moved value holds only where it is found whole, and unsure members drift in training.
    spans = [
        Span(*one[:3])
        for one in members
        if (one.slot, value_of(text[one.start : one.end])) in knowledge.exceptions
        and not any(one.overlaps(start, end) for start, end, _ in changed)
    ]
    said = sorted([span[:2] for span in changed] + [span[:2] for span in spans])
    if not said:
        return example._replace(spans=None), False
    for span in example.spans:
        # Under its cluster, where only the boundaries differ, so that no second class competes.
        alike = (one for one in members if knowledge.meaning(one.slot) == span.slot)
        own = next((one for one in alike if one.overlaps(span.start, span.end)), span)
        spans += [span._replace(slot=own.slot)] if span[:3] in changed else []
    ends = accumulate((end for _, end in said), max, initial=0)
    starts = [*(start for start, _ in said), len(text)]
    between = tuple((end, start) for end, start in zip(ends, starts, strict=True) if end < start)
    spans.sort(key=lambda span: span[:2])
    return example._replace(spans=tuple(spans), unknown=(*example.unknown, *between)), bool(changed)
