"""scipy.linalg. Stacks are left to SciPy, and so is work that it would do in place."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.linalg  # type: ignore[import-untyped]
from scipy.linalg import _decomp_cholesky, _flapack

from . import Replacement
from ._lapack import (
    BOTH,
    Array,
    Dtype,
    Function,
    Lapack,
    choice,
    common_dtype,
    eigenvalue_parts,
    flag,
    fresh,
    half,
    hooked,
    ratio,
    rehearse,
    withheld,
)
from ._prologue import require

OLDEST, NEWEST = (1, 13), (1, 18)

_SOLVERS = {None: "gesv", "gen": "gesv", "pos": "posv", "sym": "sysv", "her": "hesv"}
_LONG_NAMES = {"general": "gen", "positive definite": "pos", "symmetric": "sym", "hermitian": "her"}
_TRANSPOSES = {0: 0, 1: 1, 2: 2, "N": 0, "T": 1, "C": 2}
# SciPy refuses to index more.
_MOST_ELEMENTS = 2**31 - 1

_lapack = Lapack(_flapack)


def replacements() -> Iterator[Replacement]:
    def by_name(*hooks: Function) -> dict[Function, Function]:
        return {getattr(scipy.linalg, hook.__name__): hook for hook in hooks}

    yield from hooked(by_name(solve, inv, det, lstsq, lu, lu_factor, qr, eigh, eig, svd))
    yield from hooked(by_name(solve_triangular, lu_solve, cho_solve), by_sides=True)
    yield from hooked({_decomp_cholesky._cholesky: cholesky})


def _dtype(a: Array, *sides: Array, square: bool = True) -> Dtype:
    dtype = common_dtype(a, *sides)
    require(a.ndim == 2 and min(a.shape) > 1 and (not square or len(a) == a.shape[1]))
    require(all(b.ndim <= 2 and len(b) == len(a) for b in sides))
    return dtype


def _require_kept(array: Array, overwrite: object, *, in_either_order: bool = False) -> None:
    """Programs count on finding a result in an array that LAPACK can work in."""
    is_usable = array.flags.forc if in_either_order else array.flags.f_contiguous
    require(not (flag(overwrite) and is_usable))


def _is_plainly_full(a: Array) -> bool:
    """SciPy finds a triangular or tridiagonal matrix for itself, and has quicker ways with it."""
    return bool((a[2:, 0].any() or a[-1, :-2].any()) and (a[0, 2:].any() or a[:-2, -1].any()))


def _may_be_symmetric(a: Array) -> bool:
    return np.array_equal(a[0], a[:, 0]) or np.array_equal(a[0, 1:], a[1:, 0].conj())


def _epsilon(dtype: Dtype) -> float:
    return float(np.finfo(dtype).eps)


def solve(
    original: Function,
    a: Array,
    b: Array,
    lower: object,
    overwrite_a: object,
    overwrite_b: object,
    check_finite: object,
    assume_a: object,
) -> Array:
    dtype = _dtype(a, b)
    _require_kept(a, overwrite_a)
    _require_kept(b, overwrite_b)
    known = (*_SOLVERS, *_LONG_NAMES) if _finds_structure(original) else (*_SOLVERS,)[1:]
    kind = choice(assume_a, *known)
    routine = _SOLVERS[_LONG_NAMES.get(kind, kind)]
    require(kind is not None or _is_plainly_full(a))
    uplo = half(lower)
    x = fresh(rehearse(original, a, b, assume_a=kind), *b.shape)
    _lapack.run(
        "solve",
        "sysv" if routine == "hesv" and dtype.kind != "c" else routine,
        dtype,
        {"a": a, "b": b, "x": x},
        uplo=BOTH if routine == "gesv" else uplo,
        requires_finite=flag(check_finite),
        rcond=_epsilon(a.dtype),
    )
    return x


def _finds_structure(solve: Function) -> bool:
    """The same release brought the long names."""
    return "gen" not in (solve.__defaults__ or ())


def inv(
    original: Function,
    a: Array,
    overwrite_a: object,
    check_finite: object,
    assume_a: object = "gen",
    lower: object = False,
) -> Array:
    dtype = _dtype(a)
    _require_kept(a, overwrite_a)
    kind = choice(assume_a, None, "gen", "general", "pos")
    # The inverse of a matrix that SciPy finds to be symmetric is exactly so.
    require(kind is not None or (_is_plainly_full(a) and not _may_be_symmetric(a)))
    uplo = half(lower)
    x = fresh(rehearse(original, a), *a.shape)
    _lapack.run(
        "invert",
        "potri" if kind == "pos" else "getri",
        dtype,
        {"a": a, "x": x},
        uplo=uplo if kind == "pos" else BOTH,
        requires_finite=flag(check_finite),
        rcond=_epsilon(dtype),
    )
    return x


def _substitute(
    routine: str,
    arrays: dict[str, Array],
    overwrite_b: object,
    trans: object = 0,
    **options: Any,  # noqa: ANN401
) -> Array:
    dtype = _dtype(arrays["a"], arrays["b"])
    _require_kept(arrays["b"], overwrite_b)
    transpose = min(_TRANSPOSES[choice(trans, *_TRANSPOSES)], 2 if dtype.kind == "c" else 1)
    x = np.empty(arrays["b"].shape, dtype, "F")
    _lapack.run("substitute", routine, dtype, arrays | {"x": x}, transpose=transpose, **options)
    return x


def solve_triangular(
    _: Function,
    a: Array,
    b: Array,
    trans: object,
    lower: object,
    unit_diagonal: object,
    overwrite_b: object,
    check_finite: object,
) -> Array:
    options = {"unit": flag(unit_diagonal), "requires_finite": flag(check_finite)}
    return _substitute("trtrs", {"a": a, "b": b}, overwrite_b, trans, uplo=half(lower), **options)


def lu_solve(
    _: Function,
    lu_and_piv: tuple[Array, ...],
    b: Array,
    trans: object,
    overwrite_b: object,
    check_finite: object,
) -> Array:
    a, pivots = lu_and_piv
    require(type(pivots) is np.ndarray and pivots.dtype.kind == "i")
    require(pivots.shape == a.shape[:1])
    flag(check_finite)  # It is only of B, which shows in the result.
    arrays = {"a": a, "b": b, "pivots": pivots.astype(np.int64) + 1}
    return _substitute("getrs", arrays, overwrite_b, choice(trans, 0, 1, 2))


def cho_solve(
    _: Function, c_and_lower: tuple[Array, ...], b: Array, overwrite_b: object, check_finite: object
) -> Array:
    a, lower = c_and_lower
    arrays = {"a": a, "b": b}
    return _substitute(
        "potrs", arrays, overwrite_b, uplo=half(lower), requires_finite=flag(check_finite)
    )


def cholesky(
    original: Function,
    a: Array,
    lower: object,
    overwrite_a: object,
    clean: object,
    check_finite: object,
) -> object:
    dtype = _dtype(a)
    _require_kept(a, overwrite_a, in_either_order=True)
    result = rehearse(original, a, lower=flag(lower), clean=flag(clean))
    like = result[0] if isinstance(result, tuple) else result
    x = fresh(like, *a.shape)
    wrapper = "cholesky_in_copy" if like.all() else "cholesky"
    arrays = {"a": a, "x": x}
    _lapack.run(
        wrapper, "potrf", dtype, arrays, uplo=half(lower), requires_finite=flag(check_finite)
    )
    return (x, lower) if isinstance(result, tuple) else x


def lu_factor(original: Function, a: Array, overwrite_a: object, check_finite: object) -> object:
    dtype = _dtype(a, square=False)
    _require_kept(a, overwrite_a)
    like, like_pivots = rehearse(original, a)
    x, pivots = fresh(like, *a.shape), np.empty(min(a.shape), np.int64)
    arrays = {"a": a, "x": x, "pivots": pivots}
    _lapack.run("lu", "getrf", dtype, arrays, requires_finite=flag(check_finite))
    return x, (pivots - 1).astype(like_pivots.dtype)


def lu(
    original: Function,
    a: Array,
    permute_l: object,
    overwrite_a: object,
    check_finite: object,
    p_indices: object,
) -> object:
    dtype = _dtype(a, square=False)
    _require_kept(a, overwrite_a, in_either_order=True)
    m, n = a.shape
    like = rehearse(original, a, permute_l=flag(permute_l), p_indices=flag(p_indices))
    left, right = fresh(like[-2], m, min(m, n)), fresh(like[-1], min(m, n), n)
    origins = np.empty(m, np.int64)
    arrays = {"a": a, "left": left, "right": right, "pivots": origins}
    wrapper = "permuted_lu" if permute_l else "split_lu"
    _lapack.run(wrapper, "getrf", dtype, arrays, requires_finite=flag(check_finite))
    if permute_l:
        return left, right
    if p_indices:
        return np.argsort(origins).astype(like[0].dtype), left, right
    permutation = np.zeros((m, m), like[0].dtype)
    permutation[origins - 1, np.arange(m)] = 1
    return permutation, left, right


def det(original: Function, a: Array, overwrite_a: object, check_finite: object) -> object:
    dtype = _dtype(a)
    _require_kept(a, overwrite_a, in_either_order=True)
    pivots = np.empty(len(a), dtype)
    arrays = {"a": a, "x": pivots}
    _lapack.run("determinant", "getrf", dtype, arrays, requires_finite=flag(check_finite))
    double = np.promote_types(dtype, np.float64)
    # Some releases multiply in single precision, and overflow sooner.
    overflows = not math.isfinite(abs(withheld(original, np.eye(2, dtype=dtype) * 1e30)))
    with np.errstate(all="ignore"):
        product = double.type(np.cumprod(pivots, dtype=dtype if overflows else double)[-1])
    # Releases differ in what complex infinities multiply to.
    require(dtype.kind != "c" or np.isfinite(product))
    return product


def qr(
    original: Function, a: Array, overwrite_a: object, mode: object, check_finite: object
) -> object:
    dtype = _dtype(a, square=False)
    _require_kept(a, overwrite_a)
    like = rehearse(original, a, mode=choice(mode, "full", "economic", "r"))
    m, n = a.shape
    inner = min(m, n) if mode == "economic" else m
    q, r = None if mode == "r" else fresh(like[0], m, inner), fresh(like[-1], inner, n)
    arrays = {"a": a, "left": q, "right": r}
    _lapack.run("qr", "geqrf", dtype, arrays, requires_finite=flag(check_finite))
    return (r,) if q is None else (q, r)


def eigh(
    original: Function,
    a: Array,
    b: Array | None,
    lower: object,
    eigvals_only: object,
    overwrite_a: object,
    overwrite_b: object,
    type: object,
    check_finite: object,
    subset_by_index: Any,  # noqa: ANN401
    driver: object,
) -> object:
    matrices = (a,) if b is None else (a, b)
    dtype = _dtype(*matrices)
    for matrix, overwrite in zip(matrices, (overwrite_a, overwrite_b), strict=False):
        require(matrix.shape == a.shape)
        _require_kept(matrix, overwrite)
    first, last = 0, len(a) - 1
    drivers = ["evr", "evx", "ev", "evd"] if b is None else ["gvd", "gvx", "gv"]
    if subset_by_index is not None:
        require(isinstance(subset_by_index, list | tuple) and len(subset_by_index) == 2)
        require(all(isinstance(index, int | np.integer) for index in subset_by_index))
        first, last = map(int, subset_by_index)
        require(0 <= first <= last < len(a))
        drivers = ["evr", "evx"] if b is None else ["gvx"]
    driver = choice(driver, None, *drivers) or drivers[0]
    like_values, like_vectors = rehearse(original, *matrices, driver=driver)
    values = fresh(like_values, last + 1 - first)
    vectors = None if flag(eigvals_only) else fresh(like_vectors, len(a), len(values))
    _lapack.run(
        "hermitian_eigenproblem",
        f"sy{driver}",
        dtype,
        {"a": a, "b": b, "values": values, "left": vectors},
        uplo=half(lower),
        form=choice(type, 1, 2, 3),
        first_wanted=first,
        requires_finite=flag(check_finite),
    )
    return values if vectors is None else (values, vectors)


def eig(
    original: Function,
    a: Array,
    left: object,
    right: object,
    overwrite_a: object,
    check_finite: object,
) -> object:
    dtype = _dtype(a)
    _require_kept(a, overwrite_a)
    like_values, if_real = rehearse(original, a)
    like = rehearse(original, a[:2, :2].astype(like_values.dtype))[1]
    values = fresh(like_values, len(a))
    sides = [side for side, is_wanted in (("left", left), ("right", right)) if flag(is_wanted)]
    vectors = {side: fresh(like, *a.shape) for side in sides}
    arrays = {"a": a} | eigenvalue_parts(values, dtype) | vectors
    _lapack.run("general_eigenproblem", "geev", dtype, arrays, requires_finite=flag(check_finite))
    results = list(vectors.values())
    if if_real.dtype.kind != "c" and not values.imag.any():
        results = [each.real.copy("K") if if_real.flags.forc else each.real for each in results]
    return (values, *results) if results else values


def svd(
    original: Function,
    a: Array,
    full_matrices: object,
    compute_uv: object,
    overwrite_a: object,
    check_finite: object,
    lapack_driver: object,
) -> object:
    dtype = _dtype(a, square=False)
    _require_kept(a, overwrite_a)
    driver = choice(lapack_driver, "gesdd", "gesvd")
    like_u, like_values, like_vh = rehearse(original, a, full_matrices=flag(full_matrices))
    (m, n), order = a.shape, min(a.shape)
    arrays = {"a": a, "values": fresh(like_values, order)}
    if flag(compute_uv):
        require(max(m, n) * (max(m, n) if full_matrices else order) <= _MOST_ELEMENTS)
        arrays["left"] = fresh(like_u, m, m if full_matrices else order)
        arrays["right"] = fresh(like_vh, n if full_matrices else order, n)
    _lapack.run("svd", driver, dtype, arrays, requires_finite=flag(check_finite))
    return (arrays["left"], arrays["values"], arrays["right"]) if compute_uv else arrays["values"]


def lstsq(
    original: Function,
    a: Array,
    b: Array,
    cond: object,
    overwrite_a: object,
    overwrite_b: object,
    check_finite: object,
    lapack_driver: object,
) -> object:
    dtype = _dtype(a, b, square=False)
    _require_kept(a, overwrite_a)
    _require_kept(b, overwrite_b)
    default = scipy.linalg.lstsq.default_lapack_driver
    driver = choice(default if lapack_driver is None else lapack_driver, "gelsd", "gelss")
    m, n = a.shape
    like_x, like_residuals, like_rank, like_values = rehearse(original, a, b, lapack_driver=driver)
    x, values = fresh(like_x, n, *b.shape[1:]), fresh(like_values, min(m, n))
    squares, rank = np.empty(x.size // n, values.dtype), np.empty(1, np.int64)
    arrays = {"a": a, "b": b, "x": x, "residuals": squares, "values": values, "counts": rank}
    rcond = ratio(cond, _epsilon(dtype))
    _lapack.run(
        "least_squares", driver, dtype, arrays, requires_finite=flag(check_finite), rcond=rcond
    )
    if m > n > rank[0]:
        like_residuals = rehearse(original, a, b, rank=1, lapack_driver=driver)[1]
        squares[:] = np.nan
    residuals = like_residuals.copy()
    if residuals.size > 0:
        residuals = squares.astype(residuals.dtype).reshape(b.shape[1:])
        residuals = residuals if isinstance(like_residuals, np.ndarray) else residuals[()]
    if isinstance(like_rank, np.ndarray):
        return x, residuals, np.full_like(like_rank, rank[0]), values
    return x, residuals, like_rank.__class__(rank[0]), values
