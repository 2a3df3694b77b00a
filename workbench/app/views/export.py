"""Export: the labelled turns in any format, or the model, as a download."""

import streamlit as st

from ....corpus.records import SOURCES
from ....corpus.writers import WRITE_FORMATS
from ..visit import Visit
from . import jobs_panel
from .parts import empty, heading, line, panel, title

_SPLIT = (80, 10, 10)
_SOURCE_NAMES = {
    "confirmed": "Checked by a person",
    "imported": "Imported",
    "cluster": "From a reviewed cluster or value",
    "model": "Only suggested",
}


def show(visit: Visit) -> None:
    status, scratch = visit.project.status(), visit.site.scratch
    title("Export", "Whatever a format cannot hold is listed turn by turn, never dropped silently.")
    if not status.dialogues:
        return empty(visit, "Nothing to export yet", "Add your chat logs first.", "Overview")
    with panel("labels"):
        heading("Labelled turns")
        name = st.selectbox(
            "Format",
            list(WRITE_FORMATS),
            format_func=lambda name: WRITE_FORMATS[name].description.replace("`", ""),
        )
        left, right = st.columns([5, 2], gap="large")
        sources = left.pills(
            "Labels to include",
            SOURCES,
            selection_mode="multi",
            default=SOURCES,
            format_func=_SOURCE_NAMES.__getitem__,
        )
        least = right.slider("Minimum confidence", 0.0, 1.0, 0.0, 0.05)
        with line():
            split = st.checkbox("Split into train, dev and test ({}/{}/{})".format(*_SPLIT))
            redact = st.checkbox("Redact personal data")
        options = {
            "format": name,
            "sources": sources,
            "min_confidence": least,
            "split": _SPLIT if split else None,
            "redact": redact,
        }
        start = jobs_panel.starter(
            visit,
            "export",
            "Exporting",
            folder=str(scratch / "export"),
            suffix=WRITE_FORMATS[name].suffixes[0],
            options=options,
        )
        jobs_panel.button(visit, "Prepare the download", start)
        jobs_panel.outcome(visit, "export")
    if status.runs:
        with panel("model"):
            heading("The model", "A folder that labels new logs without this project.")
            start = jobs_panel.starter(
                visit, "export_model", "Packing the model", folder=str(scratch / "model")
            )
            jobs_panel.button(visit, "Prepare the model", start, primary=False)
            jobs_panel.outcome(visit, "export_model")
    return None
