"""numpy.linalg, scipy.linalg and `a.T @ a`, taken whole."""

import os

import pytest
from conftest import TESTS, skip_without

PROGRAMS = TESTS.parent / "programs/python/linalg"
IS_ON_GPU = bool(os.environ.get("UPDRAFT_TEST_CUDA"))
needs_host_devices = pytest.mark.skipif(IS_ON_GPU, reason="it steers the host devices")


@pytest.mark.parametrize(
    ("order", "step"),
    [(9, 3), *(pytest.param(*each, marks=pytest.mark.slow) for each in ((9, 1), (140, 6)))],
)
@pytest.mark.parametrize("package", ["numpy", "scipy"])
def test_nothing_differs_from_the_original(run, package, order, step):
    skip_without(package)
    done = run(PROGRAMS / f"in_{package}.py", order, step)
    assert done.gpu.total() > 200


def test_the_package_may_be_imported_afresh(run):
    done = run("""
        import sys, numpy as np
        for name in [name for name in sys.modules if name.startswith("updraft")]:
            del sys.modules[name]
        import updraft
        updraft.enable()
        a = np.eye(3) + 1
        assert np.allclose(a.T @ a, np.eye(3) + 5)
        assert np.allclose(np.linalg.qr(a, "r")[0, 0] ** 2, 6)
        assert np.fft.fft(a[0])[0] == 4
    """)
    assert done.gpu == {"dsyrk": 1, "dgeqrf": 1, "python_fft_f64": 1}


def test_a_complex_determinant_overflows_as_in_the_original(run):
    skip_without("scipy")
    done = run("""
        import numpy as np, scipy.linalg, updraft
        a = (np.eye(9) + 0.1) * (1e60 + 1e60j)
        own = scipy.linalg.det(a)
        updraft.disable()
        assert repr(own) == repr(scipy.linalg.det(a))
    """)
    assert done.gpu["zgetrf"] > 0


def test_the_functions_stay_the_same_objects(run):
    skip_without("scipy")
    done = run.plain("""
        import inspect, pickle, traceback
        import numpy as np
        import updraft
        from numpy.linalg import inv
        from scipy.linalg import solve, solve_triangular

        class Foreign:
            def __array_function__(self, function, *rest):
                return function

        def looks():
            try:
                inv(np.ones((2, 3)))
            except np.linalg.LinAlgError as error:
                frames = [tuple(frame) for frame in traceback.extract_tb(error.__traceback__)]
            return frames, inv(Foreign()), [
                (inspect.signature(f), inspect.getsource(f), f.__doc__, pickle.dumps(f))
                for f in (inv, solve, solve_triangular)
            ]

        before, code = looks(), solve.__code__
        updraft.enable()
        assert looks() == before and solve.__code__ is not code
        a = np.eye(5) + 1
        solve(a, a), np.linalg.qr(a)
        updraft.disable()
        assert solve.__code__ is code
        updraft.enable()
        solve(a, a), a.T @ a
    """)
    assert done.gpu == {"dgesv": 2, "dgeqrf": 1, "dsyrk": 1}


def test_changed_source_is_left_alone(run):
    done = run.plain("""
        import numpy as np
        import updraft
        code = np.linalg.det.__wrapped__.__code__
        np.linalg.det.__wrapped__.__code__ = code.replace(co_names=(*code.co_names, "other"))
        updraft.enable()
        np.linalg.qr(np.eye(5) + 1)
        print(updraft.report())
    """)
    assert "numpy.linalg is not hooked: the source of det has changed" in done.out
    assert done.gpu == {"dgeqrf": 1, "dorgqr": 1}


@needs_host_devices
@pytest.mark.parametrize("call", ["np.linalg.solve(a, a)", "np.linalg.inv(stack)", "a.T @ a"])
def test_the_original_takes_over_from_a_failed_device(run, call):
    script = f"""
        import os
        import numpy as np
        import updraft
        a = np.random.default_rng(0).random((150, 150)) + 150 * np.eye(150)
        stack, given = a.reshape(-1, 5, 5), a.copy()
        with updraft.mode("cpu"):
            expected = {call}
        for point in range(1, 200, 2):
            if os.fork() == 0:
                os.environ["UPDRAFT_TEST_FAIL_AT"] = str(point)
                assert np.allclose({call}, expected) and (a == given).all()
                (row,) = updraft.report().routines.values()
                assert row["gpu_calls"] + row["cpu_calls"] == 1
                os._exit(10 + row["gpu_calls"])
            status = os.waitstatus_to_exitcode(os.wait()[1])
            print(status)
            if status != 10:
                break
    """
    *failed, last = run(script).out.split()
    assert len(failed) > 1 and last == "11"


