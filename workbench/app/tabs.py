"""A number for each open tab of one person, so that two tabs get different questions.

A tab takes the lowest free number. After a reload it therefore finds its questions again, and a
new tab takes over those of a closed one.
"""

import threading
from itertools import count

import streamlit as st

_taken: set[tuple[str, int]] = set()
_lock = threading.Lock()


def seat_of(name: str) -> int:
    return _take(name)[1]


# Streamlit releases a session's resources when its tab disconnects.
@st.cache_resource(scope="session", on_release=_taken.discard, show_spinner=False)
def _take(name: str) -> tuple[str, int]:
    with _lock:
        seat = name, next(number for number in count() if (name, number) not in _taken)
        _taken.add(seat)
    return seat
