"""What the hooks of numpy.fft and scipy.fft share: reading a call's sizes, and offering it."""

import ctypes
import struct
from collections.abc import Callable, Hashable
from math import prod
from operator import index
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from .. import _library

Array = np.ndarray[Any, np.dtype[Any]]

# These codes, and the order of a request's fields, are those of shim/python/fft.cpp.
COMPLEX, FROM_REAL, TO_REAL, REAL_TO_REAL = range(4)
NUMPY, POCKETFFT, DUCC = range(3)
TO_HALFCOMPLEX, FROM_HALFCOMPLEX = 5, 6
PRECISIONS = {np.dtype(letter): code for code, letter in enumerate("fdFD")}
_DONE, _DECLINED, _DECLINED_AND_TIMED, _DECLINED_FOR_GOOD = range(4)
_Record = ctypes.c_uint64 * 32

MOST_AXES = 3
_SEQUENCES = frozenset({tuple, list, range, ndarray})

_offer = _library.function("updraft_python_fft", ctypes.c_int, ctypes.c_char_p, _Record)
_conclude = _library.function("updraft_python_fft_conclude", None, _Record)
_locate_limit = _library.function("updraft_python_fft_least_points", ctypes.c_void_p)

# A call with fewer points than its one item goes straight to the original. The library changes it
# with the mode, and this is the quickest way to read it.
least_points = memoryview(ctypes.c_uint64.from_address(_locate_limit())).cast("B").cast("Q")

# Calls that are too short to gain. Describing one again would slow it by up to a third.
_too_short: set[Hashable] = set()
_MOST_REMEMBERED = 1024

# The power of 1/sqrt(N) that scales a forward transform. Backward, it is 2 less this.
NORM_POWERS = {None: 0, "backward": 0, "ortho": 1, "forward": 2}


class Kind(NamedTuple):
    """What each axis undergoes. The last three fields are for `REAL_TO_REAL`."""

    form: int
    is_forward: bool
    type: int = 0
    is_sine: bool = False
    is_orthogonal: bool = False


class Transform(NamedTuple):
    """A valid call. Where one side is real and the other complex, the last of `axes` is halved."""

    kind: Kind
    norm_power: int
    axes: list[int]
    lengths: list[int]
    out_shape: tuple[int, ...]
    library: int
    threads: int
    key: Hashable  # What the route of such a call depends on.

    def out_dtype(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        if self.kind.form == REAL_TO_REAL:
            return dtype
        return np.dtype(dtype.char.lower() if self.kind.form == TO_REAL else dtype.char.upper())


def with_globals(function: FunctionType, names: dict[str, Any]) -> FunctionType:
    """A copy of the function, which finds other values for its global names."""
    copy = FunctionType(function.__code__, names, None, function.__defaults__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def is_large(kind: Kind, a: object, s: Any, axes: Any) -> bool:  # noqa: ANN401
    """Whether it is a plain array whose transform is worth describing. Any arguments may come."""
    if type(a) is not ndarray:
        return False
    least = least_points[0]
    if s is None:
        return 2 * a.size >= least and (a.size >= least or kind.form == TO_REAL)
    try:
        # The points, times the lengths that `s` takes the place of.
        bound: int = a.size * (prod(map(index, s)) if type(s) in _SEQUENCES else index(s))
        if type(s) not in _SEQUENCES:
            s = (s,)
        if -1 in s:  # It stands for the array's own length.
            return bool(max(a.size, abs(bound)) >= least)
        if bound < least:
            return False
        if axes is None:
            axes = range(-len(s), 0)
        for axis in axes if type(axes) in _SEQUENCES else (axes,):
            least *= a.shape[axis]
        return bound >= least
    except (TypeError, IndexError):
        return False


def integers(values: Any) -> list[int] | None:  # noqa: ANN401
    """None for anything but a plain sequence of plain integers."""
    if type(values) not in _SEQUENCES or (type(values) is ndarray and values.ndim != 1):
        return None
    plain = [int(value) for value in values if type(value) is int or isinstance(value, np.integer)]
    return plain if len(plain) == len(values) else None


def describe(
    kind: Kind, a: Array, s: object, axes: object, norm: object, library: int, threads: int = 1
) -> Transform | None:
    """Reads the arguments of an n-dimensional transform. None if the original must have them."""
    key = (least_points[0], kind, a.dtype, a.shape, a.strides, repr((s, axes)), library, threads)
    if key in _too_short:
        return None
    shape = list(a.shape)
    ndim = len(shape)
    given = [] if s is None else integers(s)
    if given is None or not (norm is None or (type(norm) is str and norm in NORM_POWERS)):
        return None
    chosen = integers(range(-(len(given) or ndim), 0) if axes is None else axes)
    if not chosen or min(chosen) < -ndim or max(chosen) >= ndim or 0 in shape:
        return None
    chosen = [axis % ndim for axis in chosen]
    if len(set(chosen)) < len(chosen) or (s is not None and len(given) != len(chosen)):
        return None
    if s is None:
        lengths = [shape[axis] for axis in chosen]
        if kind.form == TO_REAL:
            lengths[-1] = 2 * (lengths[-1] - 1)
    else:
        lengths = [shape[axis] if n == -1 else n for axis, n in zip(chosen, given, strict=True)]
    if min(lengths) < 1 or (kind.form == FROM_REAL and a.dtype.kind == "c"):
        return None
    for axis, length in zip(chosen, lengths, strict=True):
        shape[axis] = length
    if kind.form == FROM_REAL:
        shape[chosen[-1]] = lengths[-1] // 2 + 1
    power = NORM_POWERS[norm] if kind.is_forward else 2 - NORM_POWERS[norm]
    return Transform(kind, power, chosen, lengths, tuple(shape), library, threads, key)


def offer(
    transform: Transform, a: Array, out: Array | Callable[[], Array], original: Callable[[], Array]
) -> Array:
    """Transforms `a` into `out`, or into the fresh array that it makes, or else runs `original`.

    Both arrays have one of `PRECISIONS`. If the library declines, `a` is as it was.
    """
    result = out() if callable(out) else out
    fields = [*transform.kind, transform.norm_power, transform.library, transform.threads]
    fields += callable(out), a.ctypes.data, PRECISIONS[a.dtype]
    fields += result.ctypes.data, PRECISIONS[result.dtype], len(transform.axes), a.ndim
    fields += *transform.axes, *transform.lengths, *a.shape, *a.strides, *result.strides
    record = _Record()
    answer = _offer(struct.pack(f"{len(fields)}q", *fields), record)
    if answer == _DONE:
        return result
    if answer == _DECLINED_FOR_GOOD:
        if len(_too_short) >= _MOST_REMEMBERED:
            _too_short.clear()
        _too_short.add(transform.key)
    del result  # The original can have its memory.
    try:
        return original()
    finally:
        if answer == _DECLINED_AND_TIMED:
            _conclude(record)