def test_a_declined_call_is_offered_once(run):
    done = run(
        """
        import numpy as np
        a = np.eye(600) + 1
        np.linalg.qr(a), np.linalg.inv(a[:8, :8]), np.linalg.inv(a[:8, :8]), a.T @ a
        """,
        UPDRAFT_MODE="auto",
        UPDRAFT_DRY_RUN=1,
    )
    assert not done.gpu and done.cpu == {"dgeqrf": 1, "dgesv": 2, "dsyrk": 1}


def test_many_tiny_matrices_are_worth_a_device(run):
    script = """
        import numpy as np
        a = np.tile(np.eye(3) + 1, (300_000, 1, 1))
        np.linalg.inv(a)
    """
    done = run(script, UPDRAFT_MODE="auto", UPDRAFT_DRY_RUN=1)
    assert done.reasons["dgesv"] == {"start_up": 1}


def test_small_calls_never_leave_numpy(run):
    script = """
        import sys
        import numpy as np
        a = np.eye(8)
        np.linalg.solve(a, a)
        files = set()
        sys.setprofile(lambda frame, *rest: files.add(frame.f_code.co_filename))
        np.linalg.solve(a, a)
        sys.setprofile(None)
        assert any("linalg" in file for file in files)
        assert not any("_hooks" in file for file in files), files
    """
    run(script, UPDRAFT_MODE="auto")


def test_other_threads_run_and_an_interrupt_arrives(run):
    done = run("""
        import os, signal, sys, threading
        import numpy as np
        from updraft._hooks import _lapack
        a = np.eye(200) + 1
        has_begun, offer = threading.Event(), _lapack._offer
        _lapack._offer = lambda *given: has_begun.set() or offer(*given)
        threading.Thread(
            target=lambda: has_begun.wait() and os.kill(os.getpid(), signal.SIGINT)
        ).start()
        # Python then lets the other thread in only if the call gives way.
        sys.setswitchinterval(1000)
        try:
            np.linalg.inv(a)
        except KeyboardInterrupt:
            print("interrupted")
        np.linalg.cholesky(a)
    """)
    assert done.out == "interrupted\n" and done.gpu == {"dgesv": 1, "dpotrf": 1}


def test_a_matrix_times_its_transpose(run):
    done = run("""
        import numpy as np
        import updraft
        rng = np.random.default_rng(0)
        for dtype in map(np.dtype, "fdFD"):
            a = (rng.random((40, 60)) + (1j if dtype.kind == "c" else 0)).astype(dtype)
            # NumPy itself would not call syrk for these strides.
            for x in (a[::-1, ::2], a[::2, ::-3].T):
                with updraft.mode("cpu"):
                    expected = x.T @ x
                for c in (x.T @ x, np.matmul(x.T, x, out=np.empty_like(expected, order="F"))):
                    assert (c == c.T).all() and c.dtype == dtype
                    assert np.allclose(c, expected, rtol=100 * np.finfo(dtype).eps, atol=1e-4)
        a = rng.random((3, 1100))
        a[1, 5] = np.nan
        c = a.T @ a
        assert np.allclose(c, np.einsum("ki,kj->ij", a, a), equal_nan=True)
        square = a[:, :3].copy()
        expected = np.einsum("ki,kj->ij", square, square)
        assert np.allclose(np.matmul(square.T, square, out=square), expected)
    """)
    assert done.gpu == {"ssyrk": 4, "dsyrk": 6, "csyrk": 4, "zsyrk": 4}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tests", "routines"),
    [
        ("numpy.linalg", "dgesv dpotrf dgeqrf dsyevd dgeev dgesdd dgelsd dgetrf"),
        ("scipy.linalg.tests.test_basic", "dgesv dposv dsysv dgetri dtrtrs dgelsd dgetrf"),
        ("scipy.linalg.tests.test_decomp", "dgeqrf dsyevr dsygvd dgeev dgesdd"),
        ("scipy.linalg.tests.test_decomp_lu", "dgetrf dgetrs"),
        ("scipy.linalg.tests.test_decomp_cholesky", "dpotrf"),
    ],
)
def test_their_own_tests_pass(run, tests, routines):
    skip_without("/".join([*tests.split(".")[:2], "tests"]))  # conda-forge packages SciPy's apart.
    options = ["-qx", "-p", "no:cacheprovider", "-m", "not slow"]
    # These demand that LAPACK destroy A, which a device leaves as it is.
    options += ["-k", "not test_overwrite_reg and not ((TestSVD or gelsd) and test_overwrite)"]
    done = run.python("-m", "pytest", *options, "--pyargs", tests)
    assert set(routines.split()) <= set(done.gpu)
