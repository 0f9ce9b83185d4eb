"""Installs each hook once its module has been imported, and removes them all."""

import importlib
import os
import sys

from . import _hooks
from ._hooks import Hook, Replacement, UnrecognisedError

# By the module that each hooks.
HOOKS = {
    file.removesuffix(".py").replace("_", ".", 1): f"{_hooks.__name__}.{file.removesuffix('.py')}"
    for file in sorted(os.listdir(_hooks.__path__[0]))
    if file.endswith(".py") and not file.startswith("_")
}

# Why each of these modules was left alone.
declined: dict[str, str] = {}
# For each hooked module, the replacements, with the values that they displaced.
_installed: dict[str, list[tuple[Replacement, object]]] = {}


def package_of(module: str) -> str:
    return module.partition(".")[0]


def install_imported() -> None:
    """Waits for any import of a hooked module that another thread has begun."""
    for module in HOOKS:
        if sys.modules.get(module) is not None:
            _install(module)


def install_after_import(name: str) -> None:
    """A module that its package imports waits for the package, which its hook may need whole."""
    if name != package_of(name) and _is_being_imported(package_of(name)):
        return
    for module in HOOKS:
        # One that another thread is importing has its turn afterwards.
        is_ready = module == name or not _is_being_imported(module)
        if name in (module, package_of(module)) and sys.modules.get(module) and is_ready:
            _install(module)


def _is_being_imported(module: str) -> bool:
    return getattr(getattr(sys.modules.get(module), "__spec__", None), "_initializing", False)


def remove_all() -> None:
    """What someone else has replaced since is left as it is."""
    declined.clear()
    while _installed:
        for (owner, name, value), original in reversed(_installed.popitem()[1]):
            if vars(owner).get(name) is value:
                setattr(owner, name, original)


def _install(module: str) -> None:
    if module in _installed:
        return
    try:
        changes = [(each, vars(each.owner)[each.name]) for each in _replacements_in(module)]
    except Exception as error:  # The program must go on, whatever the package has become.
        declined[module] = str(error) if isinstance(error, UnrecognisedError) else repr(error)
        return
    declined.pop(module, None)
    # Threads may race to here. A lock could deadlock with the imports above.
    if _installed.setdefault(module, changes) is changes:
        for replacement, _ in changes:
            setattr(*replacement)


def _replacements_in(module: str) -> list[Replacement]:
    version: str = importlib.import_module(package_of(module)).__version__
    importlib.import_module(module)
    hook: Hook = importlib.import_module(HOOKS[module])
    if not hook.OLDEST <= tuple(map(int, version.split(".")[:2])) <= hook.NEWEST:
        raise UnrecognisedError(f"version {version} is not one that Updraft knows")
    return list(hook.replacements())
