"""numpy.fft, scipy.fft and scipy.fftpack. fft_sweep.py compares them with the originals."""

import json

import pytest
from conftest import BUILD, TESTS, skip_without

ROUTINES = {
    f"python_{stem}_{width}" for stem in ("fft", "rfft", "irfft", "dct") for width in ("f32", "f64")
}


@pytest.fixture(autouse=True)
def with_scipy():
    skip_without("scipy")


def test_seeded_calls_differ_from_the_originals_only_by_rounding(run):
    assert set(run(TESTS / "fft_sweep.py", 0, 900, 9).gpu) == ROUTINES


@pytest.mark.slow
@pytest.mark.parametrize(("calls", "longest", "devices"), [(10000, 9, 1), (600, 36, 3)])
def test_many_more_seeded_calls_do_too(run, calls, longest, devices):
    done = run(TESTS / "fft_sweep.py", 1, calls, longest, UPDRAFT_TEST_DEVICES=devices)
    assert set(done.gpu) == ROUTINES


def test_only_what_is_given_goes_up_and_several_axes_cross_once(run, tmp_path):
    source = """
        import numpy as np, scipy.fft
        np.fft.fftn(np.ones((10, 20, 30), "f"))
        np.fft.irfft2(np.ones((50, 60), "D"), (20, 30))
        scipy.fft.rfftn(np.ones((5, 6)), (40, 50))
    """
    run(source, UPDRAFT_REPORT=tmp_path / "kept.json")
    [device] = json.loads((tmp_path / "kept.json").read_text())["devices"]
    assert device["bytes_up"] == 6000 * 4 + 20 * 16 * 16 + 30 * 8
    assert device["bytes_down"] == 6000 * 8 + 600 * 8 + 40 * 26 * 16


@pytest.mark.parametrize(
    "variables", [{"UPDRAFT_TEST_DEVICES": 3}, {"UPDRAFT_GPU_MEMORY": "96KiB"}], ids=str
)
def test_a_transform_that_is_divided_keeps_its_scale_direction_and_types(run, variables):
    source = """
        import numpy as np, scipy.fft, updraft
        x = np.random.default_rng(0).random((120, 112))
        z = (x + 1j * x[::-1]).astype("F")
        calls = [
            lambda: np.fft.ifft2(x.astype("f")), lambda: np.fft.irfft2(x, (120, 222), norm="ortho"),
            lambda: np.fft.irfft2(z), lambda: np.fft.ifft(z.ravel().astype("D")),
            lambda: np.fft.rfft(x.ravel(), norm="ortho"), lambda: np.fft.irfft(x.flat[:8193] + 0j),
            lambda: scipy.fft.hfft2(z), lambda: scipy.fft.ihfftn(x.reshape(10, 12, -1)),
            lambda: scipy.fft.idctn(x, norm="ortho"),
        ]
        for call in calls:
            ours = call()
            with updraft.mode("cpu"):
                theirs = call()
            error = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
            assert error < 8 * np.finfo(theirs.dtype).eps, calls.index(call)
    """
    assert run(source, **variables).gpu.total() == 9


def test_single_precision_is_computed_in_double_as_in_numpy(run):
    source = """
        import numpy as np
        x = np.random.default_rng(0).random(4099, "f")
        assert np.array_equal(np.fft.fft(x), np.fft.fft(x.astype("d")).astype("F"))
        assert np.array_equal(np.fft.rfft(x), np.fft.rfft(x.astype("d")).astype("F"))
    """
    assert run(source).gpu.total() == 4


def test_small_calls_are_not_seen_and_large_ones_go_by_the_model(run):
    source = """
        import numpy as np, scipy.fft, updraft
        from updraft._hooks import _fft
        np.fft.fft(np.ones(8))
        describe, _fft.describe = _fft.describe, None
        for module in np.fft, scipy.fft:
            module.fft(np.ones((8, 8)), 16), module.irfftn(np.ones((8, 8)), (9, 9), (0, 1))
        scipy.fft.dct(np.ones(8)), scipy.fft.dstn(np.ones(8))
        _fft.describe = describe
        assert not updraft.report().routines

        updraft.enable(count_cpu_calls=True)
        np.fft.fft2(np.ones((8, 8)))
        np.fft.fft2(np.ones((512, 512)))
        print(updraft.report().routines["python_fft_f64"]["cpu_reasons"])
    """
    done = run(source, UPDRAFT_MODE="auto", UPDRAFT_REPORT=None)
    assert done.out == "{'too_small': 1, 'start_up': 1}\n"


