"""Reading FrameNet 1.7."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

_NS = "{http://framenet.icsi.berkeley.edu}"
Stretch = tuple[int, int]


class Annotation(NamedTuple):
    frame: str
    unit: str
    target: list[Stretch]
    roles: dict[str, list[Stretch]]
    complete: bool
    """False where the annotators chose the frame and never marked its roles."""


class Sentence(NamedTuple):
    text: str
    annotations: list[Annotation]


class Frame(NamedTuple):
    roles: list[str]
    core: list[str]
    units: list[str]


def read_frames(folder: Path) -> dict[str, Frame]:
    frames = {}
    for path in sorted((folder / "frame").glob("*.xml")):
        root = ElementTree.parse(path).getroot()
        roles = root.findall(f"{_NS}FE")
        frames[root.attrib["name"]] = Frame(
            [role.attrib["name"] for role in roles],
            [role.attrib["name"] for role in roles if role.get("coreType") == "Core"],
            [unit.attrib["name"] for unit in root.findall(f"{_NS}lexUnit")],
        )
    return frames


def read_documents(folder: Path, split_file: Path) -> dict[str, list[Sentence]]:
    """The full-text sentences of train, dev and test. Lines of `split_file` read 'dev NAME.xml'."""
    lines = [line.split() for line in split_file.read_text().splitlines() if line[:1].isalpha()]
    split_of = {name: split for split, name in lines}
    splits: dict[str, list[Sentence]] = {"train": [], "dev": [], "test": []}
    for path in sorted((folder / "fulltext").glob("*.xml")):
        splits[split_of.get(path.name, "train")] += _sentences(path)
    return splits


def read_exemplars(folder: Path) -> Iterator[Sentence]:
    """The dictionary's examples, each annotated for one word only."""
    for path in sorted((folder / "lu").glob("*.xml")):
        yield from _sentences(path)


def _sentences(path: Path) -> Iterator[Sentence]:
    root = ElementTree.parse(path).getroot()
    for sentence in root.iter(f"{_NS}sentence"):
        annotations: list[Annotation] = []
        for element in sentence.findall(f"{_NS}annotationSet"):
            frame = element.get("frameName", root.get("frame"))
            target = _layer(element, "Target").get("Target")
            if not frame or not target or frame == "Test35":  # FrameNet's own test frame
                continue
            unit = element.get("luName", root.get("name", ""))
            complete = element.get("status") != "UNANN"
            annotation = Annotation(frame, unit, target, _layer(element, "FE"), complete)
            if annotation not in annotations:
                annotations.append(annotation)
        if annotations:
            yield Sentence(sentence.findtext(f"{_NS}text", ""), annotations)


def _layer(annotation: ElementTree.Element, name: str) -> dict[str, list[Stretch]]:
    stretches: dict[str, list[Stretch]] = {}
    for label in annotation.findall(f"{_NS}layer[@name='{name}'][@rank='1']/{_NS}label[@start]"):
        stretch = int(label.attrib["start"]), int(label.attrib["end"]) + 1
        stretches.setdefault(label.attrib["name"], []).append(stretch)
    return {label: sorted(set(found)) for label, found in stretches.items()}
