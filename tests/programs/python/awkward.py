"""Seeded matrices that are finite but awkward, and the loop that tries routines on them."""

import sys

import numpy as np

N = int(sys.argv[1])
LIMIT = 30
random = np.random.default_rng(19)


def normal(dtype, *shape):
    parts = random.standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def wide(*parts):
    return (part.astype(np.result_type(part, float)) for part in parts)


def norm(a):
    return max(np.abs(a).sum(0).max(), np.finfo(float).tiny)


def skew(q):
    return norm(q.conj().T @ q - np.eye(q.shape[1]))


def hermitian_matrices(dtype):
    def gram(x):
        return x @ x.conj().T

    # Its square is the smallest normal number.
    root = float(np.finfo(dtype).tiny) ** 0.5
    exact = np.result_type(dtype, float)
    line = np.arange(N)
    noise = normal(exact, N, N)
    noise += noise.conj().T
    for rank, share in ((1, 0.05), (1, 0.3), (3, 0.1), (N // 2, 0.02)):
        kept = normal(exact, N, rank) * (random.random((N, rank)) < share)
        yield f"sparse, rank {rank}", gram(kept)
    yield "dense, rank 5", gram(normal(exact, N, 5))
    yield "ones", np.ones((N, N))
    yield "blocks", 1.0 * (line[:, None] * 4 // N == line * 4 // N)
    yield "star", 1.0 * ((line[:, None] == 0) | (line == 0))
    yield "laplacian of a clique", N * np.eye(N) - 1
    for scale in (1e-3, 1e-6):
        yield f"diagonal and {scale} of the root", np.diag(1 + line / N) + scale * root * noise
    points = random.random((N, 12))
    squares = ((points[:, None] - points) ** 2).sum(2)
    for width in (1, 2, 4):
        kernel = np.exp(width * np.log(root) * squares / np.median(squares))
        yield f"kernel of width {width}", kernel + np.diag(random.random(N))


def print_failures(matrices, errors):
    """In every precision, prints each error that is over LAPACK's own limit."""
    for dtype in (np.float32, np.float64, np.complex64, np.complex128):
        for matrix, values in matrices(dtype):
            for routine, error in errors(values.astype(dtype)):
                if not (roundings := error / (N * np.finfo(dtype).eps)) < LIMIT:
                    print(dtype.__name__, matrix, routine, roundings)