def test_a_threshold_counts_the_points_after_padding(run):
    source = """
        import numpy as np, scipy.fft, updraft
        for n in 63, 64, 64:
            np.fft.rfft(np.ones(4), n), scipy.fft.rfft2(np.ones((4, 4)), (n // 8, 8))
            scipy.fft.dct(np.ones(n))
        print({name: row["gpu_calls"] for name, row in updraft.report().routines.items()})
    """
    variables = {"UPDRAFT_MODE": "auto", "UPDRAFT_REPORT": None}
    done = run(source, UPDRAFT_THRESHOLDS="python_rfft=64", **variables)
    assert done.out == "{'python_rfft_f64': 4}\n"


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("python_fft_f64 4096 4096", "GPU"),
        ("python_dct_f64 4096 4096", "GPU"),
        ("python_irfft_f32 1000003", "GPU"),
        ("python_rfft_f32 256 256", "CPU"),
        ("python_rfft_f32 64 --batch 2048", "CPU"),
    ],
)
def test_the_model_takes_the_routes_that_were_timed_to_be_faster(run, question, answer):
    done = run.command(BUILD / "updraft", "explain", *question.split(), UPDRAFT_MODE="auto")
    assert done.out.splitlines()[1].split()[1].startswith(answer)


def test_a_call_that_is_too_short_to_gain_is_described_once_in_each_mode(run):
    source = """
        import numpy as np, scipy.fft, updraft
        from updraft._hooks import _fft
        offers, offer = [], _fft._offer
        _fft._offer = lambda *arguments: offers.append(1) or offer(*arguments)
        a = np.ones((1024, 64), "f")
        np.fft.fft(a[0])
        for mode in "auto", "auto", "auto", "gpu":
            offers.clear()
            with updraft.mode(mode):
                scipy.fft.rfft(a)
            print(len(offers), end=" ")
        print(updraft.report().routines["python_rfft_f32"]["gpu_calls"])
    """
    assert run(source, UPDRAFT_MODE="auto", UPDRAFT_REPORT=None).out == "1 0 0 1 1\n"


def test_what_builds_on_them_is_offloaded(run):
    source = """
        import numpy as np, scipy.signal, updraft
        x = np.random.default_rng(0).random((40, 50))
        both = lambda: [scipy.signal.fftconvolve(x, x[:5, :5]), scipy.signal.welch(x.ravel())[1]]
        ours = both()
        updraft.disable()
        for each in zip(ours, both()):
            np.testing.assert_allclose(*each, rtol=1e-12)
    """
    done = run(source)
    assert done.gpu["python_rfft_f64"] >= 3 and done.gpu["python_irfft_f64"] == 1


def test_functions_keep_their_identity_and_earlier_names_are_caught(run):
    source = """
        import inspect, pickle, numpy as np, scipy.fftpack, updraft
        from numpy.fft import fft2, irfftn, rfftn
        from scipy.fft import dctn
        functions = [fft2, irfftn, rfftn, dctn, scipy.fftpack.rfft]
        ways = pickle.dumps, inspect.signature, inspect.getsource
        look = lambda: [way(function) for way in ways for function in functions]
        before, code = look(), irfftn.__wrapped__.__code__
        updraft.enable()
        assert look() == before and np.fft.irfftn is irfftn and not updraft._registry.declined
        for function in functions:
            function(np.ones((6, 6)))
        updraft.disable()
        assert irfftn.__wrapped__.__code__ is code
    """
    assert run.plain(source).gpu.total() == 5


