"""HTML for the pages. Every plain string is escaped on its way in, so users' text stays text.

Nothing that a user wrote may go to Streamlit's Markdown (labels, captions, alerts, toasts), which
would turn it into links, images and formulas.
"""

import html
from collections.abc import Callable, Iterable, Sequence

from ...corpus.records import Span

MAX_SHOWN = 400


class Html(str):
    """Markup that is safe as it is."""


Content = str | Iterable["Content"] | None


def join(*content: Content) -> Html:
    return Html(
        "".join(
            part
            if isinstance(part, Html)
            else html.escape(part)
            if isinstance(part, str)
            else join(*part)
            for part in content
            if part
        )
    )


def tag(selector: str, *content: Content, **attributes: str) -> Html:
    """An element from "tag.class.class". `aria_level` is written aria-level."""
    name, *classes = selector.split(".")
    if classes:
        attributes["class"] = " ".join(classes)
    written = "".join(
        f' {key.replace("_", "-")}="{html.escape(value)}"' for key, value in attributes.items()
    )
    return Html(f"<{name}{written}>{join(*content)}</{name}>")


def hint(*content: Content) -> Html:
    return tag("span.ss-hint", *content)


def row(*content: Content) -> Html:
    return tag("div.ss-row", *content)


def chip(name: str, colour: str) -> Html:
    return tag(f"bdi.ss-chip.ss-c{colour}", name, title=name)


def value_badge(value: str, remark: str) -> Html:
    return tag("span.ss-value", tag("bdi", value), remark and tag("small", remark))


def bubble(speaker: str, *content: Content, current: bool = False) -> Html:
    """A turn of a transcript."""
    return tag(
        f"div.ss-bubble.ss-{speaker}{'.ss-current' if current else ''}",
        tag("span.ss-who", speaker.title()),
        tag("div.ss-grow", content),
    )


def highlighted(
    text: str, spans: Iterable[Span], colour_of: Callable[[str], str], tags: bool = True
) -> Html:
    """A turn with its mentions marked. A long one is cut to the part at its first mention."""
    ordered = sorted(spans, key=lambda span: (span.start, -span.end))
    first = ordered[0].start if ordered and len(text) > MAX_SHOWN else 0
    position = max(0, first - MAX_SHOWN // 4)
    end = position + MAX_SHOWN
    parts: list[Content] = ["…" if position else ""]
    for span in ordered:
        if position <= span.start < end:
            label = tag("bdi.ss-tag", span.slot) if tags else None
            mark = tag(
                f"mark.ss-mention.ss-c{colour_of(span.slot)}", text[span.start : span.end], label
            )
            parts += [text[position : span.start], mark]
            position = span.end
    parts += [text[position:end], "…" if max(position, end) < len(text) else ""]
    return tag("div.ss-text", parts, dir="auto")


def table(header: Sequence[str], rows: Iterable[Sequence[Content]]) -> Html:
    head = tag("tr", (tag("th", title) for title in header))
    body = (tag("tr", (tag("td", cell) for cell in cells)) for cells in rows)
    return tag("div.ss-scroll", tag("table.ss-table", tag("thead", head), tag("tbody", body)))


def meter(shares: Iterable[tuple[float, str]]) -> Html:
    """A bar made of shares of one, each with its colour."""
    parts = (tag(f"span.ss-c{colour}", style=f"width: {share:.2%}") for share, colour in shares)
    return tag("div.ss-meter", parts)


def figures(*items: tuple[str, str, str]) -> Html:
    """Each item is a caption, a figure and a remark."""
    boxes = (
        tag("div.ss-figure", hint(caption), tag("b", figure), hint(remark))
        for caption, figure, remark in items
    )
    return tag("div.ss-figures", boxes)


def notice(text: str, tone: str = "good") -> Html:
    return tag(f"div.ss-notice.ss-{tone}", tag("span", text), role="status")
