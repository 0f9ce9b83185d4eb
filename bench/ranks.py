"""What a product costs when MPI ranks take turns on one GPU, beside a core for each rank."""

import shutil
import sys
import tempfile
from pathlib import Path

from harness import CORES, LOCAL_MPI, Harness, Settings, reports_in, require_offloaded

COUNTS = [count for count in (1, 2, 4, 8, 16) if count <= CORES]
# The larger two are those of pw.x with 216 atoms on 16 ranks.
SHAPES = ((64, 64, 64), (216, 216, 1271), (864, 432, 1271))


def milliseconds(bench: Harness, count: int, settings: Settings) -> list[float]:
    mpiexec, program = shutil.which("mpiexec"), bench.programs / "in_step"
    if mpiexec is None or not program.exists():
        sys.exit("This benchmark needs Open MPI: install libopenmpi-dev, and build again.")
    cases = [f"zgemm,{m},{n},{k},0" for m, n, k in SHAPES]
    command = [mpiexec, "-n", str(count), "--bind-to", "none", str(program), *cases]
    rows = bench.rows(command, LOCAL_MPI | {"OPENBLAS_NUM_THREADS": "1"} | settings)
    return [1e3 * float(row[0]) for row in rows]


def column(bench: Harness, count: int) -> list[str]:
    folder = Path(tempfile.mkdtemp(dir=bench.scratch))
    forced = {"UPDRAFT_MODE": "gpu", "UPDRAFT_GPUS": "0", "UPDRAFT_REPORT": str(folder / "%p")}
    on_gpu = milliseconds(bench, count, bench.preload | forced)
    reports = reports_in(folder)
    require_offloaded(reports, f"{count} ranks")
    start = max(report["start_seconds"] for report in reports)
    pairs = zip(on_gpu, milliseconds(bench, count, {}), strict=True)
    return [str(count), f"{start:.1f}", *(f"{gpu:.2f} ({cpu:.2f})" for gpu, cpu in pairs)]


def run(bench: Harness) -> None:
    names = ["Ranks", "Starting the GPU (s)", *(f"{m} x {n} x {k} (ms)" for m, n, k in SHAPES)]
    columns = [column(bench, count) for count in COUNTS]
    heading, *rows = (
        "| " + " | ".join(cells) + " |" for cells in zip(names, *columns, strict=True)
    )
    print("zgemm with offload forced, and in brackets on OpenBLAS:")
    print(heading, "|---|" + "--:|" * len(COUNTS), *rows, sep="\n")
