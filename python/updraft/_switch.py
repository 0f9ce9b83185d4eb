"""Switches Updraft on and off, and sets its mode."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Literal

from . import _cuda, _library, _registry
from ._imports import ImportWatcher

# As numbered in updraft.h.
MODES = ("auto", "cpu", "gpu")

# The mode that `enable` will restore, or None unless Updraft has been disabled.
_suspended_mode: int | None = None


def enable(*, count_cpu_calls: bool | None = None) -> None:
    """Offloads large calls from now on, also those of modules that are already imported.

    `count_cpu_calls=True` adds the calls that stay on the CPU to `report`, but slows tiny ones.
    Raises `OSError` if the library cannot be loaded.
    """
    global _suspended_mode
    library = _library.load()
    _cuda.prefer_own_libraries()
    if count_cpu_calls is not None:
        library.updraft_count_cpu_calls(bool(count_cpu_calls))
    if _suspended_mode is not None:
        library.updraft_set_mode(_suspended_mode)
        _suspended_mode = None
    if _watcher not in sys.meta_path:
        sys.meta_path.insert(0, _watcher)
    library.updraft_python_rebind()
    _registry.install_imported()


def enable_unless_disabled() -> None:
    if _suspended_mode is None:
        enable()


def disable() -> None:
    """Restores the original functions, and keeps every call on the CPU until `enable`."""
    global _suspended_mode
    if _suspended_mode is None:
        _suspended_mode = _library.load().updraft_set_mode(MODES.index("cpu"))
    if _watcher in sys.meta_path:
        sys.meta_path.remove(_watcher)
    _registry.remove_all()


@contextlib.contextmanager
def mode(name: Literal["auto", "cpu", "gpu"]) -> Iterator[None]:
    """Sets the mode of the whole process for a `with` block. It does not undo `disable`."""
    if name not in MODES:
        raise ValueError(f"the mode must be 'auto', 'cpu' or 'gpu', not {name!r}")
    before = _exchange_mode(MODES.index(name))
    try:
        yield
    finally:
        _exchange_mode(before)


def _exchange_mode(number: int) -> int:
    global _suspended_mode
    if _suspended_mode is None:
        return int(_library.load().updraft_set_mode(number))
    before, _suspended_mode = _suspended_mode, number
    return before


def _after_import(name: str) -> None:
    # The loader prefers a BLAS that became global before Updraft did, as MKL can.
    if name in _BLAS_USERS:
        _library.load().updraft_python_rebind()
    _registry.install_after_import(name)


_BLAS_USERS = {"numpy", "scipy.linalg"}
_watcher = ImportWatcher(
    {*_BLAS_USERS, *_registry.HOOKS, *map(_registry.package_of, _registry.HOOKS)}, _after_import
)
