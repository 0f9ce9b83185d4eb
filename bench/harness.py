"""What the benchmarks share: running the programs of a build, and judging targets."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

Settings = dict[str, str]
Report = dict[str, Any]

# It comes first, so that the GPU has repaid its start, as in any long-running program.
WARM_UP = "zgemm,8192,8192,8192,0"
CORES = len(os.sched_getaffinity(0))
# Lets Open MPI start in a container, as root and with no network.
LOCAL_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm_rsh_agent": "false",
}


def reports_in(folder: Path) -> list[Report]:
    return [json.loads(path.read_text()) for path in folder.iterdir()]


def require_offloaded(reports: list[Report], circumstances: str) -> None:
    if any(row["cpu_calls"] for report in reports for row in report["routines"]):
        sys.exit(f"Some calls ran on the CPU with {circumstances}.")


class Harness:
    def __init__(self, build: Path, scratch: Path) -> None:
        self.build = build
        self.programs = build / "bench"
        self.preload = {"LD_PRELOAD": str(build / "libupdraft.so")}
        self.scratch = scratch
        self.missed: list[str] = []
        self.has_gpu = (self.programs / "ceilings").exists() and Path("/dev/nvidiactl").exists()

    def cuda_library(self, name: str) -> str:
        return str(Path((self.programs / "cuda_folder.txt").read_text()) / name)

    def nvblas(self, tile: int) -> Settings:
        """Preloads NVBLAS, with pinning on."""
        config = self.scratch / f"nvblas-{tile}.conf"
        lines = [
            f"NVBLAS_TILE_DIM {tile}",
            "NVBLAS_AUTOPIN_MEM_ENABLED",
            "NVBLAS_GPU_LIST 0",
            "NVBLAS_CPU_BLAS_LIB libopenblas.so.0",
            f"NVBLAS_LOGFILE {self.scratch / 'nvblas.log'}",
        ]
        config.write_text("\n".join(lines) + "\n")
        return {"LD_PRELOAD": self.cuda_library("libnvblas.so"), "NVBLAS_CONFIG_FILE": str(config)}

    def rows(self, command: list[str], settings: Settings) -> list[list[str]]:
        """The words of each line that a program prints."""
        done = subprocess.run(
            [self.programs / command[0], *command[1:]],
            env=os.environ | settings,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            sys.exit(f"{command[0]} exited {done.returncode} with {settings}:\n{done.stderr}")
        return [line.split() for line in done.stdout.splitlines()]

    def times(self, cases: list[str], settings: Settings) -> list[float]:
        """The seconds of each case, written as in case.hpp."""
        return [float(row[0]) for row in self.rows(["workload", *cases], settings)]

    def forced(self, cases: list[str], settings: Settings) -> tuple[list[list[str]], Report]:
        """The workload's rows with every call offloaded, and the report."""
        path = self.scratch / "report.json"
        forced = self.preload | {"UPDRAFT_MODE": "gpu", "UPDRAFT_REPORT": str(path)}
        rows = self.rows(["workload", *cases], forced | settings)
        report: Report = json.loads(path.read_text())
        require_offloaded([report], str(settings))
        return rows, report

    def judged(self, name: str, text: str, met: bool) -> str:
        if met:
            return text
        self.missed.append(name)
        return f"{text} MISSED"

    def at_most(self, name: str, value: float, limit: float, unit: str) -> None:
        print(self.judged(name, f"{name}: {value:.1f} {unit} (at most {limit})", value <= limit))
