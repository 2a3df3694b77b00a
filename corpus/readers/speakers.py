"""Which side a speaker's name stands for."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from string import digits
from typing import Literal
from unicodedata import normalize

from ..errors import SlotsmithError
from .sources import File

Side = Literal[
    "user",
    "system",
    "prompt",
    "function call or result",
    "reasoning",
    "private note",
    "deleted message",
    "event",
]
"""A speaker, or the reason why what is said under this name is no turn."""

_NAMES: dict[Side, str] = {
    "user": "user usr customer cust client human caller visitor guest lead contact member "
    "requester enduser webuser consumer patient buyer shopper inbound incoming prompter "
    "kunde kundin cliente usuario utilisateur klant klient",
    "system": "system sys agent assistant bot chatbot custombot support operator staff admin team "
    "advisor adviser representative rep csr supervisor helpdesk wizard clerk ai gpt chatgpt "
    "agentbot bing bard model outbound outgoing agente berater mitarbeiter conseiller",
    "prompt": "developer prompt",
    "function call or result": "tool function functioncall toolcall toolresponse observation",
    "private note": "note internal internalnote privatenote",
    "reasoning": "reasoning",
    "event": "event activity",
}
_SIDES = {name: side for side, names in _NAMES.items() for name in names.split()}
_ALSO_NAMES = {"ai", "bing", "bard", "wizard", "model", "system", "sys", "outbound", "outgoing"}
_STAFF = set(_NAMES["system"].split()) - _ALSO_NAMES
_SERVED = {"customer", "client", "guest", "member", "patient", "consumer"}
_DEPARTMENTS = {"service", "services", "care", "success", "relations", "experience"}
_NUMBERING = re.compile(r"(?<=[\s#_-])[^\W\d_]*\d[^\W_]*")
_UNTYPED = re.compile(r"[\s~\u200e\u200f\u2010-\u2015\u202a-\u202e\u2066-\u2069-]")
_APART = re.compile(r"[(\[|:/]| [-–] ")
_BOTS = {"bot", "chatbot", "custombot", "agentbot", "system"}
_SHOWN = 200


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """A name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", normalize("NFKC", name).casefold())


@lru_cache(maxsize=4096)
def usual_side(name: str) -> Side | None:
    """The side of a name such as `Customer`, `agent_7` or `Maria (Support)`."""
    if side := _SIDES.get(plain(name)):
        return side
    words = set(re.findall(r"[^\W\d_]+", _NUMBERING.sub("", name.casefold())))
    if words & _STAFF or (words & _SERVED and words & _DEPARTMENTS):
        return "system"
    # Other words count only alone or set apart: "Lead Technician" is no customer, nor "Ai" a bot.
    parts = (_NUMBERING.sub("", part) for part in _APART.split(name))
    sides = {_SIDES.get(plain(part).rstrip(digits)) for part in parts} & {"user", "system"}
    return "system" if "system" in sides else "user" if sides else None


def given_side(file: File, name: str) -> Side | None:
    options = file.options
    if options.user_speakers and _as_typed(name) in map(_as_typed, options.user_speakers):
        return "user"
    if options.system_speakers and _as_typed(name) in map(_as_typed, options.system_speakers):
        return "system"
    return None


def _as_typed(name: str) -> str:
    """Without the spacing, invisible marks and tilde that messengers put in names and numbers."""
    return _UNTYPED.sub("", normalize("NFKC", name).casefold()) or name


def sides_of(file: File, names: Iterable[str]) -> dict[str, Side]:
    """Place all the speakers of a file or dialogue, or ask for the option that does."""
    options = file.options
    found = {name: given_side(file, name) or usual_side(name) for name in names}
    others: Side | None = None
    if bool(options.user_speakers) != bool(options.system_speakers):
        others = "system" if options.user_speakers else "user"
    if rivals := _rival_customers(found):
        # Chatwoot, for one, calls an agent "User" and the customer "Contact".
        if any(given_side(file, name) for name in rivals):
            found |= {name: given_side(file, name) for name in rivals}
        else:
            found |= dict.fromkeys(rivals)
            others = None
    unknown = [name for name, side in found.items() if side is None]
    if unknown and others is None:
        file.speakers |= dict(islice(found.items(), _SHOWN))
        raise _ambiguity(file, unknown)
    sides = {name: side or others or "user" for name, side in found.items()}
    # Beside an agent or an assistant, "system" is a prompt or a notice and not the answering side.
    notices = [name for name in sides if plain(name) == "system" and not given_side(file, name)]
    if any(side == "system" and name not in notices for name, side in sides.items()):
        sides.update(dict.fromkeys(notices, "prompt"))
    if len(file.speakers) < _SHOWN:
        file.speakers |= dict(islice(sides.items(), _SHOWN))
    return sides


def _rival_customers(sides: dict[str, Side | None]) -> list[str]:
    """The names on the customer's side, if they are of several roles and no person answers."""
    customers = [name for name, side in sides.items() if side == "user"]
    if len(customers) < 2 or None in sides.values():
        return []
    roles = set(map(_role_in, customers)) - {""}
    staff = {plain(name) for name, side in sides.items() if side == "system"}
    if roles >= {"user", "contact"}:
        staff -= _BOTS
    return customers if len(roles) > 1 and not staff else []


def _role_in(name: str) -> str:
    """The word that puts a name such as `Visitor 12` or `Ada (Customer)` on the user's side."""
    parts = (plain(_NUMBERING.sub("", part)).rstrip(digits) for part in _APART.split(name))
    return next((part for part in parts if _SIDES.get(part) == "user"), "")


def _ambiguity(file: File, names: list[str]) -> SlotsmithError:
    listed = ", ".join(repr(name[:40]) for name in names[:10]) + (", ..." * (len(names) > 10))
    return file.refusal(
        f"cannot tell which side these speakers are on: {listed}. Name the customers with "
        "--user-speaker NAME or the answering side with --system-speaker NAME."
    )
