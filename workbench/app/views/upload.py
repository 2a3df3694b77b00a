"""Adding logs: a preview of how they read, the choices that correct that, and the import."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from io import BytesIO

import streamlit as st
from streamlit.typing import UploadedFile

from ....corpus.readers import (
    DATE_ORDERS,
    READ_FORMATS,
    USUAL_ENCODINGS,
    Preview,
    ReadOptions,
    preview,
)
from ...sample import SAMPLE
from ..jobs import Job, Uploads
from ..markup import hint, notice, table, tag
from ..visit import Visit
from . import jobs_panel
from .parts import heading, line
from .read_choices import COLUMNS, FLAGS, with_captions

_PREVIEW_TURNS = 8
_ACROSS = 4
_MAIN_ROLES, _OTHER_ROLES = list(COLUMNS)[:_ACROSS], list(COLUMNS)[_ACROSS:]
_SIDES = {"user": "user-speaker", "system": "system-speaker"}


@dataclass
class Upload:
    """Kept until its import succeeds, so that a refused one can be corrected and tried again."""

    number: int = 0
    job: Job | None = None
    first_file: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    """Those that the person chose. The reader guesses the others."""

    def key(self, name: str) -> str:
        return f"{self.first_file}-{name}"

    def options(self) -> ReadOptions:
        given = {flag: st.session_state.get(self.key(flag)) for flag in FLAGS}
        return ReadOptions(
            format=given["input-format"],
            encoding=given["encoding"],
            sheet=given["sheet"] or None,
            date_order=given["date-order"],
            columns=dict(self.columns),
            user_speakers=given["user-speaker"] or (),
            system_speakers=given["system-speaker"] or (),
            labels=not given["no-labels"],
            skip_bad=bool(given["skip-bad"]),
        )


def show(visit: Visit, offer_sample: bool = False) -> None:
    upload: Upload = st.session_state.setdefault("upload", Upload())
    if upload.job and upload.job.state == "done":
        upload = st.session_state.upload = Upload(upload.number + 1)
    caption = "Chat logs: CSV, Excel, JSON, transcripts, or the export of a help desk or a bot"
    files = st.file_uploader(caption, accept_multiple_files=True, key=f"upload-{upload.number}")
    if not files:
        if offer_sample:
            sample = [(SAMPLE.name, SAMPLE.read_bytes())]
            start = visit.action(lambda: _start(visit, upload, sample, ReadOptions(), False))
            jobs_panel.button(visit, "Or try the sample dialogues", start, primary=False)
        return
    if upload.first_file != files[0].file_id:
        upload.first_file, upload.columns = files[0].file_id, {}
    options = upload.options()
    found = _preview(upload.first_file, files[0], options)
    _columns(upload, found, _MAIN_ROLES)
    _speakers(upload, found)
    unusual = options.format or options.encoding or options.sheet or options.date_order
    used = not found.columns.keys().isdisjoint(_OTHER_ROLES)
    with st.expander("More choices", expanded=bool(found.problem or unusual or used)):
        _columns(upload, found, _OTHER_ROLES)
        _file_choices(upload)
    _turns(found, files[0].name)
    with line():
        redact = st.checkbox("Redact personal data, in this project from now on")
        for flag in ("no-labels", "skip-bad"):
            st.checkbox(FLAGS[flag], key=upload.key(flag))

    def import_files() -> None:
        contents = [(file.name, file.getvalue()) for file in files]
        _start(visit, upload, contents, upload.options(), redact)

    jobs_panel.button(visit, "Import", visit.action(import_files), disabled=bool(found.problem))


@st.cache_resource(scope="session", max_entries=8, show_spinner="Reading the file")
def _preview(file_id: str, _file: UploadedFile, options: ReadOptions) -> Preview:
    """Cached by `file_id`, since hashing a large file would take as long as reading it."""
    copy = BytesIO(_file.getvalue())
    copy.name = _file.name
    return preview(copy, options, _PREVIEW_TURNS)


def _columns(upload: Upload, found: Preview, roles: Sequence[str]) -> None:
    def choose(role: str) -> None:
        upload.columns[role] = st.session_state[upload.key(role)] or ""
        if role == "speaker":
            st.session_state.update({upload.key(flag): [] for flag in _SIDES.values()})

    if not found.header:
        return
    for cell, role in zip(st.columns(len(roles)), roles, strict=True):
        column = upload.columns.get(role, found.columns.get(role))
        st.session_state[upload.key(role)] = column if column and column in found.header else None
        cell.selectbox(
            COLUMNS[role],
            found.header,
            None,
            key=upload.key(role),
            placeholder="No column",
            on_change=choose,
            args=(role,),
        )


def _speakers(upload: Upload, found: Preview) -> None:
    if not (found.speakers or found.columns.get("speaker")):
        return
    for cell, (side, flag) in zip(st.columns(2), _SIDES.items(), strict=True):
        recognised = [name for name, own in found.speakers.items() if own == side]
        cell.multiselect(
            FLAGS[flag],
            list(found.speakers),
            key=upload.key(flag),
            placeholder=", ".join(recognised[:5]) or "Choose speakers",
            accept_new_options=True,
            persist_state="page",
            help="Customers' turns get the labels, and the others are context. "
            "Name one side, and every unknown speaker is on the other.",
        )


def _file_choices(upload: Upload) -> None:
    left, middle, right, last = st.columns(4)
    left.selectbox(
        FLAGS["input-format"],
        READ_FORMATS,
        None,
        key=upload.key("input-format"),
        placeholder="As recognised",
    )
    middle.selectbox(
        FLAGS["encoding"],
        list(USUAL_ENCODINGS),
        None,
        lambda codec: f"{USUAL_ENCODINGS[codec]} ({codec})",
        key=upload.key("encoding"),
        placeholder="As recognised",
    )
    right.text_input(FLAGS["sheet"], key=upload.key("sheet"), placeholder="All that hold turns")
    last.selectbox(
        FLAGS["date-order"],
        DATE_ORDERS,
        None,
        {"dmy": "Day first", "mdy": "Month first"}.__getitem__,
        key=upload.key("date-order"),
        placeholder="As recognised",
    )


def _turns(found: Preview, name: str) -> None:
    if found.problem:
        st.html(notice(with_captions(found.problem), "error"))
    if found.turns:
        heading("Preview", f"The start of {name}, read as {found.format}")
        rows = (
            (
                hint(turn.dialogue_id[:24]),
                hint("customer" if turn.speaker == "user" else "answering side"),
                tag("div", turn.text[:200], dir="auto"),
            )
            for turn in found.turns
        )
        st.html(table(("Dialogue", "Speaker", "Text"), rows))


def _start(
    visit: Visit, upload: Upload, files: Uploads, options: ReadOptions, redact: bool
) -> None:
    upload.job = jobs_panel.start(
        visit, "import_logs", "Importing", files, options=asdict(options), redact=redact
    )
