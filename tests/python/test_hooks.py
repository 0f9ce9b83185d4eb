"""The registry of hooks, with a hook of the tests' own on a toy package."""

import shutil

import pytest
from conftest import BUILD, PACKAGE

HOOK = """
    import toy.linalg
    from . import Replacement, require_parameters

    OLDEST, NEWEST = (1, 2), (1, 10)

    def replacements():
        assert toy.is_whole
        yield Replacement(toy.linalg, "solve", lambda a: "hooked")
        require_parameters(toy.linalg.invert, "a")
        yield Replacement(toy.linalg, "invert", lambda a: "hooked")
"""


@pytest.fixture
def with_toy(run):
    shutil.copytree(PACKAGE, run.folder / PACKAGE.name)
    (run.folder / "libupdraft.so").symlink_to(BUILD / "libupdraft.so")
    run.script(HOOK, f"{PACKAGE.name}/updraft/_hooks/toy_linalg.py")

    def run_with_toy(source, version="1.9.0", invert="invert = lambda a: 'own'", start=""):
        run.script(f"__version__ = '{version}'\n{start}\nis_whole = True", "toy/__init__.py")
        run.script(f"solve = lambda a: 'own'\n{invert}", "toy/linalg.py")
        return run.plain(source, PYTHONPATH=run.folder / PACKAGE.name).out

    return run_with_toy


@pytest.mark.parametrize("start", ["", "from . import linalg"])
def test_a_hook_is_installed_at_import_and_leaves_no_other_trace(with_toy, start):
    source = """
        import sys, updraft
        updraft.enable()
        assert not {"toy", "numpy", "updraft._hooks.toy_linalg"} & set(sys.modules)
        from toy.linalg import solve, __loader__, __spec__
        print(solve(0), type(__loader__).__name__, __spec__.loader is __loader__)
    """
    assert with_toy(source, start=start) == "hooked SourceFileLoader True\n"


def test_enable_and_disable_may_be_repeated(with_toy):
    source = """
        import sys, toy.linalg, updraft
        before = dict(vars(toy.linalg)), list(sys.meta_path)
        for switch in 2 * [updraft.enable, updraft.enable, updraft.disable, updraft.disable]:
            switch()
            print(toy.linalg.solve(0), end=" ")
        assert before == (vars(toy.linalg), sys.meta_path)
    """
    assert with_toy(source) == 2 * "hooked hooked own own "


def test_disable_keeps_what_the_program_has_replaced_since(with_toy):
    source = """
        import toy.linalg, updraft
        updraft.enable()
        toy.linalg.solve = lambda a: "mine"
        updraft.disable()
        print(toy.linalg.solve(0), toy.linalg.invert(0))
    """
    assert with_toy(source) == "mine own\n"


@pytest.mark.parametrize(
    ("toy", "why"),
    [
        ({"version": "1.1.9"}, "version 1.1.9 is not"),
        ({"version": "1.11.0rc1"}, "version 1.11.0rc1 is not"),
        ({"version": "unknown"}, "ValueError"),
        ({"invert": "def invert(a, b): pass"}, "invert takes (a, b)"),
        ({"invert": ""}, "AttributeError"),
    ],
)
def test_an_unrecognised_package_is_left_whole_and_the_report_says_why(with_toy, toy, why):
    source = """
        import updraft
        updraft.enable()
        import toy.linalg
        print(toy.linalg.solve(0), updraft.report())
    """
    out = with_toy(source, **toy)
    assert out.startswith("own") and f"toy.linalg is not hooked: {why}" in out


def test_a_failed_import_raises_its_own_error(with_toy):
    source = """
        import sys, updraft
        updraft.enable()
        try:
            import toy.linalg
        except ZeroDivisionError:
            print("toy.linalg" in sys.modules, hasattr(sys.modules["toy"], "linalg"))
    """
    assert with_toy(source, invert="1 / 0") == "False False\n"


@pytest.mark.slow
def test_every_hook_recognises_this_environment(run):
    run("""
        import importlib, numpy
        from updraft import _registry
        for module in _registry.HOOKS:
            importlib.import_module(module)
        assert not _registry.declined, _registry.declined
    """)
