"""numpy.linalg, which computes in double precision whatever it is given."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.linalg import _linalg, _umath_linalg

from . import Replacement, _gram
from ._lapack import (
    LOWER,
    UPPER,
    Array,
    Dtype,
    Function,
    Lapack,
    choice,
    common_dtype,
    eigenvalue_parts,
    flag,
    fresh,
    hooked,
    limit,
    ratio,
    real_of,
    rehearse,
    withheld,
)
from ._prologue import require

OLDEST, NEWEST = (2, 0), (2, 6)

# A stack of matrices up to this order is one call, if a wrapper takes such stacks.
_LARGEST_IN_BATCH = 128
_BATCHED = {
    "solve": "solve_each",
    "determinant": "determinant_of_each",
    "cholesky": "cholesky_of_each",
}

_lapack = Lapack(_umath_linalg)


def replacements() -> Iterator[Replacement]:
    hooks: list[Function] = [solve, inv, cholesky, qr, eigh, eigvalsh, eig, eigvals, svd, lstsq]
    yield _gram.replacement()
    yield from hooked({getattr(_linalg, hook.__name__): hook for hook in (*hooks, det, slogdet)})


def _result_dtype(a: Array, *more: Array, square: bool = True) -> Dtype:
    dtype = common_dtype(a, *more)
    require(a.ndim >= 2 and (not square or a.shape[-2] == a.shape[-1]))
    # Only the original can report an underflow. It also orders the axes of a stack as they came.
    require(np.geterr()["under"] == "ignore")
    for array in (a, *more):
        strides = [abs(stride) for stride in array.strides[:-2] if stride != 0]
        require(strides == sorted(strides, reverse=True))
    return dtype


def _double(dtype: Dtype) -> Dtype:
    return np.promote_types(dtype, np.float64)


def _run(
    wrapper: str,
    routine: str,
    dtype: Dtype,
    arrays: Mapping[str, Array | None],
    **options: Any,  # noqa: ANN401
) -> None:
    """All the arrays start with the axes of A's stack."""
    a = arrays["a"]
    assert a is not None
    if a.ndim > 2 and wrapper in _BATCHED and a.shape[-1] <= _LARGEST_IN_BATCH:
        return _lapack.run(_BATCHED[wrapper], routine, _double(dtype), arrays, **options)
    require(a.ndim == 2 or a.shape[-2] * a.shape[-1] >= limit.value)
    for place in np.ndindex(a.shape[:-2]):
        each = {name: array[place] for name, array in arrays.items() if array is not None}
        _lapack.run(wrapper, routine, _double(dtype), each, **options)


def solve(_: Function, a: Array, b: Array) -> Array:
    dtype = _result_dtype(a, b)
    sides = b[:, None] if b.ndim == 1 else b
    require(sides.shape[-2] == a.shape[-1])
    stack = a.shape[:-2]
    if sides.shape[:-2] != stack:
        extents = zip(reversed(stack), reversed(sides.shape[:-2]), strict=False)
        require(all(1 in pair or pair[0] == pair[1] for pair in extents))
        stack = np.broadcast_shapes(stack, sides.shape[:-2])
        a, sides = (np.broadcast_to(each, stack + each.shape[-2:]) for each in (a, sides))
    x = np.empty(sides.shape[:-1] if b.ndim == 1 else sides.shape, dtype)
    _run("solve", "gesv", dtype, {"a": a, "b": sides, "x": x.reshape(sides.shape)})
    return x


def inv(_: Function, a: Array) -> Array:
    x = np.empty(a.shape, _result_dtype(a))
    _run("solve", "gesv", x.dtype, {"a": a, "x": x})
    return x


def cholesky(_: Function, a: Array, upper: object) -> Array:
    x = np.empty(a.shape, _result_dtype(a))
    _run("cholesky", "potrf", x.dtype, {"a": a, "x": x}, uplo=UPPER if flag(upper) else LOWER)
    return x


def qr(original: Function, a: Array, mode: object) -> object:
    dtype = _result_dtype(a, square=False)
    choice(mode, "reduced", "complete", "r")
    *stack, m, n = a.shape
    inner = m if mode == "complete" else min(m, n)
    if stack:
        require(a.flags.c_contiguous)
        r = np.empty((*stack, inner, n), dtype)
    else:
        r = fresh(rehearse(original, a, mode="r"), inner, n)
    q = None if mode == "r" else np.empty((*stack, m, inner), dtype)
    _run("qr", "geqrf", dtype, {"a": a, "left": q, "right": r})
    return r if q is None else _linalg.QRResult(q, r)


