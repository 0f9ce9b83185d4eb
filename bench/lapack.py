"""LAPACK beside OpenBLAS: large calls, the SVD of hard matrices, and the routes near crossover."""

import re

import routing
from harness import CORES, WARM_UP, Harness

# Each with its least speed-up over OpenBLAS.
TARGETS = {
    "dgesv,8192,8192,1": 8.0,
    "dpotrf,8192,8192,0": 8.0,
    "dgeqrf,8192,8192,0": 1.0,
    "dgeqrf,65536,1024,0": 1.0,
    "zgesv,4096,4096,4096": 1.0,
    "dsyevd,4096,4096,0": 14.0,
    "zheevd,2048,2048,0": 1.0,
    "dsygvd,2048,2048,0": 1.0,
    "zhegvx,1024,1024,0": 1.0,
    "dgesdd,2048,2048,0": 1.0,
    "dgesdd,512,16384,0": 1.0,
    "sgesdd,2048,2048,0": 6.0,
    "dgesdd:deficient,2048,2048,0": 6.0,
    "dgesdd:graded,2048,2048,0": 1 / routing.TOLERANCE,  # It is rejected, and redone on the CPU.
    "dtrtrs,8192,8192,4096": 12.0,
    "dtrtri,8192,8192,0": 8.0,
    "dgecon,8192,8192,0": 4.0,
    "dpocon,8192,8192,0": 4.0,
    "dgels,40000,2000,1": 8.0,
    "dgelsd,4608,4096,1": 8.0,
    "dgelss,2048,1024,1": 1.0,
    "dgelsy,4608,4096,1": 1.0,
    "dgeqp3,50000,1000,0": 5.0,
    "dgeqrt,4096,4096,0": 1.0,
    "dgemqrt,4096,4096,4096": 1.0,
    "dormqr,4096,4096,4096": 1.0,
    "dgelqf,4096,4096,0": 1.0,
    "dorglq,4096,4096,0": 1.0,
    "dsysv,8192,8192,1": 4.0,
    "dsytrs,2048,2048,2048": 1.0,
    "dsytri,2048,2048,0": 1.0,
    "zhesv,4096,4096,1": 1.0,
    "dsyevx,1024,1024,0": 1.0,
    "dsygv,1024,1024,0": 1.0,
    "dgeev,2500,2500,0": 4.0,
    "zgeevx,1024,1024,0": 1.0,
}
NEAR_CROSSOVER = [
    f"{name},{n},{n},1"
    for names, sizes in (
        (("dgesv", "zgesv", "dpotrf", "dgeqrf"), (256, 512, 1024, 1536, 2048)),
        (("dsyevd", "zheevd", "ssyevr", "zhegvx", "dgesdd"), (224, 384, 512, 768)),
        (("dtrtri", "dsysv", "dgels"), (512, 1024, 2048)),
        (("dgeqp3", "dgelsd", "dgeev"), (256, 512, 768)),
    )
    for name in names
    for n in sizes
]


def large_calls(bench: Harness, cases: list[str]) -> None:
    settings = routing.with_threads(CORES)
    ours = bench.rows(["workload", WARM_UP, *cases], bench.preload | settings)[1:]
    theirs = bench.rows(["workload", *cases], settings)
    print("| Call (ms) | Updraft | OpenBLAS | Updraft's error | OpenBLAS's error |")
    print("|---|--:|--:|--:|--:|")
    for case, own, other in zip(cases, ours, theirs, strict=True):
        (seconds, error), (cpu_seconds, cpu_error) = map(float, own), map(float, other)
        ratio = cpu_seconds / seconds
        cpu = bench.judged(case, f"{1e3 * cpu_seconds:.1f} ({ratio:.1f}x)", ratio >= TARGETS[case])
        print(
            f"| {case} | {1e3 * seconds:.1f} | {cpu} | {error:.0e} | {cpu_error:.0e} |", flush=True
        )


def routes(bench: Harness, cases: list[str]) -> None:
    on_gpu = routing.times_on_gpu(bench, cases)
    for threads in sorted({1, CORES}):
        on_cpu = routing.times_on_cpu(bench, cases, threads)
        taken = routing.offloaded(bench, cases, routing.with_threads(threads))
        rows = list(zip(cases, on_cpu, on_gpu, taken, strict=True))
        routing.judge(bench, f"LAPACK, threads {threads}", rows)


def run(bench: Harness, only: str) -> None:
    """A case's name is `large` or `near`, a space, and its text."""
    for part, word, cases in ((large_calls, "large", TARGETS), (routes, "near", NEAR_CROSSOVER)):
        if chosen := [case for case in cases if re.search(only, f"{word} {case}")]:
            part(bench, chosen)
