"""The functions of the package, with no preload."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from conftest import BUILD, ENVIRONMENT, PYTHON

PRODUCT = """
import numpy, updraft

def product():
    assert (numpy.ones((30, 20)) @ numpy.ones((20, 10)) == 20).all()
"""


@pytest.mark.parametrize(
    "start",
    [
        "updraft.enable(); import numpy, scipy.linalg",
        "import numpy; updraft.enable(); import scipy.linalg",
        "import numpy, scipy.linalg; updraft.enable(); updraft.enable()",
    ],
)
@pytest.mark.parametrize("mode", ["cpu", "gpu"])
def test_numpy_and_scipy_keep_their_integer_widths(run, start, mode):
    """In the wheels, NumPy has 64-bit pivots and SciPy 32-bit ones, from different libraries."""
    source = f"""
        import updraft
        {start}
        a = numpy.random.default_rng(0).random((40, 40))
        x = numpy.linalg.solve(a, a[:, :3])
        lu, pivots, info = scipy.linalg.lapack.dgetrf(a)
        y, info = scipy.linalg.lapack.dgetrs(lu, pivots, a[:, :3])
        assert numpy.allclose(a @ x, scipy.linalg.blas.sgemm(1, a, y), atol=1e-5)
        assert numpy.allclose(x, numpy.eye(40, 3))
    """
    done = run.plain(source, UPDRAFT_MODE=mode)
    calls = done.gpu if mode == "gpu" else done.cpu
    assert all(calls[name] >= 1 for name in ["dgemm", "sgemm", "dgesv", "dgetrf", "dgetrs"])
    assert not (done.cpu if mode == "gpu" else done.gpu)


def test_each_object_keeps_its_own_library_for_one_name(run):
    """Each plug-in's call is a jump, so only the slot tells whose it is."""
    for name, result, binding in ("a", 1, "now"), ("b", 2, "lazy"):
        run.script(f"double ddot_(void) {{ return {result}; }}", "blas.c")
        run.script("double ddot_(void); double call(void) { return ddot_(); }", "user.c")
        compiler = ["cc", "-O2", "-shared", "-fPIC"]
        run.command(*compiler, "blas.c", "-o", f"blas_{name}.so")
        link = [f"./blas_{name}.so", f"-Wl,-z,relro,-z,{binding}"]
        run.command(*compiler, "user.c", "-o", f"{name}.so", *link)
    source = """
        import ctypes, updraft
        calls = [ctypes.CDLL(f"./{name}.so").call for name in "ab"]
        updraft.enable()
        for call in 2 * calls:
            call.restype = ctypes.c_double
            print(call(), end=" ")
    """
    assert run.plain(source).out == "1.0 2.0 1.0 2.0 "


def test_fftw_is_rebound_and_its_earlier_plans_still_run(run):
    if not any(ENVIRONMENT.glob("lib/*/site-packages/pyfftw")):
        pytest.skip("this environment has no pyFFTW")
    done = run.plain("""
        import numpy, pyfftw.builders, updraft
        early = pyfftw.builders.fft(numpy.ones(64, complex))
        updraft.enable()
        assert early()[0] == pyfftw.builders.fft(numpy.ones(64, complex))()[0] == 64
    """)
    assert (done.gpu, done.reasons["fftw_other"]) == ({"fftw_dft": 1}, {"foreign_plan": 1})


def test_enabling_is_safe_while_other_threads_multiply(run):
    source = """
import threading
done = threading.Event()
def work():
    while not done.is_set():
        product()
    product()
threads = [threading.Thread(target=work) for _ in range(2)]
for thread in threads:
    thread.start()
updraft.enable()
done.set()
"""
    done = run.plain(PRODUCT + source)
    assert done.err == "" and done.gpu["dgemm"] >= 2


def test_modes_nest_and_disable_overrules_them(run):
    source = """
def route():
    count = lambda: updraft.report().routines.get("dgemm", {}).get("gpu_calls", 0)
    before = count()
    product()
    print("gpu" if count() > before else "cpu", end=" ")

route()
updraft.enable()
route()
try:
    with updraft.mode("cpu"):
        route()
        with updraft.mode("gpu"):
            route()
        route()
        with updraft.mode("fast"):
            pass
except ValueError:
    route()
with updraft.mode("auto"):
    route()
    updraft.disable()
route()
with updraft.mode("gpu"):
    route()
updraft.enable()
route()
"""
    assert run.plain(PRODUCT + source).out == "cpu gpu cpu gpu cpu gpu cpu cpu cpu gpu "


def test_the_report_shows_the_totals_so_far(run):
    source = """
for counts in False, True:
    updraft.enable(count_cpu_calls=counts)
    product()
    with updraft.mode("cpu"):
        product()
    print(updraft.report(), end="\\f")
updraft._registry.declined["<b>x</b>"] = "a & b"
print(updraft.report()._repr_html_())
"""
    first, second, html = run.plain(PRODUCT + source, UPDRAFT_REPORT=None).out.split("\f")
    assert re.findall(r"dgemm +(\w+) +(\d+)", first) == [("GPU", "1")]
    assert re.findall(r"dgemm +(\w+) +(\d+)", second) == [("GPU", "2"), ("CPU", "1")]
    assert "count_cpu_calls=True" in first and "count_cpu_calls=True" not in second
    assert [[cell.text for cell in row][:4] for row in ElementTree.XML(html).iter("tr")] == [
        ["routine", "route", "calls", "time"],
        ["dgemm", "GPU", "2", re.search(r"GPU +2 +(\S+ \S+)", second)[1]],
        ["dgemm", "CPU", "1", re.search(r"CPU +1 +(\S+ \S+)", second)[1]],
        [None, None, "1", "the mode is cpu"],
        ["<b>x</b> is not hooked: a & b"],
    ]


def test_another_copy_of_the_library_is_refused(run):
    other = shutil.copy(BUILD / "libupdraft.so", run.folder)
    source = """
try:
    updraft.enable()
except OSError as error:
    print(error)
product()
"""
    done = run.plain(PRODUCT + source, LD_PRELOAD=other)
    assert "another copy of Updraft" in done.out and done.gpu == {"dgemm": 1}


@pytest.mark.slow
def test_ipython_loads_it_as_an_extension(run):
    if subprocess.run([PYTHON, "-B", "-c", "import IPython"], capture_output=True).returncode:
        pytest.skip("this environment has no IPython")
    source = """
from IPython import InteractiveShell
shell = InteractiveShell.instance()
for magic in "load_ext", "unload_ext":
    shell.run_line_magic(magic, "updraft")
    product()
print(*sorted(shell.display_formatter.format(updraft.report())[0]))
"""
    done = run.plain(PRODUCT + source)
    assert (done.out, done.gpu, done.cpu) == ("text/html text/plain\n", {"dgemm": 1}, {"dgemm": 1})
