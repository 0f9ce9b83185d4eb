"""`updraft run` puts this folder first on PYTHONPATH.

Every version of Python may run this file, so it keeps to syntax that all of them know.
"""

import os
import sys

# The package takes this name in a program that has an `updraft` of its own.
ALIAS = "_updraft"


class PackageFinder:
    """It is asked last. An entry in `sys.path` would hide a folder that has no `__init__.py`."""

    def __init__(self, package):  # type: (str) -> None
        self.path = os.path.join(package, "__init__.py")

    def find_spec(self, name, path=None, target=None):  # type: (str, object, object) -> object
        if name not in ("updraft", ALIAS):
            return None
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, self.path)


def start():  # type: () -> None
    folder = os.path.dirname(os.path.normpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.normpath(entry) != folder]
    if sys.version_info >= (3, 10) and sys.implementation.name == "cpython":
        package = os.path.dirname(folder)
        sys.meta_path.append(PackageFinder(package))  # type: ignore[arg-type]
        if "numpy" in sys.modules:
            enable(package)
        else:
            watch_for_numpy(package)


def watch_for_numpy(package):  # type: (str) -> None
    def on_import(name):  # type: (str) -> None
        if watcher in sys.meta_path:
            sys.meta_path.remove(watcher)
        enable(package)

    # It is run without being imported, which would import the whole package.
    imports = type(sys)("updraft._imports")
    path = os.path.join(package, "_imports.py")
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader(imports.__name__, path)
    loader.exec_module(imports)
    watcher = imports.ImportWatcher({"numpy"}, on_import)
    sys.meta_path.insert(0, watcher)


def enable(package):  # type: (str) -> None
    try:
        import importlib.util

        spec = importlib.util.find_spec("updraft")
        is_ours = spec and spec.origin and os.path.samefile(os.path.dirname(spec.origin), package)
        name = "updraft" if is_ours else ALIAS
        importlib.import_module(name + "._switch").enable_unless_disabled()
    except Exception as error:  # The program did not ask for this, and must go on.
        sys.stderr.write("updraft: cannot hook NumPy and SciPy: " + str(error) + "\n")


start()
# Python 2 would clear a module that nothing refers to.
this_module = sys.modules.pop("sitecustomize")
# The one that this hides takes its place. If there is none, `site` expects the ImportError.
__import__("sitecustomize")
