"""The colour of each label and cluster, the same on every page and for everyone."""

import zlib
from typing import Any, get_args

from ...corpus.schema import Key, Kind
from ..project import Project

COLOURS = 10
"""The classes ss-c0 to ss-c9 of assets/theme.css."""
_MOST_DISTINCT = 7
"""The first seven are the easiest to tell apart, so they go first."""
GREY = "x"


class Palette:
    """A key has a favourite colour, and gives it up only to an older label that has it already.

    So the first ten labels of a kind all differ, and neither a rename nor a new label changes one.
    """

    def __init__(self, project: Project) -> None:
        self._labels = {label.key: label for label in project.labels()}
        self.names: dict[Kind, dict[Key, str]] = {}
        """Labels by name, then open clusters by volume."""
        self._colours: dict[tuple[Kind, str], str] = {}
        for kind in get_args(Kind):
            names = self.names[kind] = project.names(kind)
            taken: set[int] = set()
            for key in self._oldest_first(kind):
                if len(taken) == COLOURS:
                    taken.clear()
                favourite = zlib.crc32(key.encode())
                free = set(range(_MOST_DISTINCT)) - taken or set(range(COLOURS)) - taken
                colour = min(free, key=lambda other: (other - favourite) % _MOST_DISTINCT)
                taken.add(colour)
                self._colours[kind, names[key]] = str(colour)

    def colour(self, kind: Kind, name: str | None) -> str:
        return self._colours.get((kind, name or ""), GREY)

    def for_editors(self) -> dict[Kind, list[dict[str, Any]]]:
        return {
            kind: [
                {
                    "name": names[key],
                    "colour": self.colour(kind, names[key]),
                    "description": self._labels[key].description if key in self._labels else "",
                    "open": key not in self._labels,
                }
                for key in self._oldest_first(kind)
            ]
            for kind, names in self.names.items()
        }

    def _oldest_first(self, kind: Kind) -> list[Key]:
        labels = sorted(self.names[kind].keys() & self._labels.keys(), key=lambda k: (len(k), k))
        return labels + [key for key in self.names[kind] if key not in self._labels]
