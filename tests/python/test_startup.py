"""`updraft run` and `python -m updraft` enable the package, and change nothing else."""

import os
import shutil
from pathlib import Path

import pytest
from conftest import BUILD, PACKAGE, PYTHON, skip_without

# It prints whether the package is enabled.
PRODUCT = """
import sys

def product(_=None):
    import numpy
    assert (numpy.ones((30, 20)) @ numpy.ones((20, 10)) == 20).all()
    return "updraft._switch" in sys.modules
"""
STATE = "import sys; print(sorted(sys.modules), [p for p in sys.path if '_startup' not in p])"


def as_module(run, *arguments, **keywords):
    return run.command(PYTHON, "-m", "updraft", *arguments, PYTHONPATH=PACKAGE, **keywords)


def test_nothing_is_imported_until_numpy_is(run):
    started = run.python("-c", STATE)
    assert (started.out, started.err) == (run.command(PYTHON, "-c", STATE).out, "")


def test_a_dry_run_of_the_module_speaks_if_no_process_reports(run):
    variables = {"UPDRAFT_DRY_RUN": "on", "UPDRAFT_REPORT": None}
    assert "No calls" in as_module(run, "-c", "import numpy", **variables).err
    text = as_module(run, "-c", PRODUCT + "product()", **variables).err
    assert "dgemm" in text and "No calls" not in text


def test_importing_numpy_enables_it(run):
    done = run(PRODUCT + "print(product(), type(sys.modules['numpy'].__loader__).__name__)")
    assert (done.out, done.err, done.gpu) == ("True SourceFileLoader\n", "", {"dgemm": 1})


def test_numpy_may_be_probed_and_imported_lazily(run):
    lazily = """
import importlib.util
spec = importlib.util.find_spec("numpy")
spec.loader = importlib.util.LazyLoader(spec.loader)
sys.modules["numpy"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["numpy"])
print("updraft" in sys.modules, product())
"""
    done = run(PRODUCT + lazily)
    assert (done.out, done.err, done.gpu) == ("False True\n", "", {"dgemm": 1})


def test_a_script_may_disable_it_before_importing_numpy(run):
    done = run(PRODUCT + "import updraft; updraft.disable(); product()")
    assert (done.gpu, done.reasons) == ({}, {"dgemm": {"mode": 1}})


def test_another_sitecustomize_runs_once_and_takes_its_own_name(run):
    run.script("import numpy; print('theirs')", "site/sitecustomize.py")
    script = run.script(PRODUCT + "print(sys.modules['sitecustomize'].__file__, product())")
    twice = 2 * [BUILD / "updraft", "run"]
    done = run.command(*twice, PYTHON, script, PYTHONPATH=run.folder / "site")
    assert (done.out, done.err) == (f"theirs\n{run.folder}/site/sitecustomize.py True\n", "")


def test_the_error_of_another_sitecustomize_is_shown_as_usual(run):
    run.script("import no_such_module", "site/sitecustomize.py")
    done = run.python("-c", "", PYTHONPATH=run.folder / "site")
    assert done.err == run.command(PYTHON, "-c", "", PYTHONPATH=run.folder / "site").err != ""


@pytest.mark.parametrize("module", ["updraft", "updraft.model"])
def test_the_program_may_have_an_updraft_of_its_own(run, module):
    run.script("print('weather')", module.replace(".", "/") + ".py")
    done = run(f"import numpy, {module}; numpy.fft.fft(numpy.ones(8))")
    assert (done.out, done.err, done.gpu) == ("weather\n", "", {"python_fft_f64": 1})


def test_modules_that_two_threads_import_are_not_said_to_be_unhooked(run):
    # One import is held halfway, since SciPy itself can deadlock when both run freely.
    done = run("""
        import sys, threading, numpy, scipy, updraft
        begun, other_ended = threading.Event(), threading.Event()
        def hold(event, arguments):
            if event == "import" and arguments[0].startswith("scipy.fft.") and not begun.is_set():
                begun.set()
                print(other_ended.wait(30))
        sys.addaudithook(hold)
        thread = threading.Thread(target=__import__, args=["scipy.fft"])
        thread.start()
        begun.wait(30)
        import scipy.linalg
        other_ended.set()
        thread.join()
        scipy.fft.fft(numpy.ones(8))
        print("not hooked" in str(updraft.report()))
    """)
    assert (done.out, done.gpu) == ("True\nFalse\n", {"python_fft_f64": 1})


