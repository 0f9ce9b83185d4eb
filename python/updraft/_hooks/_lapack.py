"""Offers a routine of LAPACK with its wrapper, to shim/python/linalg.cpp."""

import ctypes
import functools
import os
import struct
from collections.abc import Callable, Iterator, Mapping
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _library
from . import Replacement
from ._prologue import require, with_prologues

Array = NDArray[Any]
Dtype = np.dtype[Any]
Function = Callable[..., Any]

# As the library numbers them. Integers travel as doubles.
_LETTERS = {np.dtype(code): letter for code, letter in zip("fdFD", "sdcz", strict=True)}
_PRECISIONS = {dtype: number for number, dtype in enumerate(_LETTERS)} | {np.dtype(np.int64): 1}
BOTH, LOWER, UPPER = range(3)
_MOST_AXES = 8
_ARRAYS = ("a", "b", "values", "pivots", "left", "right", "counts", "x", "residuals", "imaginary")
_ARRAY = struct.Struct(f"Q{2 + 2 * _MOST_AXES}q")
_NO_ARRAY = bytes(_ARRAY.size)


class _Request(ctypes.Structure):
    _fields_ = [
        ("wrapper", ctypes.c_char_p),
        ("routine", ctypes.c_char_p),
        ("arrays", ctypes.c_uint8 * (len(_ARRAYS) * _ARRAY.size)),
        ("options", ctypes.c_int64 * 6),
        ("rcond", ctypes.c_double),
    ]


def _entry(name: str, result: object, *parameters: object) -> Function:
    function: Function = _library.function(f"updraft_python_linalg_{name}", result, *parameters)
    return function


_offer = _entry("offer", ctypes.c_bool, ctypes.POINTER(_Request), ctypes.c_void_p)
_find_cpu = _entry("find_cpu", ctypes.c_void_p, ctypes.c_void_p)
_withhold = _entry("withhold", None)
_conclude = _entry("conclude", None)
limit = ctypes.c_uint64.from_address(_entry("limit", ctypes.c_void_p)())


def hooked(hooks: Mapping[Function, Function]) -> Iterator[Replacement]:
    """Each function's first parameter is A, or else a pair that starts with it."""

    def is_large(a: str) -> str:
        return f"{a}.__class__ is _updraft_array and {a}.size >= _updraft_limit.value"

    def test(first: str) -> str:
        if first == "a":
            return is_large(first)
        return f"{first}.__class__ is tuple and len({first}) == 2 and " + is_large(f"{first}[0]")

    names = {"_updraft_array": np.ndarray, "_updraft_limit": limit, "_updraft_conclude": _conclude}
    return with_prologues(hooks, test, names)


def common_dtype(*arrays: object) -> Dtype:
    """Declines all but plain arrays of LAPACK's types that have elements."""
    dtypes = []
    for array in arrays:
        require(type(array) is np.ndarray)
        assert isinstance(array, np.ndarray)
        require(array.dtype in _LETTERS and array.flags.aligned and array.size > 0)
        require(1 <= array.ndim <= _MOST_AXES)
        require(all(stride % array.itemsize == 0 for stride in array.strides))
        dtypes.append(array.dtype)
    return np.result_type(*dtypes)


def real_of(dtype: Dtype) -> Dtype:
    return np.dtype(dtype.char.lower())


def flag(value: object) -> bool:
    """Declines what the original might take otherwise, or refuse."""
    if type(value) is np.ndarray and value.ndim == 0:
        value = value[()]
    require(isinstance(value, int | np.bool_) and value in (0, 1))
    return bool(value)


def choice(value: object, *known: str | int | None) -> Any:  # noqa: ANN401
    require(type(value) in (str, int, type(None)) and value in known)
    return value


def ratio(value: object, default: float) -> float:
    if value is None:
        return default
    require(isinstance(value, int | float | np.float32) and -1 <= value < 1)
    return float(value)  # type: ignore[arg-type]


def half(lower: object) -> int:
    return LOWER if flag(lower) else UPPER


def eigenvalue_parts(values: Array, dtype: Dtype) -> dict[str, Array]:
    """As `Lapack.run` takes them, for a matrix of this type."""
    if dtype.kind == "c":
        return {"values": values}
    return {"values": values.real, "imaginary": values.imag}