def test_values_that_are_not_finite_and_many_axes_are_left_to_the_originals(run):
    source = """
        import numpy as np, scipy.fft
        a = np.ones((600, 256), "D")
        a[-1] = 1e308
        with np.errstate(all="ignore"):
            np.fft.fft(a, out=a)
        assert (a[:-1, 0] == 256).all() and not a[:-1, 1:].any() and np.isinf(a[-1, 0])
        with np.errstate(under="raise"):
            np.fft.rfft(np.ones(8))
        assert scipy.fft.dctn(np.ones((2, 2, 2, 2))).flat[0] == 256
        assert np.fft.fftn(np.ones((2, 2, 2, 2), "f")).flat[0] == 16
    """
    done = run(source)
    assert done.gpu == {"python_fft_f32": 4}
    assert done.reasons["python_fft_f64"] == {"numerical": 1}
    assert done.reasons["python_dct_f64"] == {"rank": 1}


@pytest.mark.parametrize(
    "call",
    [
        "np.fft.ifft(a, out=a)",
        "scipy.fft.dctn(a.real, axes=(1, 2), norm='ortho', overwrite_x=True)",
        "np.fft.irfft2(a[0, :9], (10, 600))",
    ],
)
def test_a_device_may_fail_at_any_point(run, call):
    source = f"""
        import itertools, os, numpy as np, scipy.fft, updraft
        a = np.random.default_rng(0).random((5, 128, 512)).view("D")
        if os.fork() == 0:
            updraft.disable()
            np.save("expected", {call})
            os._exit(0)
        os.wait()
        expected = np.load("expected.npy")

        def ends_on_gpu(variable, value):
            if os.fork() == 0:
                os.environ[variable] = str(value)
                is_right = abs({call} - expected).max() < 1e-14 * abs(expected).max()
                [row] = updraft.report().routines.values()
                os._exit(row["gpu_calls"] if is_right else 2)
            status = os.waitstatus_to_exitcode(os.wait()[1])
            assert status in (0, 1), (variable, value)
            return status

        failures = next(n for n in itertools.count(1) if ends_on_gpu("UPDRAFT_TEST_FAIL_AT", n)) - 1
        assert failures > 6
        assert expected.nbytes < 2**20 or not ends_on_gpu("UPDRAFT_TEST_FAIL_AFTER_MIB", 1)
    """
    run(source, UPDRAFT_BACKEND=BUILD / "tests/libupdraft_host_devices.so")


def test_other_threads_run_meanwhile_and_ctrl_c_interrupts(run):
    source = """
        import os, signal, sys, threading, numpy as np, updraft
        np.fft.fft(np.ones(8))
        a = np.ones((2000, 257))
        sys.setswitchinterval(100)
        has_begun = threading.Lock()
        has_begun.acquire()
        interrupt = lambda: has_begun.acquire() and os.kill(os.getpid(), signal.SIGINT)
        threading.Thread(target=interrupt).start()
        try:
            has_begun.release()
            np.fft.fft(a)
        except KeyboardInterrupt:
            print("interrupted", np.fft.fft(np.ones(8))[0])
    """
    done = run(source)
    assert done.out == "interrupted (8+0j)\n" and done.gpu == {"python_fft_f64": 3}


@pytest.mark.slow
@pytest.mark.parametrize("module", ["numpy.fft", "scipy.fft", "scipy.fftpack", "scipy.signal"])
def test_their_own_tests_pass(run, module):
    skip_without("hypothesis")
    skip_without(module.replace(".", "/") + "/tests")  # conda-forge packages SciPy's apart.
    # These pin SciPy's own rounding; see docs/limits.md.
    chosen = (
        "not test_roundtrip_scaling and not (test_czt and test_1D)"
        " and not test_from_win_equals_dual_unitary and not (TestSingleIFFT and test_djbfft)"
        " and not test_multiprocess"
    )
    done = run.python(
        *("-m", "pytest", "-q", "-p", "no:cacheprovider", "-m", "not slow", "-k", chosen),
        *("--pyargs", module),
        UPDRAFT_MODE="auto",
        UPDRAFT_THRESHOLDS="fft=always",
    )
    stems = ["fft", "rfft", "irfft"] + ["dct"] * module.startswith("scipy.fft")
    assert all(done.gpu[f"python_{stem}_f64"] > 0 for stem in stems)