def test_a_python_without_ctypes_goes_on_with_a_warning(run):
    done = run(PRODUCT + "sys.modules['_ctypes'] = None; product()")
    assert done.gpu == {"dgemm": 1} and done.err.startswith("updraft: cannot hook NumPy")


@pytest.mark.parametrize("flag", ["-I", "-E", "-S"])
def test_an_isolated_python_is_unchanged(run, flag):
    done = run.python(flag, "-c", STATE)
    assert (done.out, done.err) == (run.command(PYTHON, flag, "-c", STATE).out, "")


def other_pythons():
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    return [*pyenv.glob("versions/*/bin/python"), *Path("/usr/bin").glob("python[23]")]


@pytest.mark.parametrize("python", other_pythons(), ids=str)
def test_any_other_python_is_unharmed(run, python):
    run.script("import sys; sys.stdout.write('theirs')", "site/sitecustomize.py")
    for path in None, run.folder / "site":
        variables = {"PYTHONPATH": path, "PYTHONPYCACHEPREFIX": None, "PYTHONDONTWRITEBYTECODE": 1}
        done = run.command(BUILD / "updraft", "run", python, "-c", STATE, **variables)
        assert (done.out, done.err) == (run.command(python, "-c", STATE, **variables).out, "")


WORKERS = """
def gpu_calls(_):
    assert product()
    import updraft
    return updraft.report().routines["dgemm"]["gpu_calls"]

if __name__ == "__main__":
    import multiprocessing
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(*pool.map(gpu_calls, [0]))
"""


def test_workers_are_enabled(run):
    assert run(PRODUCT + WORKERS).out == "1\n1\n1\n"


def test_workers_are_enabled_with_no_preload(run):
    assert as_module(run, run.script(PRODUCT + WORKERS)).out == "1\n1\n1\n"


@pytest.mark.slow
def test_the_workers_of_joblib_are_enabled(run):
    skip_without("joblib")
    jobs = "import joblib; print(joblib.Parallel(2)(map(joblib.delayed(gpu_calls), [0])))"
    script = run.script(PRODUCT + WORKERS.partition("if __name__")[0] + jobs)
    assert run(script).out == as_module(run, script).out == "[1]\n"


@pytest.mark.parametrize("program", [["script.py"], ["-m", "script"]])
def test_the_module_runs_a_program_as_python_would(run, program):
    run.script(PRODUCT + "product(); print(sys.argv, sys.path[0], __name__, __package__); 1 / 0")
    arguments = [*program, "-m", "updraft", "a b"]
    done = as_module(run, *arguments, status=1)
    plain = run.command(PYTHON, *arguments, status=1)
    assert (done.out, done.err, done.gpu) == (plain.out, plain.err, {"dgemm": 1})


@pytest.mark.parametrize("start", [["-O", "-m", "updraft"], ["-Om", "updraft"], ["-Omupdraft"]])
def test_the_module_keeps_the_options_of_python(run, start):
    variables = {"PYTHONPATH": PACKAGE, "PYTHONPYCACHEPREFIX": None, "PYTHONDONTWRITEBYTECODE": 1}
    assert run.command(PYTHON, *start, "-c", "print(__debug__)", **variables).out == "False\n"


def test_the_module_says_what_is_wrong(run):
    assert as_module(run, status=2).err.startswith("Usage: python -m updraft")
    without_site = run.command(PYTHON, "-Sm", "updraft", "x.py", status=1, PYTHONPATH=PACKAGE)
    assert "call updraft.enable()" in without_site.err
    shutil.copytree(PACKAGE / "updraft", run.folder / "updraft")
    assert "libupdraft.so" in as_module(run, "x.py", status=1).err
