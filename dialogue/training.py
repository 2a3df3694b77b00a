"""Training the tracker and the VRNN on one corpus, and grouping its system turns."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..corpus.progress import Progress, silent
from ..corpus.schema import Cluster, Key
from .actions import Acts, ActTree, Coded, clusters_of, group_codes
from .glossary import learn_glossary
from .model import DialogueModel
from .names import learn_names
from .preprocessing import exchanges_of
from .records import Checks, Dialogue, in_batches, no_system_turns, split_dialogues
from .state.learning import fit_tracker
from .state.tracker import Tracker
from .templates import Delexicaliser
from .vrnn.exchanges import Exchange, learn_vocabulary
from .vrnn.model import Vrnn
from .vrnn.training import VrnnSettings, train_network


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
        for texts in map(split_dialogues, in_batches(dialogues)):
            for dialogue, beliefs in zip(texts, self.tracker.track(texts), strict=True):
                yield exchanges_of(dialogue, beliefs, self.delexicaliser)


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
    imported_acts: dict[Key, Acts]
    """For the finest groups, the acts that the decision tree predicts from imported ones."""


def train_dialogue_model(
    material: Material, settings: VrnnSettings, run: str = "", progress: Progress = silent
) -> Trained:
    """`run` makes the keys of the groups unique in a project."""
    replies = [turn for own in material.dialogues for turn in own if turn.speaker == "system"]
    if not replies:
        raise no_system_turns("The dialogue model")
    tracker, delexicaliser = preprocessor = fit_preprocessor(material, progress)
    progress("Tracking the state", 0, None)
    exchanges, glossary = list(preprocessor.exchanges(material.dialogues)), tracker.glossary
    vocabulary = learn_vocabulary(exchanges, glossary.common)
    weights = train_network(exchanges, vocabulary, settings, progress)

    templates = [step.system for own in exchanges for step in own if step.system is not None]
    codes = Vrnn(vocabulary, settings.codes, weights).codes(templates)
    coded = list(map(Coded, (turn.turn for turn in replies), templates, codes))
    groups = group_codes(codes, run)
    spread = Counter(s.slot for own in material.dialogues for t in own for s in t.spans or ())
    spread.update([*tracker.requestable, *(s for slots in glossary.values.values() for s in slots)])
    slots = [slot for slot, _ in spread.most_common()]
    model = DialogueModel(
        slots, tracker, delexicaliser, groups, vocabulary, settings.codes, weights
    )

    imported = {}
    leaves = [groups.leaf(code) for code in codes]
    if known := [
        (leaf, t.acts) for leaf, t in zip(leaves, replies, strict=True) if t.acts is not None
    ]:
        tree = ActTree([leaf for leaf, _ in known], [acts for _, acts in known])
        seen = sorted({leaf for leaf, _ in known})
        imported = dict(zip(map(groups.key, seen), tree.likely(tree.odds(seen)), strict=True))
    clusters = clusters_of(groups, coded, material.names, glossary.common)
    return Trained(model, clusters, coded, {key: acts for key, acts in imported.items() if acts})
