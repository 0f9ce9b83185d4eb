"""Hooks the back end that scipy.fft and scipy.fftpack share, above the copies that it pads with."""

import functools
import sys
from collections.abc import Callable, Iterator
from types import MethodType, NoneType
from typing import Any

import numpy as np
from numpy import ndarray

from . import Replacement, UnrecognisedError, _fft, require_parameters
from ._fft import COMPLEX, FROM_REAL, PRECISIONS, REAL_TO_REAL, TO_REAL, Array, Kind, is_large

OLDEST, NEWEST = (1, 13), (1, 18)

Function = Callable[..., Array]
# Takes the input, and whether it may be overwritten.
Original = Callable[[Any, Any], Array]

_ducc = sys.modules.get("scipy.fft._duccfft")
_backend: Any = _ducc or sys.modules["scipy.fft._pocketfft"]
_LIBRARY = _fft.DUCC if _ducc else _fft.POCKETFFT

# Each name also has a form for several axes, which ends in n.
_FOURIER = {
    "fft": Kind(COMPLEX, True),
    "ifft": Kind(COMPLEX, False),
    "rfft": Kind(FROM_REAL, True),
    "ihfft": Kind(FROM_REAL, False),
    "hfft": Kind(TO_REAL, True),
    "irfft": Kind(TO_REAL, False),
}
_COSINE_AND_SINE = {
    "dct": Kind(REAL_TO_REAL, True),
    "idct": Kind(REAL_TO_REAL, False),
    "dst": Kind(REAL_TO_REAL, True, is_sine=True),
    "idst": Kind(REAL_TO_REAL, False, is_sine=True),
}
_HALFCOMPLEX = {
    "rfft_fftpack": Kind(REAL_TO_REAL, True, _fft.TO_HALFCOMPLEX),
    "irfft_fftpack": Kind(REAL_TO_REAL, False, _fft.FROM_HALFCOMPLEX),
}


def _offer(
    transform: _fft.Transform | None, x: Array, overwrite_x: object, original: Original
) -> Array:
    if (
        transform is None
        or not (x.dtype.kind in "biu" or x.dtype.char in "efdFD")
        or type(overwrite_x) not in (bool, int)
    ):
        return original(x, overwrite_x)
    a = _as_floating(x)
    may_overwrite = overwrite_x or _backend.helper._datacopied(a, x)
    dtype = transform.out_dtype(a.dtype)
    out: Array | Callable[[], Array] = functools.partial(np.empty, transform.out_shape, dtype)
    # SciPy answers in the input's own memory if it may, and otherwise in C order.
    if transform.kind.form in (COMPLEX, REAL_TO_REAL) and dtype == a.dtype:
        is_padded = any(map(int.__gt__, transform.out_shape, a.shape))
        kept = a[tuple(map(slice, transform.out_shape))]
        if may_overwrite and not is_padded:
            out = kept
            if not out.flags.writeable:
                return original(x, overwrite_x)
        elif transform.kind.form == REAL_TO_REAL and dtype.kind == "c" and not is_padded:
            out = functools.partial(np.empty_like, kept)
    redo = functools.partial(original, a, may_overwrite)
    return _fft.offer(transform, a, out, redo)


def _describe(
    kind: Kind,
    has_one_axis: bool,
    x: Array,
    sizes: object,
    axes: object,
    norm: object,
    workers: object,
) -> _fft.Transform | None:
    if not (workers is None or type(workers) is int):
        return None
    try:
        threads = _backend.helper._workers(workers)
    except ValueError:  # The original may find another fault first.
        return None
    if not has_one_axis:
        sizes, axes = ([each] if type(each) is int else each for each in (sizes, axes))
    elif sizes is None:
        axes = [axes]
    elif _fft.integers([sizes]) != [-1]:
        sizes, axes = [sizes], [axes]
    return _fft.describe(kind, x, sizes, axes, norm, _LIBRARY, threads)


# Each hook has the parameters of its original, since passing on keywords would slow a small call.


