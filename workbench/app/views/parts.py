"""Small pieces of layout that most pages use."""

import time
from functools import partial
from typing import Any

import streamlit as st

from ....corpus.reports import counted
from ...project.freshness import ModelName
from ..markup import notice, tag
from ..visit import Visit

SOURCE_CAPTIONS = {
    "confirmed": "checked by a person",
    "imported": "imported",
    "cluster": "from a reviewed cluster or value",
    "model": "only suggested",
}

line = partial(st.container, horizontal=True, vertical_alignment="center")
"""A row of widgets."""


def title(text: str, lead: str) -> None:
    own = tag("div.ss-title", text, role="heading", aria_level="1")
    st.html(tag("div", own, tag("p.ss-lead", lead)))


def heading(text: str, lead: str = "") -> None:
    own = tag("div.ss-heading", text, role="heading", aria_level="2")
    st.html(tag("div", own, tag("div.ss-hint", lead)))


def panel(key: str) -> Any:
    return st.container(border=True, key=f"panel-{key}")


def note_if_behind(visit: Visit, model: ModelName, name: str) -> bool:
    if count := visit.project.unlearnt_decisions(model):
        advice = f"The {name} is older than {counted(count, 'decision')}. Train it again."
        st.html(notice(advice, "info"))
    return bool(count)


def empty(visit: Visit, headline: str, advice: str, page: str | None = None) -> None:
    """Says why there is nothing here, and links to the page that changes that."""
    st.html(tag("div.ss-empty", tag("strong", headline), tag("p", advice)))
    if page:
        with line(horizontal_alignment="center"):
            go(visit, page, f"Go to {page}", primary=True)


def go(visit: Visit, page: str, caption: str, primary: bool = False, **query: str) -> None:
    if st.button(caption, type="primary" if primary else "secondary"):
        st.switch_page(visit.pages[page], query_params=query)


class Pager:
    """Earlier and later pages of a list. It starts again when `subject` changes."""

    def __init__(self, name: str, subject: object = None) -> None:
        self._key = f"pager-{name}"
        if self._key not in st.session_state or st.session_state[self._key][0] != subject:
            st.session_state[self._key] = subject, [0]
        self._starts: list[int] = st.session_state[self._key][1]

    @property
    def start(self) -> int:
        return self._starts[-1]

    def back_within(self, length: int) -> None:
        """For a list that has shrunk."""
        while self.start >= max(length, 1):
            self._starts.pop()

    def buttons(self, following: int | None) -> None:
        first = len(self._starts) == 1
        if first and following is None:
            return
        with line(horizontal_alignment="center"):
            back = partial(self._turn, self._starts[:-1] or [0])
            st.button("Previous", key=f"{self._key}-back", disabled=first, on_click=back)
            st.caption(f"Page {len(self._starts)}", width="content")
            forward = partial(self._turn, [*self._starts, following or 0])
            st.button("Next", key=f"{self._key}-on", disabled=following is None, on_click=forward)

    @staticmethod
    def turned() -> int:
        """How often this visitor has turned a page of any list."""
        return st.session_state.get("pages-turned", 0)

    def _turn(self, starts: list[int]) -> None:
        self._starts[:] = starts
        st.session_state["pages-turned"] = self.turned() + 1


def ticked(prefix: str, item: object) -> bool:
    return bool(st.session_state.get(f"{prefix}-{item}"))


def tick(prefix: str, item: object) -> None:
    st.checkbox("Select", key=f"{prefix}-{item}", label_visibility="collapsed", width="content")


def tick_all(prefix: str, items: list[Any]) -> None:
    """The button that ticks all the items, or none where all are ticked."""
    on = not all(ticked(prefix, item) for item in items)
    change = partial(st.session_state.update, {f"{prefix}-{item}": on for item in items})
    caption = "Select all" if on else "Select none"
    st.button(caption, key=f"{prefix}-all", type="tertiary", on_click=change)


def ago(then: float) -> str:
    seconds = time.time() - then
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "just now"
