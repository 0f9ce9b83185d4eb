"""Hooks numpy.fft: the function below every transform of one axis, and the loops over several."""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType, NoneType, SimpleNamespace
from typing import Any

import numpy as np

from . import Replacement, _fft, require_parameters
from ._fft import (
    COMPLEX,
    FROM_REAL,
    NUMPY,
    TO_REAL,
    Array,
    Kind,
    Transform,
    describe,
    is_large,
    least_points,
)

OLDEST, NEWEST = (2, 0), (2, 6)

Function = Callable[..., Array]

_pocketfft: Any = sys.modules["numpy.fft._pocketfft"]
# A complex `out` must then fit the first pass as well as the last.
_EVERY_PASS_WRITES_OUT = tuple(map(int, np.__version__.split(".")[:2])) < (2, 6)
# An `out` of another type may want to see each pass, through `__array_function__`.
_PLAIN = NoneType, np.ndarray


def _floating(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(float if dtype.kind in "biu" else dtype.char)


def _is_plain(transform: Transform, a: Array, out: object) -> bool:
    """Whether NumPy would treat the call as one transform, and without a word."""
    resized = [axis for axis in transform.axes if a.shape[axis] != transform.out_shape[axis]]
    if not (
        (a.dtype.kind in "biu" or a.dtype.char in "fdFD")
        and a.flags.aligned
        and sum(length > 1 for length in transform.lengths) <= _fft.MOST_AXES
        and np.geterr()["under"] == "ignore"
        # In a pass or a conversion, an axis of one element would lose its place in memory.
        and all(1 not in (a.shape[axis], transform.out_shape[axis]) for axis in resized)
    ):
        return False
    fits_every_pass = resized in ([], transform.axes[-1:])
    return out is None or (
        type(out) is np.ndarray
        and (fits_every_pass or transform.kind.form == TO_REAL or not _EVERY_PASS_WRITES_OUT)
        and (out.shape, out.dtype) == (transform.out_shape, transform.out_dtype(_floating(a.dtype)))
        and out.flags.behaved
    )


def _offer(
    transform: Transform, a: Array, out: Array | None, original: Callable[[Array], Array]
) -> Array:
    a = a.astype(_floating(a.dtype), copy=False)
    allocate = partial(np.empty_like, a, transform.out_dtype(a.dtype), shape=transform.out_shape)
    redo = partial(original, a)
    return _fft.offer(transform, a, allocate if out is None else out, redo)


def _direct_names() -> dict[str, Any]:
    """NumPy's module without hooks, for plain arrays.

    It skips `__array_function__` too, which wins back the time that the hooks take of a small call.
    """
    names = dict(vars(_pocketfft))
    for name in "empty_like", "result_type":
        names[name] = names[name]._implementation
    for name in "fft", "ifft", "rfft", "irfft":
        names[name] = _fft.with_globals(names[name].__wrapped__, names)
    names["_raw_fft"] = _fft.with_globals(names["_raw_fft"], names)
    return names


def _hook_one_axis(original: Function) -> Function:
    def large(
        a: Array,
        n: int,
        axis: int,
        is_real: bool,
        is_forward: bool,
        norm: object,
        out: Array | None,
    ) -> Array:
        kind = Kind(COMPLEX if not is_real else FROM_REAL if is_forward else TO_REAL, is_forward)
        rest = n, axis, is_real, is_forward, norm, out
        transform = describe(kind, a, [n], [axis], norm, NUMPY) if n > 0 else None
        if transform is None or not _is_plain(transform, a, out):
            return original(a, *rest)
        return _offer(transform, a, out, lambda a: original(a, *rest))

    def _raw_fft(
        a: Array,
        n: int,
        axis: int,
        is_real: bool,
        is_forward: bool,
        norm: object,
        out: Array | None = None,
    ) -> Array:
        try:
            run = original if n < least_points[0] * a.shape[axis] / a.size else large
        except Exception:  # The original will say what is wrong.
            run = original
        return run(a, n, axis, is_real, is_forward, norm, out)

    return _raw_fft


class _Loop:
    """One of NumPy's loops over axes, for a hook that puts so many frames above it."""

    def __init__(self, loop: FunctionType, direct_names: dict[str, Any], frames: int) -> None:
        def warn(message: str, category: type[Warning], stacklevel: int) -> None:
            warnings.warn(message, category, stacklevel=stacklevel + frames + 1)

        names = vars(_pocketfft)
        # Its warnings blame the line that they always did.
        self.read_arguments = _fft.with_globals(
            names["_cook_nd_args"], names | {"warnings": SimpleNamespace(warn=warn)}
        )
        self.direct: Function = _fft.with_globals(
            loop, direct_names | {"_cook_nd_args": self.read_arguments}
        )
        # Each of its passes may be offloaded.
        self.hooked: Function = _fft.with_globals(
            loop, names | {"_cook_nd_args": self.read_arguments}
        )

    def offer(
        self,
        transform: Transform,
        a: Array,
        s: object,
        axes: object,
        out: Array | None,
        direct_rest: tuple[object, ...],
        hooked_rest: tuple[object, ...],
    ) -> Array:
        """Each rest is the loop's arguments between `axes` and `out`."""
        if s is not None and axes is None:  # NumPy warns of this.
            s, axes = self.read_arguments(a, s, axes)
        if not _is_plain(transform, a, out):
            return self.hooked(a, s, axes, *hooked_rest, out)
        return _offer(transform, a, out, lambda a: self.direct(a, s, axes, *direct_rest, out))


def _hook_general_loop(original: FunctionType, direct_names: dict[str, Any]) -> Function:
    loop = _Loop(original, direct_names, frames=1)
    kinds = {
        "fft": Kind(COMPLEX, True),
        "ifft": Kind(COMPLEX, False),
        "rfft": Kind(FROM_REAL, True),
    }
    passes = {getattr(_pocketfft, name): (kinds[name], direct_names[name]) for name in kinds}

    def _raw_fftnd(
        a: Array,
        s: object = None,
        axes: object = None,
        function: Function = _pocketfft.fft,
        norm: object = None,
        out: Array | None = None,
    ) -> Array:
        if function in passes:
            a, (kind, direct) = np.asarray(a), passes[function]
            if is_large(kind, a, s, axes) and (
                transform := describe(kind, a, s, axes, norm, NUMPY)
            ):
                return loop.offer(transform, a, s, axes, out, (direct, norm), (function, norm))
            if type(out) in _PLAIN:
                return loop.direct(a, s, axes, direct, norm, out)
        return loop.hooked(a, s, axes, function, norm, out)

    return _raw_fftnd


def _hook_real_loop(original: FunctionType, direct_names: dict[str, Any], kind: Kind) -> Function:
    loop = _Loop(original, direct_names, frames=2)

    def hook(a: Array, s: object, axes: object, norm: object, out: Array | None) -> Array:
        a = np.asarray(a)
        if is_large(kind, a, s, axes) and (transform := describe(kind, a, s, axes, norm, NUMPY)):
            return loop.offer(transform, a, s, axes, out, (norm,), (norm,))
        return (loop.direct if type(out) in _PLAIN else loop.hooked)(a, s, axes, norm, out)

    return hook


def _forwarder(a: object, s: object, axes: object, norm: object, out: object) -> object:
    hook: Any = "the hook"  # The constant is replaced, since this code runs in NumPy's globals.
    return hook(a, s, axes, norm, out)


class _CodeOf:
    """Lets a function's code be replaced like any attribute.

    A public function must stay the same object: programs import it early, and array libraries
    recognise it in `__array_function__`.
    """

    def __init__(self, function: FunctionType) -> None:
        vars(self).update(function=function, code=function.__code__)

    def __setattr__(self, name: str, code: CodeType) -> None:
        vars(self)["function"].__code__ = vars(self)[name] = code


def _forwarding_code(function: FunctionType, hook: Function) -> CodeType:
    """`inspect` still finds the function's own source."""
    code, own = _forwarder.__code__, function.__code__
    return code.replace(
        co_consts=tuple(hook if each == "the hook" else each for each in code.co_consts),
        co_name=own.co_name,
        co_filename=own.co_filename,
        co_firstlineno=own.co_firstlineno,
    )


def replacements() -> Iterator[Replacement]:
    names, loop = _direct_names(), _pocketfft._raw_fftnd
    require_parameters(names["_raw_fft"], "a", "n", "axis", "is_real", "is_forward", "norm", "out")
    require_parameters(loop, "a", "s", "axes", "function", "norm", "out")
    yield Replacement(_pocketfft, "_raw_fft", _hook_one_axis(names["_raw_fft"]))
    yield Replacement(_pocketfft, "_raw_fftnd", _hook_general_loop(loop, names))
    for name, kind in ("rfftn", Kind(FROM_REAL, True)), ("irfftn", Kind(TO_REAL, False)):
        function = names[name].__wrapped__
        require_parameters(function, "a", "s", "axes", "norm", "out")
        if "_raw_fftnd" not in function.__code__.co_names:
            code = _forwarding_code(function, _hook_real_loop(function, names, kind))
            yield Replacement(_CodeOf(function), "code", code)
