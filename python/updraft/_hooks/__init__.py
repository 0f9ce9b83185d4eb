"""Hooks, which replace functions of other packages while Updraft is enabled.

Each public module here is a `Hook`, named after the module that it hooks with `_` for the dot:
`numpy_linalg.py` is installed once `numpy.linalg` has been imported.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol


class Replacement(NamedTuple):
    """An existing attribute of a module or class, and its new value."""

    owner: object
    name: str
    value: object


class Hook(Protocol):
    # The first and last releases of the hooked package that it recognises, as (major, minor).
    OLDEST: tuple[int, int]
    NEWEST: tuple[int, int]

    def replacements(self) -> Iterable[Replacement]:
        """Changes nothing itself. If it raises an exception, none of them is made."""


class UnrecognisedError(Exception):
    """The hooked package is not as a hook expects."""


def require_parameters(function: Callable[..., object], *names: str) -> None:
    """Raises `UnrecognisedError` unless a function written in Python has just these parameters."""
    import inspect

    found = tuple(inspect.signature(function).parameters)
    if found != names:
        raise UnrecognisedError(f"{function.__name__} takes ({', '.join(found)})")
