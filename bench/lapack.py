"""LAPACK beside OpenBLAS: large calls, the SVD of hard matrices, and the routes near crossover."""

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
    "sgesdd,2048,2048,0": 1.0,
    "dgesdd:deficient,2048,2048,0": 1.0,
    "dgesdd:graded,2048,2048,0": 1 / routing.TOLERANCE,  # It is rejected, and redone on the CPU.
}
NEAR_CROSSOVER = [
    f"{name},{n},{n},1"
    for names, sizes in (
        (("dgesv", "zgesv", "dpotrf", "dgeqrf"), (256, 512, 1024, 1536, 2048)),
        (("dsyevd", "zheevd", "ssyevr", "zhegvx", "dgesdd"), (224, 384, 512, 768)),
    )
    for name in names
    for n in sizes
]


def large_calls(bench: Harness) -> None:
    cases = list(TARGETS)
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


def run(bench: Harness) -> None:
    large_calls(bench)
    on_gpu = routing.times_on_gpu(bench, NEAR_CROSSOVER)
    for threads in sorted({1, CORES}):
        on_cpu = routing.times_on_cpu(bench, NEAR_CROSSOVER, threads)
        routes = routing.offloaded(bench, NEAR_CROSSOVER, routing.with_threads(threads))
        rows = list(zip(NEAR_CROSSOVER, on_cpu, on_gpu, routes, strict=True))
        routing.judge(bench, f"LAPACK, threads {threads}", rows)
