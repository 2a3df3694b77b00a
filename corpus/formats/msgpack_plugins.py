"""Keeps spaCy's DocBin fast."""

from collections.abc import Iterator
from contextlib import contextmanager

from srsly import msgpack_decoders, msgpack_encoders


@contextmanager
def without_plugin_search() -> Iterator[None]:
    """srsly searches every installed package for msgpack plug-ins three times a document, which
    takes half of the time. A DocBin needs none."""
    registries = msgpack_encoders, msgpack_decoders
    try:
        for registry in registries:
            registry.entry_points = False
        yield
    finally:
        for registry in registries:
            registry.entry_points = True
