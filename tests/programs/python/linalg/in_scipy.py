"""scipy.linalg on a device, beside the CPU. An argument gives the order of the matrices."""

import inspect

import numpy as np
import updraft
from beside import (
    DTYPES,
    N,
    assert_near,
    check,
    dominant,
    forms,
    letter,
    matrix,
    offers,
    pivoted,
    product,
)
from scipy import linalg

REAL, SINGLE, COMPLEX, _ = DTYPES

for dtype, lay in forms():
    p = letter(dtype)
    he = p + ("he" if dtype.kind == "c" else "sy")
    a, definite = lay(pivoted(dtype, N, N)), lay(dominant(dtype, N, N))
    b = lay(matrix(dtype, N, 3))
    with updraft.mode("cpu"):
        factors = linalg.lu_factor(a)
    for sides in (b, b[:, 0], b[:, :1]):
        check(p + "gesv", linalg.solve, a, sides)
        check(p + "trtrs", linalg.solve_triangular, definite, sides)
        check(p + "potrs", linalg.cho_solve, (definite, True), sides)
        check(p + "getrs", linalg.lu_solve, factors, sides)
    for trans in (1, 2):
        check(p + "getrs", linalg.lu_solve, (lay(factors[0]), factors[1]), b, trans)
        check(p + "trtrs", linalg.solve_triangular, definite, b, "NTC"[trans], True, trans == 1)
    check(p + "getri", linalg.inv, a)
    check(p + "getrf", linalg.det, a / 7.6)
    for lower in (False, True):
        options = {"lower": lower, "check_finite": lower}
        for kind, routine in (("pos", p + "posv"), ("sym", p + "sysv"), ("her", he + "sv")):
            check(routine, linalg.solve, definite, b, assume_a=kind, **options)
        if "assume_a" in inspect.signature(linalg.inv).parameters:
            check(p + "potri", linalg.inv, definite, assume_a="pos", **options)
        check(p + "potrf", linalg.cholesky, definite, **options)
        factor, _ = check(p + "potrf", linalg.cho_factor, definite, **options)
        check(p + "potrs", linalg.cho_solve, factor, b, check_finite=lower)
        check(he + "evr", linalg.eigvalsh, definite, **options)
        check(he + "evr", linalg.eigh, definite, up_to_signs=True, **options)
    check(he + "evr", linalg.eigh, definite, subset_by_index=[1, 3], up_to_signs=True)
    check(he + "evd", linalg.eigh, definite, driver="evd", up_to_signs=True)
    other = lay(dominant(dtype, N, N) / 100 + np.eye(N, dtype=dtype))
    check(he + "gvd", linalg.eigh, definite, other, type=2, up_to_signs=True)
    check(he + "gvx", linalg.eigh, definite, other, subset_by_index=(2, 4), up_to_signs=True)
    for general in (a, lay(definite + definite.T)):
        check(p + "geev", linalg.eigvals, general, up_to_signs=True)
        (w, u, v), _ = check(p + "geev", linalg.eig, general, left=True, up_to_signs=True)
        assert_near(product(general, v), v * w)
        assert_near(product(general.conj().T, u), u * w.conj())
    for m, n in ((N, N), (2 * N, N), (N, 2 * N)):
        a = lay(matrix(dtype, m, n) + 3 * N**0.5 * np.roll(np.eye(m, n, dtype=dtype), 2, 0))
        check(p + "getrf", linalg.lu_factor, a)
        for options in ({}, {"permute_l": True}, {"p_indices": True}):
            check(p + "getrf", linalg.lu, a, **options)
        for mode in ("full", "economic", "r"):
            check(p + "geqrf", linalg.qr, a, mode=mode)
        check(p + "gesvd", linalg.svd, a, compute_uv=False, lapack_driver="gesvd")
        (u, s, vh), _ = check(p + "gesdd", linalg.svd, a, False, up_to_signs=True)
        assert_near(product(u * s, vh), a)
        for sides in ((m,), (m, 1), (m, 3)):
            check(p + "gelsd", linalg.lstsq, a, lay(matrix(dtype, *sides)))
    check(p + "gesdd", linalg.svd, lay(matrix(dtype, N + 1, N)), up_to_signs=True)

a, definite, b = pivoted(REAL, N, N), dominant(REAL, N, N), matrix(REAL, N, 2)
check("zgesv", linalg.solve, a, matrix(COMPLEX, N))
check("dtrtrs", linalg.solve_triangular, definite.astype(SINGLE), b)
check("dposv", linalg.solve, definite, b, assume_a="pos", overwrite_a=True)
for large in (pivoted(REAL, 40, 40) * 1e9, pivoted(SINGLE, 12, 12) * 1e5):
    check(letter(large.dtype) + "getrf", linalg.det, large)
deficient = np.vstack([a, a]) * np.r_[1e-4, [1] * (N - 1)]
for sides in (b.ravel(), np.vstack([b, -2 * b])):
    check("dgelss", linalg.lstsq, deficient, sides, 1e-2, lapack_driver="gelss")

# What is not finite counts even in the half that is not read, unless the caller says otherwise.
broken = definite.copy()
broken[-1, 0] = np.inf
for function, arguments, options in (
    (linalg.cholesky, (broken,), {}),
    (linalg.eigvalsh, (broken,), {"lower": False}),
    (linalg.solve_triangular, (broken, b), {}),
    (linalg.cho_solve, ((broken, False), b), {}),
):
    assert isinstance(check("rejected", function, *arguments, **options)[0], ValueError)
check("dpotrf", linalg.cholesky, broken, check_finite=False)
check("dtrtrs", linalg.solve_triangular, broken, b, check_finite=False)
check("rejected", linalg.solve, a, b * np.nan)

# The pivots of this matrix are all 1, and yet its condition doubles with each row.
for dtype, orders in ((REAL, range(40, 60)), (SINGLE, range(14, 28))):
    ends = set()
    for n in orders:
        hard = (np.eye(n) - np.triu(np.ones((n, n)), 1)).astype(dtype)
        hard[-1, 0] = 1e-30
        for each in (hard, hard.T):
            warned = bool(check("offered", linalg.solve, each, np.ones(n, dtype))[1])
            ends.add((warned, offers[0]))
    assert ends == {(False, True), (False, False), (True, False)}
assert check("rejected", linalg.solve, np.diag(np.logspace(0, -20, N)), b, assume_a="pos")[1]

singular = a.copy()
singular[:, 3] = 0
assert check("rejected", linalg.lu_factor, singular)[1]
for function in (linalg.inv, linalg.det, linalg.lu):
    check("rejected", function, singular)
check("rejected", linalg.cho_factor, -definite)
check("rejected", linalg.solve_triangular, np.triu(singular), b)

# Work in place stays so.
by_columns = np.asfortranarray(a)
assert np.shares_memory(linalg.lu_factor(by_columns, overwrite_a=True)[0], by_columns)

check("original", linalg.solve, a, b[1:])
check("original", linalg.solve, a, b, assume_a="nothing")
check("original", linalg.solve, a, b, transposed=True)
check("original", linalg.solve, np.ma.array(a), b)
check("original", linalg.solve_triangular, definite, b, trans=7)
check("original", linalg.cho_solve, (definite, True, 0), b)
check("original", linalg.eigh, definite, driver="gv")
check("original", linalg.eigh, definite, subset_by_index=[3, N])
check("original", linalg.eigvalsh, definite, subset_by_value=[0, 6.1])
check("original", linalg.qr, a, pivoting=True, up_to_signs=True)
check("original", linalg.lstsq, a, b, lapack_driver="gelsy")
