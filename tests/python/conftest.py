"""Runs scripts in other processes, on host devices and with offload forced.

BUILD_FOLDER names the build. PYTHON_ENVIRONMENT names the folder of build/outside whose Python runs
the scripts, or is a path to any other. UPDRAFT_TEST_CUDA=1 uses a real GPU.
"""

import json
import os
import subprocess
import textwrap
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("BUILD_FOLDER", TESTS.parents[1] / "build")).absolute()
ENVIRONMENT = BUILD / "outside" / os.environ.get("PYTHON_ENVIRONMENT", "python")
PYTHON = ENVIRONMENT / "bin/python"
PACKAGE = BUILD / "updraft-python"


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left to scripts/check-all")
    if not PYTHON.exists():
        pytest.exit(f"scripts/fetch-python --all makes {ENVIRONMENT}", returncode=5)


def skip_without(package):
    if not any(ENVIRONMENT.glob(f"lib/*/site-packages/{package}")):
        pytest.skip(f"this environment has no {package}")


@dataclass
class Run:
    """What a command printed, and the calls of all its processes by routine."""

    out: str
    err: str
    gpu: Counter = field(default_factory=Counter)
    cpu: Counter = field(default_factory=Counter)
    reasons: dict[str, Counter] = field(default_factory=lambda: defaultdict(Counter))

    def add_report(self, report):
        for row in report["routines"]:
            self.gpu += Counter({row["name"]: row["gpu_calls"]})
            self.cpu += Counter({row["name"]: row["cpu_calls"]})
            self.reasons[row["name"]].update(row.get("cpu_reasons", {}))


class Runner:
    """Keyword arguments are environment variables, and None removes one."""

    def __init__(self, folder):
        self.folder = folder
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "UPDRAFT_TEST_REGISTRY": folder.with_name(f"{folder.name}.registry"),
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH"),
            "OPENBLAS_NUM_THREADS": 1,
            # The environments hold no compiled files, and compiling SciPy takes seconds.
            "PYTHONPYCACHEPREFIX": BUILD / "tests/python/pycache",
            "CUDA_CACHE_PATH": BUILD / "tests/python/cuda_cache",  # Or it would be in HOME.
            "UPDRAFT_CONFIG": "/dev/null",
            "UPDRAFT_PROFILE": "none",
            "UPDRAFT_MODE": "gpu",
            "UPDRAFT_REPORT": folder / "report-%p.json",
        }
        if not os.environ.get("UPDRAFT_TEST_CUDA"):
            self.variables["UPDRAFT_BACKEND"] = BUILD / "tests/libupdraft_host_devices.so"

    def __call__(self, source, *arguments, **variables):
        """Runs a script, given as text or as a Path, under `updraft run`."""
        return self.python(self.script(source), *arguments, **variables)

    def python(self, *arguments, **variables):
        """Runs Python with these arguments under `updraft run`."""
        return self.command(BUILD / "updraft", "run", PYTHON, *arguments, **variables)

    def plain(self, source, *arguments, **variables):
        """Runs a script with no preload. Updraft is off unless the script enables it."""
        variables = {"PYTHONPATH": PACKAGE} | variables
        return self.command(PYTHON, self.script(source), *arguments, **variables)

    def script(self, source, name="script.py"):
        if isinstance(source, Path):
            return source
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source))
        return path

    def command(self, *command, status=0, **variables):
        variables = {k: str(v) for k, v in (self.variables | variables).items() if v is not None}
        done = subprocess.run(
            list(map(str, command)), cwd=self.folder, env=variables, text=True, capture_output=True
        )
        assert done.returncode == status, f"{done.stdout}\n{done.stderr}"
        run = Run(done.stdout, done.stderr)
        for report in self.folder.glob("report-*.json"):
            run.add_report(json.loads(report.read_text()))
            report.unlink()
        return run


@pytest.fixture
def run(tmp_path):
    return Runner(tmp_path)
