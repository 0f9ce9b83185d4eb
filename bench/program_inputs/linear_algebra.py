"""Dense work in NumPy and SciPy, at the order given. Prints steps as programs.py describes."""

import sys
import time
from collections.abc import Callable, Sequence

import numpy as np
import scipy.linalg  # type: ignore[import-untyped]

order = int(sys.argv[1])
rng = np.random.default_rng(1)
general, other = rng.standard_normal((2, order, order))
left, right = rng.standard_normal((2, order))
definite = general + general.T + order * np.eye(order)
corner = np.s_[: order // 3, : order // 3]
block = general[corner]
symmetric = block + block.T
complex_block = block + 1j * other[corner]


def step(name: str, compute: Callable[[], Sequence[np.ndarray]]) -> None:
    start = time.perf_counter()
    factors = compute()
    seconds = time.perf_counter() - start
    row = left[: len(factors[0])]
    for factor in factors:
        row = row @ factor if factor.ndim == 2 else row * factor
    print(name, seconds, abs(row @ right[: len(row)]), sep="\t")


def spectral(values: np.ndarray, vectors: np.ndarray) -> Sequence[np.ndarray]:
    return vectors, values, vectors.conj().T


step("A @ B", lambda: [general @ other])
step("A.T @ A", lambda: [general.T @ general])
step("complex A @ A", lambda: [complex_block @ complex_block])
step("numpy.linalg.solve", lambda: [np.linalg.solve(general, other)])
step("numpy.linalg.cholesky", lambda: [np.linalg.cholesky(definite)])
step("numpy.linalg.qr", lambda: np.linalg.qr(block))
step("numpy.linalg.eigh", lambda: spectral(*np.linalg.eigh(symmetric)))
step("numpy.linalg.svd", lambda: np.linalg.svd(block))
step("scipy.linalg.solve", lambda: [scipy.linalg.solve(general, other)])
step("scipy.linalg.inv", lambda: [scipy.linalg.inv(general)])
step("scipy.linalg.eigh", lambda: spectral(*scipy.linalg.eigh(symmetric)))
step("generalised eigh", lambda: spectral(*scipy.linalg.eigh(symmetric, definite[corner])))
step("scipy.linalg.expm", lambda: [scipy.linalg.expm(block)])
