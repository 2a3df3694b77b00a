"""Starting a long job, watching it from any page, and reading what came of it."""

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import streamlit as st

from ..jobs import Job
from ..markup import hint, notice, row, tag
from ..visit import Visit
from .parts import line, panel


def starter(visit: Visit, task: str, title: str, **arguments: Any) -> Callable[[], None]:
    """The callback that starts one of `tasks.TASKS`."""
    return visit.action(lambda: visit.site.jobs.start(task, title, arguments))


def button(
    visit: Visit,
    caption: str,
    start: Callable[[], None],
    primary: bool = True,
    disabled: bool = False,
) -> None:
    disabled = disabled or visit.site.jobs.running is not None
    st.button(
        caption, type="primary" if primary else "secondary", disabled=disabled, on_click=start
    )


def watch(visit: Visit) -> None:
    if job := visit.site.jobs.running:
        _progress(visit, job)


@st.fragment(run_every=0.5)
def _progress(visit: Visit, job: Job) -> None:
    if job.state != "running":
        st.rerun()
    amount = f"{job.done:,} of {job.total:,}" if job.total else f"{job.done:,}" if job.done else ""
    bar = tag("span.ss-c0", style=f"width: {job.done / job.total if job.total else 0.2:.0%}")
    with panel("job"), line():
        caption = row(
            tag("span.ss-strong", job.title), hint(job.step), tag("span.ss-hint.ss-end", amount)
        )
        st.html(
            tag(
                "div", caption, tag("div.ss-meter" if job.total else "div.ss-meter.ss-endless", bar)
            )
        )
        if visit.visitor.admin:
            st.button("Cancel", on_click=visit.action(job.cancel))


def outcome(visit: Visit, *tasks: str) -> None:
    """The result of the latest job among these tasks, with its report and its downloads."""
    jobs = [job for task in tasks if (job := visit.site.jobs.latest.get(task))]
    job = max(jobs, key=lambda job: job.started, default=None)
    if job is None or job.state == "running":
        return
    if job.state == "cancelled":
        st.html(notice(f"{job.title} was cancelled.", "info"))
    elif job.state == "failed":
        st.html(notice(f"{job.title} failed. {job.summary}", "error"))
    else:
        st.html(notice(job.summary))
    if job.files:
        st.html(row(_link(job, place) for place in range(len(job.files))))
        if any(entry.time > job.started for entry in visit.project.history(limit=1)):
            st.html(
                notice(
                    "There are newer decisions than these files hold. Prepare them again.", "info"
                )
            )
    if job.details:
        st.html(tag("div.ss-report", "\n".join(job.details)))


def _link(job: Job, place: int) -> str:
    file = job.files[place]
    style = "a.ss-button" if place else "a.ss-button.ss-primary"
    return tag(
        style,
        f"Download {file.name}",
        href=f"/download/{job.task}/{quote(file.name)}",
        download=file.name,
    )
