"""Runs a function of numpy.linalg or scipy.linalg on a device and on the CPU, and compares all."""

import itertools
import sys
import warnings
from collections import Counter

import numpy as np
import updraft
from updraft._hooks import _lapack

DTYPES = [np.dtype(code) for code in "dfDF"]
LAYOUTS = {
    "C": np.ascontiguousarray,
    "F": np.asfortranarray,
    "gaps": lambda a: np.repeat(a, 2, -1)[..., ::2],
    "F with gaps": lambda a: np.asfortranarray(np.repeat(a, 2, 0))[::2],
    "reversed": lambda a: np.flip(np.flip(a).copy()),
}
# The order of most matrices.
N = int(sys.argv[1]) if len(sys.argv) > 1 else 9

rng = np.random.default_rng(0)
# Whether each offer was taken. The report cannot tell a whole function from its routine alone.
offers = []
_offer = _lapack._offer
_lapack._offer = lambda *given: offers.append(_offer(*given)) or offers[-1]


def matrix(dtype, *shape):
    values = rng.uniform(-1, 1, shape) + (1j * rng.uniform(-1, 1, shape) * (dtype.kind == "c"))
    return (values if dtype.kind == "c" else values.real).astype(dtype)


def dominant(dtype, *shape):
    """Either half stands for a different definite matrix, with eigenvalues that lie well apart."""
    n = shape[-1]
    a = matrix(dtype, *shape) / n**0.5
    a[..., range(n), range(n)] = np.linspace(4, 12, n)
    return a


def pivoted(dtype, *shape):
    return np.ascontiguousarray(dominant(dtype, *shape)[..., rng.permutation(shape[-2]), :])


def forms():
    """Each type, and how to lay out an array."""
    return itertools.product(DTYPES, LAYOUTS.values())


def letter(dtype):
    return {"f": "s", "d": "d", "F": "c", "D": "z"}[dtype.char]


def routes():
    rows = updraft.report().routines
    return [Counter({name: rows[name][key] for name in rows}) for key in ("gpu_calls", "cpu_calls")]


def leaves(value):
    if isinstance(value, tuple):
        return [leaf for part in value for leaf in leaves(part)]
    return [value]


def outcome(function, arguments, options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments, **options)
        except Exception as error:
            result = error
    return result, [(w.category, str(w.message), w.filename, w.lineno) for w in caught]


def assert_alike(ours, theirs, epsilon, up_to_signs):
    assert type(ours) is type(theirs), (type(ours), type(theirs))
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair, epsilon, up_to_signs)
    elif isinstance(theirs, np.ndarray | np.generic):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), (ours, theirs)
        assert ours.flags.writeable == theirs.flags.writeable
        for order in ("C_CONTIGUOUS", "F_CONTIGUOUS"):
            assert ours.flags[order] or not theirs.flags[order], (ours.strides, theirs.strides)
        if theirs.dtype.kind not in "fc":
            return np.testing.assert_array_equal(ours, theirs)
        if up_to_signs:
            ours, theirs = (np.sort(abs(np.atleast_1d(each))) for each in (ours, theirs))
        else:
            np.testing.assert_array_equal(ours == 0, theirs == 0)
        size = np.max(np.abs(np.asarray(theirs)), initial=0, where=np.isfinite(theirs))
        tolerance = 30 * N ** (2 if up_to_signs else 1) * max(epsilon, np.finfo(theirs.dtype).eps)
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * size)
    else:
        assert str(ours) == str(theirs), (ours, theirs)


def check(expected, function, *arguments, up_to_signs=False, **options):
    """`expected` is the routine that takes it whole, or a count of such; "rejected", if a device
    leaves it all to the CPU; "offered", for either; or "original", if it is not offered."""
    inputs = [each for each in leaves(arguments) if isinstance(each, np.ndarray)]
    copies = [each.copy() for each in inputs]
    with updraft.mode("cpu"):
        theirs, their_warnings = outcome(function, arguments, options)
    offers.clear()
    before = routes()
    ours, our_warnings = outcome(function, arguments, options)
    gpu, cpu = (now - then for now, then in zip(routes(), before, strict=True))
    try:
        if expected == "original":
            assert offers == []
        elif expected == "offered":
            assert len(offers) == 1
        elif expected == "rejected":
            assert offers == [False] and not gpu and cpu.total() == 1, (offers, gpu, cpu)
        else:
            calls = Counter([expected] if isinstance(expected, str) else expected)
            assert offers == [True] * calls.total() and gpu == calls and not cpu, (ours, gpu, cpu)
        assert our_warnings == their_warnings, (our_warnings, their_warnings)
        is_single = any(each.dtype.char in "fF" for each in inputs[:1])
        assert_alike(ours, theirs, 2**-23 if is_single else 0, up_to_signs)
        for each, copy in zip(inputs, copies, strict=True):
            assert each.tobytes() == copy.tobytes()
    except AssertionError:
        given = [(each.dtype, each.shape, each.strides) for each in inputs]
        print(function.__name__, given, options, file=sys.stderr)
        raise
    return ours, our_warnings


def assert_near(actual, expected):
    tolerance = 30 * N * np.finfo(actual.dtype).eps * np.abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def product(a, b):
    with updraft.mode("cpu"):
        return a @ b
