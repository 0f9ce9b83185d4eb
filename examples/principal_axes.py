# Finds the principal axes of 2N samples of N variables, 4096 unless given, with NumPy.
#
#   updraft run python3 principal_axes.py

import sys

import numpy as np

n = int(sys.argv[1]) if len(sys.argv) > 1 else 4096
samples = np.random.default_rng(0).standard_normal((2 * n, n))
variances, axes = np.linalg.eigh(samples.T @ samples)

error = np.max(np.abs(np.sum((samples @ axes) ** 2, axis=0) / variances - 1))
print(f"largest relative error in a variance: {error:.1e}")
sys.exit(0 if error < 1e-10 else 1)
