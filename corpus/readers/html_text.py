"""The text of a message that a help desk stores as HTML."""

import re
from html.parser import HTMLParser

_BLOCKS = {"p", "div", "br", "li", "tr", "blockquote", "pre", "hr", *(f"h{n}" for n in range(1, 7))}
_UNSEEN = {"script", "style", "title"}
_OPENING = re.compile(
    r"\s*<(?:p|div|span|html|body|head|meta|table|[uo]l|h[1-6]|blockquote|font|strong|[abi])"
    r"(?:\s[^<>]*)?>",
    re.IGNORECASE,
)
_CLOSING = re.compile(r"(?:</\w+>|<br ?/?>)\s*\Z", re.IGNORECASE)
_BREAK = re.compile(r"[^\s'\"(]<br ?/?>", re.IGNORECASE)


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.unseen = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self.unseen = tag in _UNSEEN

    def handle_endtag(self, tag: str) -> None:
        self.unseen = False
        self.parts.append("\n" if tag in _BLOCKS else " " if tag in ("td", "th") else "")

    def handle_data(self, data: str) -> None:
        if not self.unseen:
            self.parts.append(data)

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        return self.parse_bogus_comment(i)  # as browsers treat Outlook's <![if ...]>


def is_html(text: str) -> bool:
    """Whether it is written in HTML. One that quotes some, as in "my <div> is empty", is not."""
    if _OPENING.match(text):
        return bool(_CLOSING.search(text[-100:]) or _BREAK.search(text))
    return "`" not in text and bool(_BREAK.search(text))


def text_of_html(html: str) -> str:
    parser = _Text()
    html = re.sub(r"<!--.*?(?:-->|\Z)", "", html, flags=re.DOTALL)
    # A "<" that no ">" follows is text, and escaping it keeps the parser linear.
    parser.feed(re.sub(r"<(?![^<>]*>)", "&lt;", html))
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.parts).split("\n"))
    return "\n".join(filter(None, lines))
