"""Puts shim/python/gram.cpp before the inner loops of numpy.matmul, through NumPy's C interface."""

import ctypes

import numpy as np
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

from .. import _library
from . import Replacement

# The place of PyUFunc_ReplaceLoopBySignature in the table, which is part of NumPy's ABI.
_REPLACE_LOOP = 30


class _Loops:
    """Once replaced they stay so, since others may have chained theirs to them. They pass every
    call on while Updraft is disabled."""

    def __init__(self) -> None:
        vars(self)["are_replaced"] = False

    def __setattr__(self, name: str, value: object) -> None:
        _replace_loops()
        vars(self)[name] = value


def replacement() -> Replacement:
    return Replacement(_Loops(), "are_replaced", True)


_pointer = ctypes.c_void_p
_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_pointer), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_replace = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, _pointer, _pointer, _pointer)(
    _open_capsule(vars(_multiarray_umath)["_UFUNC_API"], None)[_REPLACE_LOOP]
)
_loop_for = _library.function("updraft_python_gram_loop", _pointer, ctypes.c_int, _pointer)
# Someone may have put a function of their own in `numpy.matmul`.
_matmul = vars(_multiarray_umath)["matmul"]


def _replace_loops() -> None:
    for precision, code in enumerate("fdFD" if type(_matmul) is np.ufunc else ""):
        place_of_original = _pointer()
        loop = _loop_for(precision, ctypes.byref(place_of_original))
        signature = (ctypes.c_int * 3)(*3 * [np.dtype(code).num])
        if loop:
            _replace(_matmul, loop, signature, place_of_original)
