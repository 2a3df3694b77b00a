"""Adding logs: a preview of how they read, the choices that mend it, and the import."""

import tempfile
from collections.abc import Sequence
from dataclasses import asdict, replace
from io import BytesIO
from pathlib import Path, PureWindowsPath

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from ....corpus.readers import ReadOptions, preview
from ....corpus.readers.reading import Preview
from ...cli.workbench import SAMPLE
from ..markup import hint, notice, table, tag
from ..visit import Visit
from . import jobs_panel
from .parts import heading, line

_PREVIEW_TURNS = 8
_ROLES = {
    "text": "Text",
    "speaker": "Speaker",
    "dialogue": "Dialogue id",
    "turn": "Turn number",
    "time": "Time",
    "intent": "Intent",
    "user": "User's text (an exchange a row)",
    "system": "System's text (an exchange a row)",
}


def show(visit: Visit, offer_sample: bool = False) -> None:
    key = f"upload-{st.session_state.get('imports', 0)}"
    caption = "Chat logs: CSV, Excel, JSON, transcripts, or the export of a help desk or a bot"
    files = st.file_uploader(caption, accept_multiple_files=True, key=key)
    if not files:
        if offer_sample:
            sample = [(SAMPLE.name, SAMPLE.read_bytes())]
            start = visit.action(lambda: _start(visit, sample, ReadOptions(), redact=False))
            jobs_panel.button(visit, "Or try the sample dialogues", start, primary=False)
        return
    first = files[0]
    found = _preview(first, ReadOptions())
    options = _columns(found, first.file_id)
    found = _preview(first, options)
    options = _speakers(found, options, first.file_id)
    _turns(_preview(first, options), first.name)
    with line():
        labels = st.checkbox("Keep the files' own labels", value=True)
        redact = st.checkbox("Redact e-mail addresses, phone and card numbers")
        skip_bad = st.checkbox("Leave out unreadable records")
    options = replace(options, labels=labels, skip_bad=skip_bad)
    start = visit.action(
        lambda: _start(visit, [(f.name, f.getvalue()) for f in files], options, redact)
    )
    jobs_panel.button(visit, "Import", start)


def _preview(file: UploadedFile, options: ReadOptions) -> Preview:
    copy = BytesIO(file.getvalue())
    copy.name = file.name
    return preview(copy, options, _PREVIEW_TURNS)


def _columns(found: Preview, key: str) -> ReadOptions:
    if not found.header:
        return ReadOptions()
    chosen = {}
    with st.expander("Columns", expanded=True):
        cells = [*st.columns(4), *st.columns(4)]
        for cell, (role, caption) in zip(cells, _ROLES.items(), strict=True):
            guess = found.columns.get(role)
            place = found.header.index(guess) if guess in found.header else None
            name = cell.selectbox(
                caption, found.header, place, key=f"{key}-{role}", placeholder="None"
            )
            if name != guess:
                chosen[role] = name or ""
    return ReadOptions(columns=chosen)


def _speakers(found: Preview, options: ReadOptions, key: str) -> ReadOptions:
    if not found.speakers:
        return options
    names = list(found.speakers)
    guess = [name for name in names if found.speakers[name] == "user"]
    caption = "Who is the customer? Their turns get the labels; the others are context."
    users = st.multiselect(caption, names, guess, key=f"{key}-{names}")
    if set(users) == set(guess):
        return options
    return replace(
        options, user_speakers=users, system_speakers=[n for n in guess if n not in users]
    )


def _turns(found: Preview, name: str) -> None:
    if found.problem:
        st.html(notice(found.problem, "error"))
    if found.turns:
        heading("Preview", f"The start of {name}, read as {found.format}")
        rows = (
            (
                hint(turn.dialogue_id[:24]),
                hint(turn.speaker),
                tag("div", turn.text[:200], dir="auto"),
            )
            for turn in found.turns
        )
        st.html(table(("Dialogue", "Speaker", "Text"), rows))


def _start(
    visit: Visit, files: Sequence[tuple[str, bytes]], options: ReadOptions, redact: bool
) -> None:
    folder = Path(tempfile.mkdtemp(dir=visit.site.scratch))
    names = []
    for name, content in files:
        name = PureWindowsPath(name).name.lstrip(".-") or "upload"
        while (folder / name).exists():
            name = f"another {name}"
        (folder / name).write_bytes(content)
        names.append(name)
    arguments = {
        "folder": str(folder),
        "names": names,
        "options": asdict(options),
        "redact": redact,
    }
    visit.site.jobs.start("import_logs", "Importing", arguments)
    st.session_state.imports = st.session_state.get("imports", 0) + 1
