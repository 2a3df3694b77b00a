"""Starting a long job, watching it from any page, and reading what came of it."""

import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import streamlit as st

from ....corpus.progress import SAVING
from ..jobs import Job, Uploads
from ..markup import hint, notice, row, tag
from ..visit import Notice, Visit
from .parts import line, panel
from .read_choices import with_captions

_TONES = {"done": "good", "failed": "error", "cancelled": "info"}


def start(visit: Visit, task: str, title: str, uploads: Uploads = (), **arguments: Any) -> Job:
    """Start one of `tasks.TASKS`."""
    revision = visit.project.revision
    job = visit.site.jobs.start(task, title, arguments, uploads)
    job.revision = revision
    st.session_state.started = job, st.session_state.page
    return job


def starter(visit: Visit, task: str, title: str, **arguments: Any) -> Callable[[], None]:
    """The callback that starts it."""

    def act() -> None:
        start(visit, task, title, **arguments)

    return visit.action(act)


def trainer(visit: Visit) -> Callable[[], None]:
    return starter(visit, "train", "Training")


def button(
    visit: Visit,
    caption: str,
    on_click: Callable[[], None],
    primary: bool = True,
    disabled: bool = False,
) -> None:
    disabled = disabled or visit.site.jobs.running is not None
    st.button(
        caption, type="primary" if primary else "secondary", disabled=disabled, on_click=on_click
    )


def watch(visit: Visit) -> None:
    """Shows the running job. Whoever started one is told if it fails, or ends on another page."""
    if running := visit.site.jobs.running:
        _progress(visit, running)
    job, page = st.session_state.get("started", (None, None))
    if job and job.state != "running":
        del st.session_state["started"]
        if job.state == "failed" or page != st.session_state.page:
            st.session_state.notice = Notice(_ending(job), failed=job.state == "failed")


@st.fragment(run_every=0.5)
def _progress(visit: Visit, job: Job) -> None:
    visit.check_session()
    if job.state != "running":
        st.rerun()
    amount = f"{job.done:,} of {job.total:,}" if job.total else f"{job.done:,}" if job.done else ""
    clock = "{}:{:02}".format(*divmod(int(time.time() - job.started), 60))
    caption = row(
        tag("span.ss-strong", job.title),
        hint(job.step),
        hint(amount),
        tag("span.ss-hint.ss-end", clock),
    )
    bar = tag("span.ss-c0", style=f"width: {job.done / job.total if job.total else 0.2:.0%}")
    with panel("job"), line():
        st.html(
            tag("div", caption, tag("div.ss-meter" + ("" if job.total else ".ss-endless"), bar))
        )
        if visit.visitor.admin:
            st.button(
                "Cancel",
                disabled=job.cancelling or job.step == SAVING,
                on_click=visit.action(job.cancel),
            )


def outcome(visit: Visit, *tasks: str) -> None:
    """The result of the latest job among these tasks, with its report and its downloads."""
    jobs = [job for task in tasks if (job := visit.site.jobs.latest.get(task))]
    job = max(jobs, key=lambda job: job.started, default=None)
    if job is None or job.state == "running":
        return
    outdated = job.revision != visit.project.revision
    if outdated and job.state == "failed":  # Its cause may be gone.
        return
    if outdated and job.files and job.task != "meta_train":
        st.html(notice("The project has changed since the last download was prepared.", "info"))
        return
    st.html(notice(_ending(job), _TONES[job.state]))
    if job.files and visit.visitor.admin:
        st.html(row(_link(job, place) for place in range(len(job.files))))
    if job.details:
        st.html(tag("div.ss-report", with_captions("\n".join(job.details))))


def _ending(job: Job) -> str:
    if job.state == "cancelled":
        return f"{job.title} was cancelled."
    if job.state == "failed":
        return f"{job.title} failed. {with_captions(job.summary)}"
    return job.summary


def _link(job: Job, place: int) -> str:
    file = job.files[place]
    style = "a.ss-button" if place else "a.ss-button.ss-primary"
    return tag(
        style,
        f"Download {file.name}",
        href=f"/download/{job.task}/{quote(file.name)}",
        download=file.name,
    )
