"""Usage: awkward_matrices.py ORDER   Decomposes awkward matrices, with and without vectors, and
prints each whose error is too large."""

import numpy as np
import scipy.linalg
from awkward import N, hermitian_matrices, norm, print_failures, skew, wide


def errors(a):
    """In the 1-norm, on the CPU and in double precision."""
    (exact,) = wide(a)
    size = norm(exact)

    def off(rebuilt, wanted=exact):
        return np.abs(rebuilt - wanted).sum(0).max() / size

    w, v = wide(*scipy.linalg.eigh(a, driver="evd"))
    yield "eigh", max(off((v * w) @ v.conj().T), skew(v))
    yield "eigvalsh", np.abs(scipy.linalg.eigvalsh(a) - w).max() / size
    for name, part in (("square", np.s_[:, :]), ("tall", np.s_[:, : N // 3])):
        u, s, vh = wide(*scipy.linalg.svd(a[part], full_matrices=False))
        yield f"{name} svd", max(off((u * s) @ vh, exact[part]), skew(u), skew(vh))
        yield f"{name} svdvals", np.abs(scipy.linalg.svdvals(a[part]) - s).max() / size
        q, r = wide(*scipy.linalg.qr(a[part], mode="economic"))
        yield f"{name} qr", max(off(q @ r, exact[part]), skew(q))


print_failures(hermitian_matrices, errors)
