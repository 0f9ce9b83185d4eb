"""Acts once a module has been imported.

This imports nothing, since sitecustomize runs it in every Python process.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class ImportWatcher:
    """A finder for `sys.meta_path`. It leaves the finding to those after it.

    The action runs in the loader, because finders run under the global import lock, where
    importing could deadlock with another thread.
    """

    def __init__(self, names: "Container[str]", action: "Callable[[str], None]") -> None:
        self.names = names
        self.action = action

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name not in self.names or self not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = WatchingLoader(spec, self.action)  # type: ignore[assignment]
                return spec
        return None


class WatchingLoader:
    """Stands in for a module's loader until the module runs, so the module never sees it."""

    def __init__(self, spec: "ModuleSpec", action: "Callable[[str], None]") -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._action = action

    def __getattr__(self, name: str) -> object:
        return getattr(object.__getattribute__(self, "_loader"), name)

    def exec_module(self, module: "ModuleType") -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        # Python does this next. NumPy's lazy attributes would recurse without it.
        parent, _, child = self._spec.name.rpartition(".")
        if parent in sys.modules and sys.modules.get(self._spec.name) is module:
            setattr(sys.modules[parent], child, module)
        self._action(self._spec.name)
