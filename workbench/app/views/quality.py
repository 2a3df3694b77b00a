"""How good the labels are, by the random turns that people audited."""

from ..visit import Visit


def summary(visit: Visit) -> None:
    pass


def details(visit: Visit) -> None:
    pass
