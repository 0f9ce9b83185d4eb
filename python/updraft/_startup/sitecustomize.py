"""`updraft run` puts this folder first on PYTHONPATH.

Every version of Python may run this file, so it keeps to syntax that all of them know.
"""

import os
import sys


def start():  # type: () -> None
    folder = os.path.dirname(os.path.normpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.normpath(entry) != folder]
    if sys.version_info >= (3, 10) and sys.implementation.name == "cpython":
        package = os.path.dirname(folder)
        # Last, so that a program's own module of this name comes first.
        sys.path.append(os.path.dirname(package))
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
        if spec and spec.origin and os.path.samefile(os.path.dirname(spec.origin), package):
            importlib.import_module("updraft._switch").enable_unless_disabled()
    except Exception as error:  # The program did not ask for this, and must go on.
        sys.stderr.write("updraft: cannot hook NumPy and SciPy: " + str(error) + "\n")


start()
# Python 2 would clear a module that nothing refers to.
this_module = sys.modules.pop("sitecustomize")
# The one that this hides takes its place. If there is none, `site` expects the ImportError.
__import__("sitecustomize")
