"""Exports of several files, which are known by the files' names and read as a whole."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import IO, NamedTuple


class _ExportLayout(NamedTuple):
    format: str
    mark: str
    """Matches, below the export's folder, a file that only such an export has."""
    own: str
    """Matches every file that belongs to it."""


SLACK_DAY = re.compile(r"[^/]+/\d{4}-\d\d-\d\d\.json")
_LAYOUTS = (
    _ExportLayout(
        "dialogflow",
        r"intents/(?:[^/]+_usersays_[\w-]+|[^/]+/trainingPhrases/[\w-]+)\.json|agent\.json",
        r"(?:agent|package)\.json|[^/]+/.*\.json",
    ),
    _ExportLayout(
        "lex", r"(?:(?:[^/]+/)?BotLocales/)?[^/]+/Intents/[^/]+/Intent\.json", r".*\.json"
    ),
    _ExportLayout("slack", r"(?:channels|users|org_users|dms)\.json", r"[^/]+\.json|[^/]+/.*"),
)
_ALSO_NEEDED = {"dialogflow": re.compile(r"intents/.*\.json"), "slack": SLACK_DAY}
WHATSAPP = re.compile(r"_chat\.txt|(?:.* )?WhatsApp[ -].*\.txt")
_TELEGRAM_FILES = re.compile(r"(?:chats/[^/]+/)?(?:files|photos|stickers|contacts|\w+_files)/.*")
_LONGEST_CHAT_BYTES = 1 << 28


def exports_among(names: Sequence[str]) -> Iterator[tuple[str, str, list[str]]]:
    """The format, the folder and the files below it, of each export in a folder or an archive."""
    for format, mark, own in _LAYOUTS:
        marks = map(re.compile(f"((?:[^/]+/)*?)(?:{mark})").fullmatch, names)
        for folder in sorted({match[1] for match in marks if match}):
            inside = [name.removeprefix(folder) for name in names if name.startswith(folder)]
            if format not in _ALSO_NEEDED or any(map(_ALSO_NEEDED[format].fullmatch, inside)):
                yield format, folder, [name for name in inside if re.fullmatch(own, name)]
    # Rasa's synonyms may stand in another file than the examples.
    if len(yaml := [name for name in names if name.lower().endswith((".yml", ".yaml"))]) > 1:
        yield "rasa", "", yaml


def attachments_among(
    names: Sequence[str], open_file: Callable[[str], IO[bytes]], is_archive: bool
) -> set[str]:
    """What people attached to a messenger's chat, which may well be a text or a table."""
    by_folder: dict[str, list[str]] = {}
    for name in names:
        by_folder.setdefault(name[: name.rfind("/") + 1], []).append(name.rpartition("/")[2])
    found: set[str] = set()
    for folder, files in by_folder.items():
        if "result.json" in files:
            inside = (name for name in names if name.startswith(folder))
            found.update(n for n in inside if _TELEGRAM_FILES.fullmatch(n.removeprefix(folder)))
        others = [name for name in files if not WHATSAPP.fullmatch(name)]
        for chat in filter(WHATSAPP.fullmatch, files if others else ()):
            with open_file(folder + chat) as stream:
                said = stream.read(_LONGEST_CHAT_BYTES)
            alone = is_archive or chat == "_chat.txt"
            found.update(folder + name for name in others if alone or name.encode() in said)
    return found
