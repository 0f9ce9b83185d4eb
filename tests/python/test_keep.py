"""Matrices that stay on the device between calls, by proof or by promise."""

import json

import pytest
from conftest import BUILD

SYSTEM = """
import numpy, scipy.linalg, updraft
n = 400
a = numpy.random.default_rng(0).random((n, n)) / n + numpy.eye(n)
a = a + a.T
b = numpy.ones(n)
"""


def keeping(run, source, **variables):
    """What the report says of kept operands."""
    path = run.folder / "kept.json"
    run(SYSTEM + source, UPDRAFT_REPORT=path, **variables)
    return json.loads(path.read_text()).get("keeping")


def test_a_promise_lasts_for_its_block_and_the_array_is_read_only_meanwhile(run):
    source = """
for scale in 1, 2:
    a[7, 9] *= scale
    expected = (a * b).sum(axis=1)
    with updraft.keep(a):
        with updraft.keep(a):
            assert numpy.allclose(scipy.linalg.blas.dgemv(1, a.T, b, trans=1), expected, 1e-12)
        assert not a.flags.writeable
        assert numpy.allclose(a @ b, expected, 1e-12)
    assert a.flags.writeable
for wrong, error in (a[:, :5], ValueError), ([1.0], TypeError):
    try:
        with updraft.keep(wrong):
            raise SystemExit("it was taken")
    except error:
        pass
"""
    kept = keeping(run, source, UPDRAFT_THRESHOLDS="gemv=always")
    assert (kept["calls"], kept["bytes_sent"], kept["bytes_reused"]) == (4, 2560000, 2560000)


def test_scipys_solvers_use_a_kept_factor_in_either_order(run):
    source = """
upper = scipy.linalg.cholesky(a)
lu, pivots = scipy.linalg.lu_factor(a)
for order in "CF":
    u, both = upper.copy(order), lu.copy(order)
    with updraft.keep(u), updraft.keep(both):
        for finite in False, True:
            assert numpy.allclose(a @ scipy.linalg.cho_solve((u, False), b, False, finite), b)
            assert numpy.allclose(u @ scipy.linalg.solve_triangular(u, b, check_finite=finite), b)
            assert numpy.allclose(a @ scipy.linalg.lu_solve((both, pivots), b, 0, False, finite), b)
"""
    kept = keeping(run, source)
    assert kept["calls"] == 12
    assert kept["bytes_reused"] >= 4 * 8 * 400**2


def test_condition_estimates_use_a_kept_factor_and_the_report_so_far_says_so(run):
    source = """
from scipy.linalg import lapack
upper, lu = scipy.linalg.cholesky(a).copy("F"), scipy.linalg.lu_factor(a)[0].copy("F")
norm, exact = numpy.linalg.norm(a, 1), 1 / numpy.linalg.cond(a, 1)
with updraft.keep(upper), updraft.keep(lu):
    for _ in range(2):
        for rcond, info in lapack.dgecon(lu, norm), lapack.dpocon(upper, norm):
            assert info == 0 and 0.999 < rcond / exact < 1.1
assert "Kept matrices served 4 calls" in repr(updraft.report())
"""
    kept = keeping(run, source)
    assert (kept["calls"], kept["bytes_reused"]) == (4, 12 * 400**2)


def test_level_1_writes_are_seen_and_the_report_says_what_was_not_kept(run):
    info = run.command(BUILD / "updraft", "info").out
    if "the kernel records writes" not in info:
        assert "only by promise" in info and "to make it automatic" in info
        pytest.skip("this system cannot record writes")
    source = """
from scipy.linalg import blas
random = numpy.random.default_rng(1)
for step in range(90):
    row, other = (a[i] for i in random.choice(n, 2, replace=False))
    before = row.copy()
    if step >= 10 and step % 8 == 0:
        [
            lambda: blas.dscal(2, row),
            lambda: blas.daxpy(b, row),
            lambda: blas.dcopy(other, row),
            lambda: blas.dswap(other, row),
            lambda: blas.drot(row, other, 0.6, 0.8, overwrite_x=True, overwrite_y=True),
        ][step // 8 % 5]()
        assert (row != before).any()
    assert numpy.allclose(a @ b, a.sum(axis=1), 1e-12)
assert "1  not kept: The matrix had not been seen before." in repr(updraft.report())
"""
    kept = keeping(run, source, UPDRAFT_THRESHOLDS="gemv=always")
    assert kept["calls"] > 75 and kept["bytes_reused"] > 10 * kept["bytes_sent"]
    assert kept["not_kept"]["first_seen"] == 1


def test_the_setting_turns_keeping_off(run):
    info = run.command(BUILD / "updraft", "info", UPDRAFT_KEEP_OPERANDS="off").out
    assert "by the setting keep_operands" in info
    source = "with updraft.keep(a):\n    a @ b, a @ b\n"
    variables = {"UPDRAFT_THRESHOLDS": "gemv=always", "UPDRAFT_KEEP_OPERANDS": "off"}
    assert keeping(run, source, **variables) is None
