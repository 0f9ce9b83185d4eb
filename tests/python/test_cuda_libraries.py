"""The environment's own CUDA libraries, played by stand-ins, are preferred to the toolkit's."""

import re

import pytest
from conftest import BUILD

MODULE = BUILD / "libupdraft_cuda.so"
pytestmark = pytest.mark.skipif(not MODULE.exists(), reason="the build has no CUDA module")

SCRIPT = """
    import ctypes, os, sys
    sys.path += ["", os.path.abspath("site [1]")]
    sys.prefix = os.path.abspath("env")
    import numpy
    loaded = lambda: {line.split(None, 5)[-1].strip() for line in open("/proc/self/maps")}
    if len(sys.argv) > 1:
        ctypes.CDLL(sys.argv[1])
    before = loaded()
    numpy.ones((30, 20)) @ numpy.ones((20, 10))
    print(*(path for path in loaded() - before if "/libcu" in path), sep="\\n")
"""


@pytest.fixture
def names(run):
    """Of cuBLAS and cuSOLVER, whose major version is cuFFT's."""
    needed = run.command("readelf", "-d", MODULE).out
    cublas, cufft = (re.search(rf"lib{name}\.so\.\d+", needed)[0] for name in ["cublas", "cufft"])
    return cublas, cufft.replace("cufft", "cusolver")


def stand_in(run, path, source=""):
    path = run.folder / path
    path.parent.mkdir(parents=True, exist_ok=True)
    code = run.script(source, "library.c")
    run.command("cc", "-shared", "-fPIC", code, f"-Wl,-soname,{path.name}", "-o", path)
    return str(path)


def loaded_by_an_offload(run, *arguments):
    done = run(run.script(SCRIPT, "scripts/offload.py"), *arguments)
    assert (done.gpu, done.err) == ({"dgemm": 1}, "")
    return set(filter(None, done.out.splitlines()))


def test_wheels_come_before_conda_and_other_versions_and_the_working_folder_are_ignored(run, names):
    cublas, cusolver = names
    (run.folder / "env/conda-meta").mkdir(parents=True)
    stand_in(run, f"env/lib/{cublas}")
    stand_in(run, f"nvidia/cublas/lib/{cublas}")
    stand_in(run, "site [1]/nvidia/cusolver/lib/libcusolver.so.1")
    wanted = {
        stand_in(run, f"site [1]/nvidia/cublas/lib/{cublas}"),
        stand_in(run, f"env/lib/{cusolver}"),
    }
    assert loaded_by_an_offload(run) == wanted


def test_one_that_is_already_loaded_or_lacks_a_symbol_is_not_loaded(run, names):
    cublas, cusolver = names
    stand_in(run, f"site [1]/nvidia/cu/lib/{cublas}")
    stand_in(run, f"site [1]/nvidia/cu/lib/{cusolver}", "void newer(); void f() { newer(); }")
    assert loaded_by_an_offload(run, stand_in(run, f"elsewhere/{cublas}")) == set()