def _hook_fourier(original: Function, kind: Kind, has_one_axis: bool) -> Function:
    def large(x: Array, *rest: object, plan: object) -> Array:
        sizes, axes, norm, overwrite_x, workers = rest
        transform = _describe(kind, has_one_axis, x, sizes, axes, norm, workers)
        return _offer(
            transform, x, overwrite_x, lambda x, may: original(x, *rest[:3], may, workers)
        )

    def one_axis(
        x: Array,
        n: object = None,
        axis: object = -1,
        norm: object = None,
        overwrite_x: object = False,
        workers: object = None,
        *,
        plan: object = None,
    ) -> Array:
        run = large if plan is None and is_large(kind, x, n, axis) else original
        return run(x, n, axis, norm, overwrite_x, workers, plan=plan)

    def several_axes(
        x: Array,
        s: object = None,
        axes: object = None,
        norm: object = None,
        overwrite_x: object = False,
        workers: object = None,
        *,
        plan: object = None,
    ) -> Array:
        run = large if plan is None and is_large(kind, x, s, axes) else original
        return run(x, s, axes, norm, overwrite_x, workers, plan=plan)

    return one_axis if has_one_axis else several_axes


def _hook_cosine_or_sine(original: Function, kind: Kind, has_one_axis: bool) -> Function:
    def large(x: Array, *rest: object) -> Array:
        number, sizes, axes, norm, overwrite_x, workers, orthogonalize = rest
        transform = None
        if type(number) is int and 1 <= number <= 4 and type(orthogonalize) in (bool, NoneType):
            # For complex input, SciPy goes by `norm` alone.
            if orthogonalize is None or x.dtype.kind == "c":
                orthogonalize = type(norm) is str and norm == "ortho"
            exact = kind._replace(
                type=5 - number if not kind.is_forward and number in (2, 3) else number,
                is_orthogonal=bool(orthogonalize),
            )
            transform = _describe(exact, has_one_axis, x, sizes, axes, norm, workers)
        return _offer(
            transform, x, overwrite_x, lambda x, may: original(x, *rest[:4], may, *rest[5:])
        )

    def one_axis(
        x: Array,
        type: object = 2,
        n: object = None,
        axis: object = -1,
        norm: object = None,
        overwrite_x: object = False,
        workers: object = None,
        orthogonalize: object = None,
    ) -> Array:
        run = large if is_large(kind, x, n, axis) else original
        return run(x, type, n, axis, norm, overwrite_x, workers, orthogonalize)

    def several_axes(
        x: Array,
        type: object = 2,
        s: object = None,
        axes: object = None,
        norm: object = None,
        overwrite_x: object = False,
        workers: object = None,
        orthogonalize: object = None,
    ) -> Array:
        run = large if is_large(kind, x, s, axes) else original
        return run(x, type, s, axes, norm, overwrite_x, workers, orthogonalize)

    return one_axis if has_one_axis else several_axes


def _hook_halfcomplex(original: Function, kind: Kind) -> Function:
    def large(x: Array, n: object, axis: object, norm: object, overwrite_x: object) -> Array:
        transform = _describe(kind, True, x, n, axis, norm, None) if x.dtype.kind != "c" else None
        return _offer(transform, x, overwrite_x, lambda x, may: original(x, n, axis, norm, may))

    def one_axis(
        x: Array,
        n: object = None,
        axis: object = -1,
        norm: object = None,
        overwrite_x: object = False,
    ) -> Array:
        return (large if is_large(kind, x, n, axis) else original)(x, n, axis, norm, overwrite_x)

    return one_axis


def _as_floating(x: object) -> Array:
    """SciPy's own conversion, with a short cut for the arrays that it would leave as they are."""
    if type(x) is ndarray and x.dtype in PRECISIONS and x.flags.aligned:
        return x.view()
    converted: Array = _backend.helper._asfarray(x)
    return converted


def _original(name: str) -> Function:
    """A quicker form of SciPy's partial, which wins back the time that a hook takes."""
    original: Any = getattr(_backend, name)
    if type(original) is not functools.partial or original.keywords:
        raise UnrecognisedError(f"{name} has been replaced")
    function: Any = original.func
    function = _fft.with_globals(function, function.__globals__ | {"_asfarray": _as_floating})
    quicker: Function = functools.reduce(MethodType, original.args, function)
    return quicker


def _hooks() -> Iterator[tuple[str, Function]]:
    for kinds, hook in (_FOURIER, _hook_fourier), (_COSINE_AND_SINE, _hook_cosine_or_sine):
        for name, kind in kinds.items():
            yield name, hook(_original(name), kind, True)
            yield f"{name}n", hook(_original(f"{name}n"), kind, False)
    for name, kind in _HALFCOMPLEX.items():
        yield name, _hook_halfcomplex(_original(name), kind)


def replacements() -> Iterator[Replacement]:
    for name, hook in _hooks():
        code = hook.__code__
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        require_parameters(getattr(_backend, name), *parameters)
        hook.__module__, hook.__name__, hook.__qualname__ = _backend.__name__, name, name
        yield Replacement(_backend, name, hook)
