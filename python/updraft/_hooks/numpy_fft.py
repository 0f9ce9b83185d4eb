"""Hooks numpy.fft: the function below every transform of one axis, and the loops over several."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from . import Replacement, _fft, require_parameters
from ._fft import COMPLEX, FROM_REAL, TO_REAL, Array, Kind, Transform, least_points

OLDEST, NEWEST = (2, 0), (2, 6)

Function = Callable[..., Array]

_pocketfft: Any = sys.modules["numpy.fft._pocketfft"]


class _Thread(threading.local):
    # Set while the original does a declined call, whose axes are then not offered one by one.
    is_redoing = False


_thread = _Thread()


def _is_plain(transform: Transform, a: Array, out: object) -> bool:
    """Whether every version of NumPy would treat the call as one transform, and without a word."""
    if _thread.is_redoing or np.geterr()["under"] != "ignore":
        return False
    resized = [axis for axis in transform.axes if a.shape[axis] != transform.out_shape[axis]]
    # In a pass or a conversion, an axis of one element would lose its place in the memory order.
    if any(1 in (a.shape[axis], transform.out_shape[axis]) for axis in resized):
        return False
    return out is None or (
        type(out) is np.ndarray
        and resized in ([], transform.axes[-1:])
        and (out.shape, out.dtype) == (transform.out_shape, transform.out_dtype(_floating(a.dtype)))
        and out.flags.behaved
    )


def _floating(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(float if dtype.kind in "biu" else dtype.char)


def _offer(
    transform: Transform | None, a: Array, out: Array | None, original: Callable[[Array], Array]
) -> Array:
    if (
        transform is None
        or sum(length > 1 for length in transform.lengths) > _fft.MOST_AXES
        or not (a.dtype.kind in "biu" or a.dtype.char in "fdFD")
        or not (a.flags.aligned and _is_plain(transform, a, out))
    ):
        return original(a)
    a = a.astype(_floating(a.dtype), copy=False)

    def allocate() -> Array:
        return np.empty_like(a, transform.out_dtype(a.dtype), shape=transform.out_shape)

    def redo() -> Array:
        try:
            _thread.is_redoing = True
            return original(a)
        finally:
            _thread.is_redoing = False

    return _fft.offer(transform, a, allocate if out is None else out, redo, _fft.NUMPY)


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
        transform = _fft.describe(kind, a, [n], [axis], norm) if n > 0 else None
        return _offer(
            transform, a, out, lambda a: original(a, n, axis, is_real, is_forward, norm, out)
        )

    def _raw_fft(
        a: Array,
        n: int,
        axis: int,
        is_real: bool,
        is_forward: bool,
        norm: object,
        out: Array | None = None,
    ) -> Array:
        if n < least_points[0] > a.size:
            return original(a, n, axis, is_real, is_forward, norm, out)
        return large(a, n, axis, is_real, is_forward, norm, out)

    return _raw_fft


def _with_globals(function: FunctionType, **changes: object) -> FunctionType:
    return FunctionType(function.__code__, vars(_pocketfft) | changes, None, function.__defaults__)


def _argument_reader(frames: int) -> FunctionType:
    """NumPy's own, whose warnings blame the same line from so many frames further down."""

    def warn(message: str, category: type[Warning], stacklevel: int) -> None:
        warnings.warn(message, category, stacklevel=stacklevel + frames + 1)

    return _with_globals(_pocketfft._cook_nd_args, warnings=SimpleNamespace(warn=warn))


def _hook_loop(loop: FunctionType, form: int | None = None) -> Function:
    """With a `form` it is called by `_forwarder`. Otherwise the loop takes a function to repeat."""
    frames = 1 if form is None else 2
    original = _with_globals(loop, _cook_nd_args=_argument_reader(frames))
    read_arguments = _argument_reader(frames - 1)
    kinds = {
        (): Kind(form or COMPLEX, form != TO_REAL),
        (_pocketfft.fft,): Kind(COMPLEX, True),
        (_pocketfft.ifft,): Kind(COMPLEX, False),
        (_pocketfft.rfft,): Kind(FROM_REAL, True),
    }

    def hook(given: object, s: object, axes: object, *rest: Any, out: Array | None) -> Array:  # noqa: ANN401
        a = np.asarray(given)
        if _fft.is_large(a, s) and (kind := kinds.get(rest[:-1])):
            transform = _fft.describe(kind, a, s, axes, rest[-1])
            if transform is not None:
                if s is not None and axes is None:  # NumPy warns of this.
                    s, axes = read_arguments(a, s, axes)
                return _offer(transform, a, out, lambda a: original(a, s, axes, *rest, out))
        result: Array = original(a, s, axes, *rest, out)
        return result

    return hook


def _forwarder(a: object, s: object, axes: object, norm: object, out: object) -> object:
    hook: Any = "the hook"  # The constant is replaced, since this code runs in NumPy's globals.
    return hook(a, s, axes, norm, out=out)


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
    one_axis, loop = _pocketfft._raw_fft, _pocketfft._raw_fftnd
    require_parameters(one_axis, "a", "n", "axis", "is_real", "is_forward", "norm", "out")
    require_parameters(loop, "a", "s", "axes", "function", "norm", "out")
    yield Replacement(_pocketfft, "_raw_fft", _hook_one_axis(one_axis))
    yield Replacement(_pocketfft, "_raw_fftnd", _hook_loop(loop))
    for public, form in (_pocketfft.rfftn, FROM_REAL), (_pocketfft.irfftn, TO_REAL):
        function = public.__wrapped__
        require_parameters(function, "a", "s", "axes", "norm", "out")
        if "_raw_fftnd" not in function.__code__.co_names:
            code = _forwarding_code(function, _hook_loop(function, form))
            yield Replacement(_CodeOf(function), "code", code)
