"""Training the tracker and the VRNN on one corpus, and grouping its system turns."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..corpus.progress import Progress, silent
from ..corpus.schema import Cluster, Key
from .actions import Acts, ActTree, Coded, clusters_of, group_codes
from .glossary import learn_glossary
from .model import DialogueModel
from .names import learn_names
from .preprocessing import exchanges_of, wordings_of
from .records import Belief, Checks, Dialogue, Text, in_batches, no_system_turns, split_dialogues
from .regrouping import learn_regrouping, regrouped
from .state.learning import fit_tracker
from .state.tracker import Tracker
from .templates import Delexicaliser, Template
from .vrnn.exchanges import Exchange, Vocabulary, learn_vocabulary
from .vrnn.model import Vrnn
from .vrnn.training import VrnnSettings, train_network
from .wordings import SystemWording, learn_phrasebook


@dataclass(frozen=True)
class Material:
    dialogues: Sequence[Dialogue]
    """With keys for slots and intents. A cluster's typical turns are given by `Turn.turn`."""
    names: Mapping[Key, str] = field(default_factory=dict)
    """Of the slots. A name tells which words are about its slot."""
    checks: Checks = field(default_factory=dict)
    personal: Collection[Key] = ()
    language: str = "en"


class Preprocessor(NamedTuple):
    """What turns dialogues into the network's exchanges."""

    tracker: Tracker
    delexicaliser: Delexicaliser

    def exchanges(self, dialogues: Iterable[Dialogue]) -> Iterator[list[Exchange]]:
        return (exchanges_of(*one, self.delexicaliser) for one in self.tracked(dialogues))

    def tracked(self, dialogues: Iterable[Dialogue]) -> Iterator[tuple[list[Text], list[Belief]]]:
        for texts in map(split_dialogues, in_batches(dialogues)):
            yield from zip(texts, self.tracker.track(texts), strict=True)


def fit_preprocessor(material: Material, progress: Progress = silent) -> Preprocessor:
    progress("Learning to track the state", 0, None)
    texts = split_dialogues(material.dialogues)
    glossary = learn_glossary(texts, material.names, material.personal)
    tracker = fit_tracker(texts, glossary, material.checks)
    names = learn_names(texts, glossary.common, material.language, progress)
    return Preprocessor(tracker, Delexicaliser(glossary, names))


class Trained(NamedTuple):
    model: DialogueModel
    clusters: list[Cluster]
    coded: list[Coded]
    """With the network's own codes."""
    imported_acts: dict[Key, Acts]
    """For the finest groups, the acts that the decision tree predicts from imported ones."""
    inherited: dict[Key, Key | None]
    """The label of each group that is made of turns which had one."""


def train_vrnn(
    exchanges: Sequence[Sequence[Exchange]],
    vocabulary: Vocabulary,
    settings: VrnnSettings,
    progress: Progress = silent,
) -> dict[str, NDArray[np.float32]]:
    weights = train_network(exchanges, vocabulary, settings, progress)
    return {**weights, **Vrnn(vocabulary, settings.codes, weights).readings(_replies(exchanges))}


def _replies(exchanges: Sequence[Sequence[Exchange]]) -> list[Template]:
    return [step.system for own in exchanges for step in own if step.system is not None]


def train_dialogue_model(
    material: Material,
    settings: VrnnSettings,
    run: str = "",
    progress: Progress = silent,
    named_acts: Callable[[], Mapping[int, Key | None]] = dict,
) -> Trained:
    """`run` makes the keys of the groups unique in a project.

    `named_acts` gives system turns' labels by `Turn.turn`, or None for rejected ones. It is called
    once the network is trained, since people go on naming meanwhile.
    """
    replies = [turn for own in material.dialogues for turn in own if turn.speaker == "system"]
    if not replies:
        raise no_system_turns("The dialogue model")
    tracker, delexicaliser = preprocessor = fit_preprocessor(material, progress)
    progress("Tracking the state", 0, None)
    spoken: list[SystemWording] = []
    exchanges, glossary = [], tracker.glossary
    for dialogue, beliefs in preprocessor.tracked(material.dialogues):
        exchanges.append(exchanges_of(dialogue, beliefs, delexicaliser))
        spoken += wordings_of(dialogue, beliefs, delexicaliser)
    vocabulary = learn_vocabulary(exchanges, glossary.common)
    weights = train_vrnn(exchanges, vocabulary, settings, progress)

    templates = _replies(exchanges)
    codes = Vrnn(vocabulary, settings.codes, weights).codes(templates)
    coded = list(map(Coded, (turn.turn for turn in replies), templates, codes))
    digests, given = vocabulary.digests(templates), named_acts()
    named = {place: given[turn.turn] for place, turn in enumerate(replies) if turn.turn in given}
    heads, labels = learn_regrouping(codes, digests, named, settings.codes[0])
    codes = [regrouped(heads, *pair) for pair in zip(codes, digests, strict=True)]
    groups = group_codes(codes, run)
    phrasebook = learn_phrasebook(spoken, codes, glossary)
    spread = Counter(s.slot for own in material.dialogues for t in own for s in t.spans or ())
    spread.update([*tracker.requestable, *(s for slots in glossary.values.values() for s in slots)])
    slots = [slot for slot, _ in spread.most_common()]
    model = DialogueModel(
        slots,
        tracker,
        delexicaliser,
        groups,
        vocabulary,
        settings.codes,
        weights,
        heads,
        phrasebook,
    )

    imported = {}
    leaves = [groups.leaf(code) for code in codes]
    if known := [
        (leaf, t.acts) for leaf, t in zip(leaves, replies, strict=True) if t.acts is not None
    ]:
        tree = ActTree([leaf for leaf, _ in known], [acts for _, acts in known])
        seen = sorted({leaf for leaf, _ in known})
        imported = dict(zip(map(groups.key, seen), tree.likely(tree.odds(seen)), strict=True))
    members = [turn._replace(code=code) for turn, code in zip(coded, codes, strict=True)]
    return Trained(
        model,
        clusters_of(groups, members, material.names, glossary.common),
        coded,
        {key: acts for key, acts in imported.items() if acts},
        {groups.key((head,)): label for head, label in labels.items() if (head,) in groups.sizes},
    )
