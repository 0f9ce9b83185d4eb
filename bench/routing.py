"""How often automatic routing takes the faster route, and the data for the plot of speeds."""

import math
import random
import re
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from harness import CORES, WARM_UP, Harness, Settings

SEED = 5  # The model was fitted to the shapes of others.
PRODUCT_COUNT = 160
TRANSFORM_COUNT = 60
TOLERANCE = 1.15
THREADED_PASSES = 3  # One stalled core can slow all the calls of a short case severalfold.
CALLS_PER_CASE = 6  # as in case.hpp
PLOTTED_SIZES = (64, 96, 128, 192, 256, 384, 512, 640, 768, 1024, 1536, 2048)


def log_uniform(rng: random.Random, least: float, most: float) -> float:
    return math.exp(rng.uniform(math.log(least), math.log(most)))


def random_product(rng: random.Random) -> str:
    """Between far below the crossover of one thread and well above that of sixteen."""
    operation = rng.choice(("gemm", "gemm", "gemm", "symm", "syrk", "syr2k", "trmm", "trsm"))
    precision = rng.choice("sddcz")
    while True:
        m, n, k = (round(log_uniform(rng, 4, 16384)) for _ in range(3))
        if operation in ("syrk", "syr2k"):
            m = n
        elif operation != "gemm":
            k = m
        work = m * n * k * (4 if precision in "cz" else 1)
        if 2**22 <= work <= 2**33 and max(m * n, m * k, n * k) <= 2**24:
            beta = 0 if operation.startswith("tr") else rng.choice((0, 1))
            return f"{precision}{operation},{m},{n},{k},{beta}"


def random_transform(rng: random.Random) -> str:
    name = rng.choice(("fft", "fft", "r2c", "c2r")) + rng.choice(("", "", ":single"))
    rank = rng.randint(1, 3)
    points = log_uniform(rng, 2**15, 2**23)
    batch = rng.choice((1, 1, round(log_uniform(rng, 2, points / 8**rank / 8))))

    def extent() -> int:
        """Of the smooth lengths that programs choose, one near the wanted."""
        odd = rng.choice((1, 1, 3, 5, 15))
        return int(odd * 2 ** max(1, round(math.log2((points / batch) ** (1 / rank) / odd))))

    return ",".join([name, str(batch), *(str(extent()) for _ in range(rank))])


def random_cases() -> list[str]:
    rng = random.Random(SEED)
    products = [random_product(rng) for _ in range(PRODUCT_COUNT)]
    return products + [random_transform(rng) for _ in range(TRANSFORM_COUNT)]


def with_threads(count: int) -> Settings:
    return {"OPENBLAS_NUM_THREADS": str(count), "FFTW_THREADS": str(count), "UPDRAFT_GPUS": "0"}


def best_of(passes: Iterable[list[float]]) -> list[float]:
    return [min(times) for times in zip(*passes, strict=True)]


def times_on_gpu(bench: Harness, cases: list[str]) -> list[float]:
    passes = (bench.forced(cases, with_threads(1))[0] for _ in range(THREADED_PASSES))
    return best_of([float(row[0]) for row in rows] for rows in passes)


def times_on_cpu(bench: Harness, cases: list[str], threads: int) -> list[float]:
    passes = THREADED_PASSES if threads > 1 else 1
    return best_of(bench.times(cases, with_threads(threads)) for _ in range(passes))


def offloaded(bench: Harness, cases: list[str], settings: Settings) -> list[bool]:
    """Whether each case's last call went to the GPU."""
    with tempfile.NamedTemporaryFile("r", dir=bench.scratch) as trace:
        traced = {"UPDRAFT_TRACE": trace.name, "EVERY_CALL": "1"}
        bench.times([WARM_UP, *cases], bench.preload | settings | traced)
        lines = trace.read()
    routes = []
    began = math.inf
    # A line comes as its call ends, so one that began after a later line's was inside that call.
    for at, route in reversed(re.findall(r"at=(\S+) .*route=(\w+)", lines)):
        if float(at) < began:
            began = float(at)
            routes.append(route == "gpu")
    return routes[::-1][2 * CALLS_PER_CASE - 1 :: CALLS_PER_CASE]


def judge(bench: Harness, name: str, rows: list[tuple[str, float, float, bool]]) -> None:
    misses = 0
    for case, cpu, gpu, on_gpu in rows:
        if (gpu if on_gpu else cpu) > TOLERANCE * min(cpu, gpu):
            misses += 1
            route = "GPU" if on_gpu else "CPU"
            print(f"  {case} took the {route}: CPU {1e3 * cpu:.2f} ms, GPU {1e3 * gpu:.2f} ms")
    taken = sum(gpu if on_gpu else cpu for _, cpu, gpu, on_gpu in rows)
    best = sum(min(cpu, gpu) for _, cpu, gpu, _ in rows)
    print(f"{name}: all routes together take {taken / best:.3f} times the best")
    bench.at_most(f"{name}, shapes over 15% slower than the best", 100 * misses / len(rows), 5, "%")


def write_table(bench: Harness, name: str, rows: Iterable[Iterable[object]]) -> str:
    text = "".join(" ".join(map(str, row)) + "\n" for row in rows)
    (bench.programs / name).write_text(text)
    return text


def write_speeds(bench: Harness) -> None:
    """GFLOP/s of square dgemm at the default settings, for bench/plot."""
    cases = [f"dgemm,{n},{n},{n},0" for n in PLOTTED_SIZES]
    columns = [[float(row[0]) for row in bench.forced(cases, with_threads(1))[0]]]
    for threads in (1, CORES):
        columns.append(bench.times(cases, with_threads(threads)))
        columns.append(bench.times([WARM_UP, *cases], bench.preload | with_threads(threads))[1:])
    rows = [["n", "gpu", "cpu_one", "auto_one", "cpu_all", "auto_all"]]
    for n, *times in zip(PLOTTED_SIZES, *columns, strict=True):
        rows.append([str(n), *(f"{2e-9 * n**3 / time:.1f}" for time in times)])
    print("\nGFLOP/s", write_table(bench, "speeds.txt", rows), sep="\n", end="")


def run(bench: Harness) -> None:
    """Leaves the profile and each shape's seconds beside the programs, for replay.cpp."""
    profile = str(bench.programs / "profile.toml")
    for words in bench.rows([str(bench.build / "updraft"), "calibrate", "--profile", profile], {}):
        print(*words)
    cases = random_cases()
    on_gpu = times_on_gpu(bench, cases)
    on_cpu = {threads: times_on_cpu(bench, cases, threads) for threads in {1, CORES}}
    table = zip(cases, on_gpu, on_cpu[1], on_cpu[CORES], strict=True)
    write_table(bench, "routes.txt", [("case", "gpu", "cpu_one", "cpu_all"), *table])
    models = {"defaults": {}, "calibrated": {"UPDRAFT_PROFILE": profile}}
    # Routes do not depend on timing, so these runs may disturb each other.
    with ThreadPoolExecutor() as pool:
        routes = {
            (threads, model): pool.submit(offloaded, bench, cases, with_threads(threads) | settings)
            for threads in sorted(on_cpu)
            for model, settings in models.items()
        }
    for (threads, model), taken in routes.items():
        rows = list(zip(cases, on_cpu[threads], on_gpu, taken.result(), strict=True))
        judge(bench, f"Threads {threads}, {model}", rows)
    write_speeds(bench)
