"""The functions of the package, with no preload."""

import re
import shutil
from xml.etree import ElementTree

import pytest
from conftest import BUILD, skip_without

PRODUCT = """
import numpy, updraft

def product():
    assert (numpy.ones((30, 20)) @ numpy.ones((20, 10)) == 20).all()
"""


@pytest.mark.parametrize(
    ("start", "mode"),
    [
        ("updraft.enable(); import numpy, scipy.linalg", "gpu"),
        ("import numpy; updraft.enable(); import scipy.linalg", "gpu"),
        ("import numpy, scipy.linalg; updraft.enable(); updraft.enable()", "gpu"),
        ("import numpy, scipy.linalg; updraft.enable()", "cpu"),
    ],
)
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


def test_level_2_is_taken_from_packages_that_were_imported_earlier(run):
    source = """
        import numpy, scipy.linalg, updraft
        updraft.enable()
        a = numpy.tril(numpy.arange(1.0, 26).reshape(5, 5))
        x = numpy.arange(10.0)[::2]
        y = a @ x
        assert (y == (a * x).sum(axis=1)).all()
        assert numpy.allclose(scipy.linalg.blas.dtrsv(a, y, lower=1), x)
    """
    done = run.plain(source, UPDRAFT_THRESHOLDS="level2=always")
    assert done.gpu == {"dgemv": 1, "dtrsv": 1}


def test_each_object_keeps_the_function_that_it_was_bound_to(run):
    """Each plug-in's call is a jump, so only its slot tells whose it is. The third plug-in was
    bound to a global library instead of its own."""
    run.script("double ddot_(void) { return RESULT; }", "blas.c")
    user = "double ddot_(void); double call(void) { return ddot_(); } void* slot = ddot_;"
    run.script(user, "user.c")
    compiler = ["cc", "-O2", "-shared", "-fPIC", "-Wl,-z,relro,-z,now"]
    for number in 1, 2, 3:
        run.command(*compiler, f"-DRESULT={number}", "blas.c", "-o", f"blas{number}.so")
        run.command(*compiler, "user.c", f"./blas{number}.so", "-o", f"user{number}.so")
    source = """
        import ctypes, updraft
        users = [ctypes.CDLL("./user1.so"), ctypes.CDLL("./user2.so")]
        ctypes.CDLL("./blas1.so", ctypes.RTLD_GLOBAL)
        users.append(ctypes.CDLL("./user3.so"))
        slots = lambda: [ctypes.c_void_p.in_dll(user, "slot").value for user in users]
        before = slots()
        updraft.enable()
        assert not set(before) & set(slots()) and slots()[0] == slots()[2]
        for user in 2 * users:
            user.call.restype = ctypes.c_double
            print(user.call(), end=" ")
    """
    assert run.plain(source).out == 2 * "1.0 2.0 1.0 "


@pytest.mark.slow
def test_their_own_tests_of_blas_pass_after_a_late_enable(run):
    skip_without("pytest")
    skip_without("scipy/linalg/tests")  # conda-forge packages them apart.
    done = run.plain("""
        import numpy, pytest, scipy.linalg, sys, updraft
        updraft.enable()
        modules = ["numpy._core.tests.test_multiarray", "scipy.linalg.tests.test_blas"]
        selection = ["-m", "not slow", "-k", "matmul or dot or test_blas"]
        sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", *selection, "--pyargs", *modules]))
    """)
    assert all(done.gpu[name] > 0 for name in ["sgemm", "zgemm", "dsyrk", "dsymm", "dtrsm"])


def test_fftw_is_rebound_and_its_earlier_plans_still_run(run):
    skip_without("pyfftw")
    done = run.plain("""
        import numpy, pyfftw.builders, updraft
        early = pyfftw.builders.fft(numpy.ones(64, complex))
        updraft.enable()
        assert early()[0] == pyfftw.builders.fft(numpy.ones(64, complex))()[0] == 64
    """)
    assert (done.gpu, done.reasons["fftw_other"]) == ({"fftw_dft": 1}, {"foreign_plan": 1})


def test_an_fftw_that_comes_later_keeps_its_own_version(run):
    skip_without("pyfftw")
    source = "import pyfftw; print(pyfftw.fftw_version)"
    assert run.plain("import updraft; updraft.enable(); " + source).out == run.plain(source).out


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
    (run.folder / "libupdraft_cuda.so").symlink_to(BUILD / "libupdraft_cuda.so")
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
    skip_without("IPython")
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