def _hermitian(a: Array, uplo: object, with_vectors: bool) -> tuple[Array, Any]:
    dtype = _result_dtype(a)
    half = LOWER if choice(uplo, *"LlUu") in "Ll" else UPPER
    values = np.empty(a.shape[:-1], real_of(dtype))
    vectors = np.empty(a.shape, dtype) if with_vectors else None
    arrays = {"a": a, "values": values, "left": vectors}
    _run("hermitian_eigenproblem", "syevd", dtype, arrays, uplo=half)
    return values, vectors


def eigh(_: Function, a: Array, UPLO: object) -> object:
    return _linalg.EighResult(*_hermitian(a, UPLO, True))


def eigvalsh(_: Function, a: Array, UPLO: object) -> Array:
    return _hermitian(a, UPLO, False)[0]


def _general(original: Function, a: Array, with_vectors: bool) -> list[Array]:
    dtype = _result_dtype(a)
    shapes = [a.shape[:-1], a.shape] if with_vectors else [a.shape[:-1]]
    results = [np.empty(shape, np.promote_types(dtype, np.complex64)) for shape in shapes]
    like = rehearse(original, a[(0,) * (a.ndim - 2)])
    arrays = {"a": a, "right": results[1] if with_vectors else None}
    _run("general_eigenproblem", "geev", dtype, arrays | eigenvalue_parts(results[0], dtype))
    if np.iscomplexobj(like[0]) or results[0].imag.any():
        return results
    return [each.real if dtype == np.float64 else each.real.copy() for each in results]


def eig(original: Function, a: Array) -> object:
    return _linalg.EigResult(*_general(original, a, True))


def eigvals(original: Function, a: Array) -> Array:
    return _general(original, a, False)[0]


def svd(_: Function, a: Array, full_matrices: object, compute_uv: object) -> object:
    dtype = _result_dtype(a, square=False)
    *stack, m, n = a.shape
    values = np.empty((*stack, min(m, n)), real_of(dtype))
    if not flag(compute_uv):
        _run("svd", "gesdd", dtype, {"a": a, "values": values})
        return values
    u = np.empty((*stack, m, m if flag(full_matrices) else min(m, n)), dtype)
    vh = np.empty((*stack, n if flag(full_matrices) else min(m, n), n), dtype)
    _run("svd", "gesdd", dtype, {"a": a, "values": values, "left": u, "right": vh})
    return _linalg.SVDResult(u, values, vh)


def lstsq(_: Function, a: Array, b: Array, rcond: object) -> object:
    dtype = _result_dtype(a, b, square=False)
    require(a.ndim == 2 and b.ndim <= 2 and len(a) == len(b))
    m, n = a.shape
    x = np.empty((n, *b.shape[1:]), dtype)
    residuals = np.empty(x.size // n, real_of(dtype))
    values, rank = np.empty(min(m, n), real_of(dtype)), np.empty(1, np.int64)
    arrays = {"a": a, "b": b, "x": x, "residuals": residuals, "values": values, "counts": rank}
    _run("least_squares", "gelsd", dtype, arrays, rcond=ratio(rcond, 2.0**-52 * max(m, n)))
    return x, residuals if m > rank[0] == n else residuals[:0].copy(), np.intc(rank[0]), values


def _sign_and_logarithm(a: Array) -> tuple[Any, Any]:
    """In double precision."""
    pivots = np.empty((*a.shape[:-1], 1), _double(_result_dtype(a)))
    _run("determinant", "getrf", pivots.dtype, {"a": a, "x": pivots})
    sizes = np.abs(pivots[..., 0])
    return (pivots[..., 0] / sizes).prod(-1), np.log(sizes).sum(-1)


def slogdet(_: Function, a: Array) -> object:
    sign, logarithm = _sign_and_logarithm(a)
    return _linalg.SlogdetResult(sign.astype(a.dtype), logarithm.astype(real_of(a.dtype)))


def det(original: Function, a: Array) -> object:
    sign, logarithm = map(np.asarray, _sign_and_logarithm(a))
    with np.errstate(all="ignore"):
        result = np.array(sign * np.exp(logarithm), a.dtype)
    overflows = ~np.isfinite(result)
    if overflows.any():
        # The original gives its own values and warnings, for small matrices that overflow alike.
        order = 10
        sizes = np.exp(np.minimum(logarithm[overflows], 800) / order)
        alike = (sizes[:, None, None] * np.eye(order)).astype(a.dtype)
        alike[:, 0, 0] *= sign[overflows]
        result[overflows] = withheld(original, alike)
    return result[()]
