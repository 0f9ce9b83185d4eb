"""numpy.linalg on a device, beside the CPU. An argument gives the order of the matrices."""

import numpy as np
from beside import DTYPES, N, assert_near, check, dominant, forms, matrix, pivoted, product
from numpy import linalg

REAL, SINGLE, COMPLEX, _ = DTYPES

for dtype, lay in forms():
    p, syevd = ("z", "zheevd") if dtype.kind == "c" else ("d", "dsyevd")
    a, definite = lay(pivoted(dtype, N, N)), lay(dominant(dtype, N, N))
    for sides in ((N,), (N, 1), (N, 4)):
        check(p + "gesv", linalg.solve, a, lay(matrix(dtype, *sides)))
    check(p + "gesv", linalg.inv, a)
    check(p + "getrf", linalg.slogdet, a)
    check(p + "getrf", linalg.det, a / 7.6)
    for upper in (False, True):
        check(p + "potrf", linalg.cholesky, definite, upper=upper)
        check(syevd, linalg.eigvalsh, definite, "LU"[upper])
        (w, v), _ = check(syevd, linalg.eigh, definite, "lu"[upper], up_to_signs=True)
        half = np.triu(definite, 1) if upper else np.tril(definite, -1)
        assert_near(product(half + half.conj().T + np.diag(definite.diagonal()), v), v * w)
    for general in (a, lay(definite + definite.T)):
        check(p + "geev", linalg.eigvals, general, up_to_signs=True)
        (w, v), _ = check(p + "geev", linalg.eig, general, up_to_signs=True)
        assert_near(product(general, v), v * w)
    for m, n in ((N, N), (2 * N, N), (N, 2 * N)):
        a = lay(matrix(dtype, m, n) + 3 * N**0.5 * np.eye(m, n, dtype=dtype))
        for mode in ("reduced", "complete", "r"):
            check(p + "geqrf", linalg.qr, a, mode)
        check(p + "gesdd", linalg.svd, a, compute_uv=False)
        (u, s, vh), _ = check(p + "gesdd", linalg.svd, a, False, up_to_signs=True)
        assert_near(product(u * s, vh), a)
        for sides in ((m,), (m, 3)):
            check(p + "gelsd", linalg.lstsq, a, lay(matrix(dtype, *sides)))
    check(p + "gesdd", linalg.svd, lay(matrix(dtype, N + 1, N)), up_to_signs=True)

# Stacks
for dtype, lay in forms():
    p = "z" if dtype.kind == "c" else "d"
    a = lay(pivoted(dtype, 5, 7, 7))
    for sides in ((7,), (7, 2), (5, 7, 3), (1, 7, 1)):
        check(p + "gesv", linalg.solve, a, lay(matrix(dtype, *sides)))
    check(p + "gesv", linalg.solve, a[0], matrix(dtype, 2, 3, 7, 2))
    check(p + "gesv", linalg.inv, a)
    check(p + "getrf", linalg.det, a)
    check(p + "getrf", linalg.slogdet, a)
    for upper in (False, True):
        check(p + "potrf", linalg.cholesky, lay(dominant(dtype, 5, 7, 7)), upper=upper)
    check({p + "gesdd": 5}, linalg.svd, a, compute_uv=False)
check("dgesv", linalg.inv, pivoted(REAL, 2, 3, 1, 1))
check("dgesv", linalg.inv, pivoted(REAL, 3, 70, 70))
check({"dgesv": 2}, linalg.inv, pivoted(REAL, 2, 130, 130))
check({"dgeqrf": 6}, linalg.qr, matrix(REAL, 2, 3, 6, 4))
check({"dsyevd": 2}, linalg.eigh, dominant(REAL, 2, 6, 6), up_to_signs=True)
check("original", linalg.inv, pivoted(REAL, 2, 3, 4, 4).transpose(1, 0, 2, 3))

# Mixed types, shared memory, and what is built on these functions
a, b = pivoted(REAL, N, N), matrix(REAL, N, 2)
check("zgesv", linalg.solve, a.astype(SINGLE), matrix(COMPLEX, N))
check("dgesv", linalg.solve, a, a + 1)
check("dgesv", linalg.solve, a, np.broadcast_to(b[:, :1], (N, 3)))
check("dgesdd", linalg.svdvals, a)
check("dsyevd", linalg.svd, dominant(REAL, N, N), hermitian=True, compute_uv=False)
check("dgelsd", linalg.lstsq, np.vstack([a, a]) * np.r_[1e-4, [1] * (N - 1)], b.ravel(), 1e-2)

# Single precision is only that of the result.
near = np.float32([[1, 1], [1, 1 + 2**-20]]) * np.float32(1.1)

exact = linalg.inv(near.astype(REAL)).astype(SINGLE)
assert (linalg.inv(near) == exact).all()

# Overflows, and failures
for dtype in DTYPES:
    p = "z" if dtype.kind == "c" else "d"
    large = pivoted(dtype, 40, 40) * 1e9
    assert check(p + "getrf", linalg.det, large)[1]
    assert check(p + "getrf", linalg.det, np.stack([large, large / 8e9]))[1]
assert check("rejected", linalg.inv, np.eye(N, dtype=SINGLE) * np.float32(1e-39))[1]
singular, broken = a.copy(), a.copy()
singular[:, 3], broken[2, 1] = 0, np.nan
for function in (linalg.inv, linalg.det, linalg.slogdet):
    check("rejected", function, singular)
    check("rejected", function, np.stack([a[:7, :7] + 20 * np.eye(7), singular[:7, :7]]))
check("rejected", linalg.cholesky, -dominant(REAL, N, N))
check("rejected", linalg.cholesky, np.stack([np.eye(3), np.ones((3, 3))]))
for function in (linalg.inv, linalg.det, linalg.qr, linalg.eig, linalg.eigvalsh):
    check("rejected", function, broken)

# Odd arguments
for odd in (a.tolist(), np.ma.array(a), a.astype(">f8"), a.astype(int), a.astype("f2"), a[:0, :0]):
    check("original", linalg.inv, odd)
for odd in (a[0], a[1:], np.array(1.0)):
    check("original", linalg.inv, odd)
check("original", linalg.inv, np.frombuffer(b"0" + a.tobytes(), offset=1).reshape(a.shape))
check("original", linalg.solve, a, b[1:])
check("original", linalg.solve, np.stack([a, a]), np.stack([b, b, b]))
check("original", linalg.solve, a, b.view(np.recarray))
check("original", linalg.lstsq, a, b[:, :0])
check("original", linalg.eigh, a, "X")
for mode in ("raw", "full", "none"):
    check("original", linalg.qr, a, mode)
