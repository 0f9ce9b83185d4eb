"""Usage: beside_the_cpu.py ORDER   Gives what the GPU computes to the CPU's LAPACK, or compares it
with that's own, and prints each result that is too far off."""

import ctypes
from functools import partial

import numpy as np
import scipy.linalg
from awkward import N, norm, normal, print_failures, random, skew, wide

set_mode = ctypes.CDLL(None).updraft_set_mode
CPU = 1


def on_cpu(function, *arguments, **options):
    before = set_mode(CPU)
    result = function(*arguments, **options)
    set_mode(before)
    return result


def lapack(name, a):
    return scipy.linalg.get_lapack_funcs(name, [a])


def off(actual, wanted):
    return np.abs(actual - wanted).max() / max(np.abs(wanted).max(), 1e-300)


def unless(holds):
    return 0 if holds else np.inf


def matrices(dtype):
    a = normal(dtype, N, N)
    half = N // 2
    yield "normal", a
    yield "positive", np.abs(a)
    yield "saddle point", a * ((np.arange(N)[:, None] < N - N // 3) | (np.arange(N) < N - N // 3))
    yield "block triangular", np.triu(a) + np.pad(a[2:half, 2:half], (2, N - half))


def least_squares(a):
    cond = np.finfo(a.dtype).eps ** 0.5
    third = N // 3
    twins = np.hstack([a[:third].T, -a[:third].T[:, ::2]])
    for shape, part in (("tall", a[:third].T), ("wide", a[:third]), ("twins", twins)):
        b = normal(a.dtype, len(part), 3)
        for driver in ("gelsd", "gelss", "gelsy"):
            solve = partial(scipy.linalg.lstsq, part, b, cond, lapack_driver=driver)
            (x, _, rank, s), (y, _, cpu_rank, t) = solve(), on_cpu(solve)
            yield f"{shape} {driver}", off(x, y) / 10 + unless(rank == cpu_rank == third)
            yield f"{shape} {driver} values", 0 if s is None else off(s, t)


def pivoted_qr(a):
    for shape, part in (("square", a), ("tall", a[: N // 3].T), ("wide", a[: N // 3])):
        q, r, order = scipy.linalg.qr(part, mode="economic", pivoting=True)
        q, r = wide(q, r)
        rise = np.diff(np.abs(np.diag(r))).max(initial=0) / np.abs(r[0, 0])
        yield f"{shape} geqp3", max(norm(q @ r - part[:, order]) / norm(part), skew(q), rise)


def indefinite(a):
    b = normal(a.dtype, N, 2)
    kinds = [("sy", a + a.T)] + [("he", a + a.conj().T)] * (a.dtype.kind == "c")
    for (kind, full), lower in ((each, lower) for each in kinds for lower in (0, 1)):
        (exact,) = wide(full)
        factors, pivots, info = lapack(kind + "trf", a)(full, lower=lower)
        own = lapack(kind + "sv", a)(full, b, lower=lower)[2]
        x = on_cpu(lapack(kind + "trs", a), factors, pivots, b, lower=lower)[0]
        for name, y in (("sv", own), ("trf", x)):
            yield kind + name, norm(exact @ y - b) / norm(exact) / norm(y) + unless(info == 0)
        rcond, _ = lapack(kind + "con", a)(factors, pivots, norm(full), lower=lower)
        half = lapack(kind + "tri", a)(factors, pivots, lower=lower)[0]
        half = np.tril(half) if lower else np.triu(half)
        other = half - np.diag(np.diag(half))
        inverse = half + (other.T if kind == "sy" else other.conj().T)
        condition = norm(exact) * norm(inverse)
        yield kind + "tri", norm(exact @ inverse - np.eye(N)) / condition
        yield kind + "con", unless(0.9 < rcond * condition < 10)


def condition(a):
    def gap(name, *arguments, **options):
        estimate = partial(lapack(name, a), *arguments, **options)
        return off(estimate()[0], on_cpu(estimate)[0])

    # Shifted, so that rounding moves an estimate little.
    shifted = a + (2 * norm(a) * np.eye(N)).astype(a.dtype)
    lu = on_cpu(lapack("getrf", a), shifted)[0]
    for which in "1I":
        yield "gecon", gap("gecon", lu, 3, norm=which)
        for uplo, diag in ("U", "N"), ("L", "U"):
            yield "trcon", gap("trcon", lu, norm=which, uplo=uplo, diag=diag)
    yield "pocon", gap("pocon", lu, 3, uplo="U")


def eigenproblem(a):
    scales = 2.0 ** random.integers(-6, 6, N)
    w, left, right = scipy.linalg.eig(a, left=True)
    (exact,) = wide(a)
    yield "geev", norm(exact @ right - right * w) / norm(exact) / norm(right)
    yield "geev left", norm(exact.conj().T @ left - left * w.conj()) / norm(exact) / norm(left)
    yield "geev lengths", off(np.linalg.norm(np.hstack([left, right]), axis=0), 1)
    graded = scipy.linalg.eigvals((a * scales / scales[:, None]).astype(a.dtype))
    for power in (1, 2):
        total = np.linalg.matrix_power(exact, power).trace()
        yield "geev graded", abs((graded.astype(complex) ** power).sum() - total) / norm(a) ** power


def interval(a):
    hermitian = a + a.conj().T
    values = on_cpu(scipy.linalg.eigvalsh, hermitian)
    first, last = (
        start + np.diff(values[start : start + N // 4]).argmax() for start in (0, N // 2)
    )
    ends = values[first : first + 2].mean(), values[last : last + 2].mean()
    for driver in ("evr", "evx"):
        w, v = wide(*scipy.linalg.eigh(hermitian, subset_by_value=ends, driver=driver))
        yield driver, np.abs(w - values[first + 1 : last + 1]).max() / norm(hermitian)
        yield driver + " vectors", max(norm(hermitian @ v - v * w) / norm(hermitian), skew(v))


def errors(a):
    for family in (least_squares, pivoted_qr, indefinite, condition, eigenproblem, interval):
        yield from family(a)


print_failures(matrices, errors)