class Lapack:
    """The LAPACK that an extension module calls, against which a GPU is weighed."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    @functools.cached_property
    def _cpu(self) -> object:
        name = self._module.__name__.rpartition(".")[2]
        return _find_cpu(ctypes.CDLL(self._module.__file__, os.RTLD_NOLOAD)[f"PyInit_{name}"])

    def run(
        self,
        wrapper: str,
        routine: str,
        dtype: Dtype,
        arrays: Mapping[str, Array | None],
        *,
        uplo: int = BOTH,
        transpose: int = 0,
        unit: bool = False,
        form: int = 1,
        first_wanted: int = 0,
        requires_finite: bool = False,
        rcond: float = 0,
    ) -> None:
        """Computes in `dtype`, or declines. core/lapack/wrappers/ says what each wrapper does."""
        if dtype.kind == "c" and routine.startswith(("syev", "sygv")):
            routine = "he" + routine[2:]
        request = _Request(wrapper.encode(), (_LETTERS[dtype] + routine).encode(), rcond=rcond)
        request.options[:] = uplo, transpose, unit, form, first_wanted, requires_finite
        packed = b"".join(_pack(arrays.get(name)) for name in _ARRAYS)
        ctypes.memmove(request.arrays, packed, len(packed))
        require(_offer(request, self._cpu))


def _pack(array: Array | None) -> bytes:
    if array is None:
        return _NO_ARRAY
    if array.ndim == 1:
        array = array[:, None]
    axes = [0] * (2 * _MOST_AXES)
    for place, axis in enumerate((-2, -1, *range(-3, -array.ndim - 1, -1))):
        axes[2 * place : 2 * place + 2] = array.shape[axis], array.strides[axis] // array.itemsize
    return _ARRAY.pack(array.ctypes.data, _PRECISIONS[array.dtype], array.ndim, *axes)


# Releases differ in the types and orders of their results. Those are learnt from the original, by
# giving it a tiny matrix like the real one.

_Sample = tuple[tuple[int, ...], Dtype, bool, bool]


def rehearse(original: Function, a: Array, *more: Array, rank: int = 0, **options: object) -> Any:  # noqa: ANN401
    """What the original returns for such arrays and options, which must be valid.

    The sample of A is definite by either half, and has real eigenvalues. A `rank` of 1 asks for one
    with no more than that.
    """
    rows = 4 if a.shape[0] > a.shape[1] else 3
    shapes = [(rows, 4 if a.shape[0] < a.shape[1] else 3)]
    shapes += [(rows, *(1 if extent == 1 else rows for extent in b.shape[1:])) for b in more]
    samples = tuple(
        (shape, array.dtype, abs(array.strides[0]) < abs(array.strides[-1]), array.flags.forc)
        for shape, array in zip(shapes, (a, *more), strict=True)
    )
    return _rehearse(original, samples, rank, tuple(options.items()))


@functools.lru_cache(256)
def _rehearse(
    original: Function,
    samples: tuple[_Sample, ...],
    rank: int,
    options: tuple[tuple[str, object], ...],
) -> object:
    return withheld(original, *(_sample(*each, rank) for each in samples), **dict(options))


def _sample(
    shape: tuple[int, ...], dtype: Dtype, by_columns: bool, dense: bool, rank: int
) -> Array:
    step = 1 if dense else 2
    whole = np.zeros([step * extent for extent in shape], dtype, "F" if by_columns else "C")
    sample = whole[(slice(None, None, step),) * len(shape)]
    for place in np.ndindex(shape):
        if rank == 1:
            sample[place] = place[-1] == 0
        else:
            sample[place] = 8 * (1 + place[0]) if place[0] == place[-1] else 1 / (1 + place[0])
    return sample


def withheld(original: Function, *arguments: object, **options: object) -> Any:  # noqa: ANN401
    """Calls it on the CPU, and outside the report."""
    try:
        _withhold()
        return original(*arguments, **options)
    finally:
        _conclude()


def fresh(like: Array, *shape: int) -> Array:
    """With its type and order. The pages are left for the copy threads to touch."""
    return np.empty(shape, like.dtype, "F" if like.strides[0] < like.strides[-1] else "C")
