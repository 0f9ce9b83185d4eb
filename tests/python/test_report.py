"""The report of a whole run, saved reports, and the waiting `updraft run` that makes one."""

import json
import os
import pty
import re
import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest
from conftest import BUILD, PYTHON, TESTS, skip_without

UPDRAFT = BUILD / "updraft"
JULIA = BUILD / "outside/julia/bin/julia"
STORED = TESTS.parent / "stored"
PRODUCT = "import numpy as np\na = np.ones((40, 40))\nb = a.copy()\n"
TWO_CALLS = BUILD / "tests/linked", "two_calls"


def report_of(run, *command, status=0, **variables):
    run.command(UPDRAFT, "run", "--report=run.json", *command, status=status, **variables)
    return json.loads((run.folder / "run.json").read_text())


def rows(report, key="routines"):
    return {row["name"]: row for row in report.get(key, [])}


def start(run, *command, **options):
    variables = {name: str(value) for name, value in run.variables.items() if value is not None}
    command = [UPDRAFT, "run", "--report=run.json", *command]
    return subprocess.Popen(command, cwd=run.folder, env=variables, text=True, **options)


def test_a_run_without_calls_says_so(run):
    text = run.command(UPDRAFT, "run", "--report", "sh", "-c", "true").err
    assert "No calls" in text and "statically" in text and "container" in text
    assert report_of(run, "true")["likely_causes"]
    run.command(UPDRAFT, "run", "--report=each-%p.json", "true")
    (only,) = run.folder.glob("each-*.json")
    assert "No calls" in run.command(UPDRAFT, "report", only).out
    assert run.command(UPDRAFT, "run", "true", UPDRAFT_REPORT=None).err == ""


def test_one_report_has_workers_that_exit_abruptly_or_are_killed(run):
    source = """
import multiprocessing, os, signal
def work(_):
    a @ b
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(work, range(6))
for end in lambda: os._exit(0), lambda: os.kill(os.getpid(), signal.SIGKILL):
    if os.fork() == 0:
        work(0)
        end()
    os.wait()
work(0)
"""
    report = report_of(run, PYTHON, run.script(PRODUCT + source))
    assert rows(report)["dgemm"]["gpu_calls"] == 9
    assert [device["tasks"] for device in report["devices"]] == [9]
    assert report["run"]["processes"] in (4, 5) and "processes_left_running" not in report["run"]
    assert {file.name for file in run.folder.iterdir()} <= {"run.json", "script.py", "registry"}


def test_processes_that_follow_each_other_add_up_in_one_table(run):
    twice = '"$0" "$1"; sleep 1.1; "$0" "$1"'
    text = run.command(UPDRAFT, "run", "--report", "sh", "-c", twice, *TWO_CALLS).err
    assert text.count("Updraft report") == 1 and re.search(r"dgemm +GPU +2 ", text)
    assert "Predicted speed-up of the whole run" in text


def test_a_process_with_another_destination_or_out_of_reach_reports_by_itself(run):
    script = 'UPDRAFT_REPORT=own.json "$0" "$1"; _UPDRAFT_COLLECTION= "$0" "$1"; "$0" "$1"'
    assert rows(report_of(run, "sh", "-c", script, *TWO_CALLS))["dgemm"]["gpu_calls"] == 2
    assert rows(json.loads((run.folder / "own.json").read_text()))["dgemm"]["gpu_calls"] == 1
    assert rows(report_of(run, *TWO_CALLS))["dgemm"]["gpu_calls"] == 1


@pytest.mark.parametrize("pool", ["Pool", "ThreadPool"])
def test_calls_side_by_side_count_once(run, pool):
    source = f"""
import multiprocessing, multiprocessing.pool
multiprocessing.set_start_method("fork")
barrier = multiprocessing.Barrier(3)
def work(_):
    c = np.ones((700, 700))
    barrier.wait()
    for _ in range(6):
        c @ c
with multiprocessing.pool.{pool}(3) as pool:
    pool.map(work, range(3))
"""
    report = report_of(run, "--dry-run", PYTHON, run.script(PRODUCT + source))
    whole, summed = report["run"], rows(report)["dgemm"]["cpu_seconds"]
    assert summed / 3.01 < whole["call_seconds"] < min(0.9 * summed, whole["wall_seconds"])
    gain = whole["wall_seconds"] - whole["seconds_with_gpu"]
    assert gain == pytest.approx(report["dry_run"]["predicted_gain_seconds"])
    assert gain < whole["call_seconds"]


def test_a_dry_run_knows_that_a_fork_after_the_start_bars_the_gpu(run):
    source = PRODUCT + "import os\na @ b\nif os.fork() == 0:\n  a @ b\n  os._exit(0)\nos.wait()"
    reasons = rows(report_of(run, "--dry-run", PYTHON, run.script(source)))["dgemm"]["cpu_reasons"]
    assert reasons == {"dry_run": 1, "forked": 1}
    assert "Would offload 1 of 2 dgemm" in run.command(UPDRAFT, "report", "run.json").out


def test_heavy_routines_are_named_with_their_time(run):
    skip_without("scipy")
    source = """
        import numpy as np, scipy.linalg as linalg
        a = np.random.default_rng(0).random((90, 90))
        t, z = linalg.schur(a)
        assert np.allclose(z @ t @ z.T, a)
        s, t, q, z = linalg.qz(a, a.T, output="complex")
        assert np.allclose(q @ s @ z.conj().T, a)
        linalg.eigh(a + a.T), linalg.eig(a)
    """
    report = report_of(run, "--mode=cpu", PYTHON, run.script(source))
    heavy = rows(report, "cpu_only_routines")
    # The stages of gees, and those of routines that can be offloaded, are not named.
    assert {name for name, row in heavy.items() if row["cpu_seconds"] > 0} >= {"dgees", "zgges"}
    assert not {"dstemr", "dsytrd", "zhgeqz"} & set(heavy)
    every = [*heavy.values(), *report["routines"]]
    own = sum(row["cpu_seconds"] - row["nested_seconds"] for row in every)
    assert report["run"]["call_seconds"] == pytest.approx(own)
    assert re.search(
        r"dgees +CPU.*\n.*cannot offload", run.command(UPDRAFT, "report", "run.json").out
    )


def test_a_heavy_routine_is_timed_through_a_handle_without_its_inner_calls(run):
    source = """
        import sys
        from ctypes import *
        lapack, n = CDLL(sys.argv[1]), c_int(200)
        assert not hasattr(CDLL(None), "dgehrd_")
        a, work = (c_double * 200**2)(*range(200**2)), (c_double * 20000)()
        tau, info = (c_double * 200)(), c_int(7)
        size, one, length = byref(n), byref(c_int(1)), byref(c_int(20000))
        lapack.dgehrd_(size, one, size, a, size, tau, work, length, byref(info))
        assert info.value == 0 and tau[0] > 0
    """
    library = BUILD / "outside/lapack/liblapack.so.3"
    report = report_of(run, "--mode=cpu", PYTHON, run.script(source), library)
    (heavy,) = report["cpu_only_routines"]
    assert (heavy["name"], heavy["cpu_calls"]) == ("dgehrd", 1) and "dgemm" in rows(report)
    inner = sum(row["cpu_seconds"] for row in report["routines"])
    assert heavy["nested_seconds"] == pytest.approx(inner)
    assert report["run"]["call_seconds"] == pytest.approx(heavy["cpu_seconds"])


def test_the_program_keeps_its_status_and_streams(run):
    program = start(run, "sh", "-c", "cat; exit 42", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert program.communicate("text")[0] == "text" and program.returncode == 42
    killed = report_of(run, "sh", "-c", "kill -USR1 $$", status=-signal.SIGUSR1)
    assert killed["run"]["signal"] == signal.SIGUSR1
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with start(run, "sh", "-c", "exec >&-; read line", **pipes) as program:
        assert program.stdout.read() == "" and program.poll() is None
    state = "grep", "-E", "Sig(Blk|Ign)|Cpus_allowed", "/proc/self/status"
    assert run.command(UPDRAFT, "run", "--report", *state).out == run.command(*state).out


COUNTER = """
import os, signal
awaited = {signal.SIGINT, signal.SIGTERM}
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
print(os.getpid(), flush=True)
signal.alarm(60)
signal.sigwait(awaited)
count = 1
while signal.sigtimedwait(awaited, 0.2):
    count += 1
os._exit(count)
"""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_program_once(run, send):
    options = {"stdout": subprocess.PIPE, "preexec_fn": os.setpgrp}
    with start(run, PYTHON, run.script(COUNTER), **options) as program:
        program.stdout.readline()
        wait_until(lambda: not os.path.exists(f"/proc/{program.pid}/fd/1"))
        send(program.pid, signal.SIGTERM)
        assert program.wait() == 1
    assert (run.folder / "run.json").exists()


def wait_until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_program_does_not_outlive_a_killed_command(run):
    with start(run, PYTHON, run.script(COUNTER), stdout=subprocess.PIPE) as program:
        child = int(program.stdout.readline())
        program.kill()
    wait_until(lambda: not os.path.exists(f"/proc/{child}/exe"))


def test_the_signals_of_ctrl_z_and_ctrl_c_act_as_a_shell_expects(run):
    options = {"stdout": subprocess.PIPE, "preexec_fn": os.setpgrp}
    with start(run, PYTHON, run.script(COUNTER), **options) as program:
        program.stdout.readline()
        wait_until(lambda: not os.path.exists(f"/proc/{program.pid}/fd/1"))
        os.killpg(program.pid, signal.SIGTSTP)
        assert os.WSTOPSIG(os.waitpid(program.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        os.killpg(program.pid, signal.SIGCONT)
        os.killpg(program.pid, signal.SIGINT)
        assert program.wait() == 1


def test_the_witness_is_not_taken_for_the_command(run):
    script = "sleep 0.3; for p in $(cat /proc/$PPID/task/*/children); do cat /proc/$p/cmdline; done"
    lines = run.command(UPDRAFT, "run", "--report=run.json", "sh", "-c", script).out
    assert "signal-witness" in lines and "run.json" not in lines


def test_a_program_with_its_own_process_group_still_reads_the_terminal(run):
    process, terminal = pty.fork()
    if process == 0:
        command = [UPDRAFT, "run", "--report=/dev/null", "timeout", "20"]
        os.execv(command[0], [*command, "sh", "-c", "read status; exit $status"])
    os.write(terminal, b"7\n")
    assert os.waitstatus_to_exitcode(os.waitpid(process, 0)[1]) == 7


def test_a_report_to_stdout_follows_what_is_there(run):
    command = f"echo before >log; {UPDRAFT} run --report=/dev/stdout echo hello >>log"
    run.command("sh", "-c", command)
    assert (run.folder / "log").read_text().startswith("before\nhello\n{")


def test_a_config_in_a_pipe_reaches_the_program(run):
    script = 'echo "mode = 0" | "$0" run --config /dev/stdin "$1" "$2"'
    assert "ignoring mode = 0" in run.command("sh", "-c", script, UPDRAFT, *TWO_CALLS).err


def test_a_bound_rank_still_sees_its_launchers_cores(run):
    cores = os.sched_getaffinity(0)
    source = (
        "import os; print(len(os.sched_getaffinity(0)), len(os.sched_getaffinity(os.getppid())))"
    )
    options = {
        "stdout": subprocess.PIPE,
        "preexec_fn": lambda: os.sched_setaffinity(0, {min(cores)}),
    }
    assert start(run, PYTHON, "-c", source, **options).communicate()[0] == f"1 {len(cores)}\n"


def saved(run, name, started, wall, calls, with_gpu, **fields):
    report = json.loads((STORED / "report-1.json").read_text()) | fields
    report["run"] = {
        "command": "solver <script>&\x1b[2J",
        "processes": 1,
        "started_at": started,
        "wall_seconds": wall,
        "call_seconds": calls,
        "seconds_without_gpu": wall,
        "seconds_with_gpu": with_gpu,
    }
    (run.folder / name).write_text(json.dumps(report))
    return name


def merged(run, *files):
    run.command(UPDRAFT, "report", *files, "--json", "merged.json")
    report = json.loads((run.folder / "merged.json").read_text())
    (run.folder / "merged.json").unlink()
    return report


def test_a_report_of_the_first_release_opens_whole(run):
    stored = STORED / "report-1.json"
    assert merged(run, stored) == json.loads(stored.read_text())
    text = run.command(UPDRAFT, "report", stored, "--html", "page.html").out
    assert re.search(r"dgemm +GPU +4 +42 ms +384 MiB +2000.0", text)
    assert "too small" in text and "GPU 0 (NVIDIA H200): 92 tasks" in text and "took 450 ms" in text
    assert "<svg" in (run.folder / "page.html").read_text()
    edited = run.folder / "edited.json"
    edited.write_bytes(b"\xef\xbb\xbf" + stored.read_bytes().replace(b"\n", b"\r\n"))
    assert run.command(UPDRAFT, "report", edited).out == text


def test_merging_sums_counters_and_overlaps_ranks(run):
    first = saved(run, "a.json", 100, 10, 8, 4, later_bytes=5)
    second = saved(run, "b.json", 101, 10, 6, 7, later_bytes=6)
    report = merged(run, first, second)
    dgemm = rows(report)["dgemm"]
    assert (dgemm["gpu_calls"], dgemm["cpu_reasons"]["too_small"], report["later_bytes"]) == (
        8,
        12,
        11,
    )
    assert dgemm["gpu_gflops"] == pytest.approx(2000) and report["copy_threads"] == 14
    assert [(device["ordinal"], device["tasks"]) for device in report["devices"]] == [(0, 184)]
    figures = "wall_seconds", "call_seconds", "seconds_with_gpu", "processes"
    assert [report["run"][name] for name in figures] == [11, 8, 6, 2]
    later = merged(run, first, saved(run, "c.json", 500, 10, 6, 7))
    assert [later["run"][name] for name in figures] == [20, 14, 11, 2]
    baseline = saved(run, "cpu.json", 0, 25, 20, 25)
    text = run.command(UPDRAFT, "report", first, "--baseline", baseline).out
    assert "Measured speed-up of the whole run: 2.50x" in text


def test_the_page_stands_alone_and_names_stay_text(run):
    routines = [{"name": '"><img src=x>', "cpu_calls": 1, "cpu_seconds": 2}]
    file = saved(run, "a.json", 0, 10, 8, 4, routines=routines)
    assert "\x1b" not in run.command(UPDRAFT, "report", file, "--html", "page.html").out
    page = ElementTree.parse(run.folder / "page.html").getroot()
    assert not {"script", "img", "link"} & {element.tag for element in page.iter()}
    assert "solver <script>&" in page.find("body/h1").text
    chart = page.find("body/svg")
    assert '"><img src=x>' in [label.text for label in chart.iter("text")]
    widths = [float(bar.get("width")) for bar in chart.iter("rect") if bar.get("y") == "0"]
    assert widths[-1] / sum(widths) == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("", "empty"),
        ('{"format": 1,\n"routines": [', "line 2"),
        ("[" * 9999, "nests"),
        ("Updraft report for process 1", "printed table"),
        ("[1]", "not a report"),
        ('{"format": 2, "routines": []}', "format 2"),
        ('{"format": 1, "routines": [7]}', "routines[0]"),
        ('{"format": 1, "routines": [{"name": "x", "cpu_calls": "3"}]}', "routines[0].cpu_calls"),
        ('{"format": 1, "routines": []}'.encode("utf-16"), "UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_report_is_refused_with_its_cause(run, text, cause):
    if text is not None:
        (run.folder / "bad.json").write_bytes(text if isinstance(text, bytes) else text.encode())
    message = run.command(UPDRAFT, "report", "bad.json", status=1).err
    assert "bad.json" in message and cause in message


def test_a_dry_run_predicts_for_another_machine(run):
    def predicted(*flags):
        report = report_of(run, *flags, BUILD / "tests/linked", "one_large_product")
        moved = rows(report)["dgemm"]["dry_run"]
        whole = report["run"]
        rest = whole["wall_seconds"] - whole["call_seconds"]
        assert whole["seconds_without_gpu"] == pytest.approx(rest + moved["predicted_cpu_seconds"])
        return report["dry_run"]["machine"], moved["predicted_gpu_seconds"]

    machine, fast = predicted("--predict-gpu=h100", "--predict-cores=32")
    assert machine == "a machine with 32 cores and the H100"
    assert predicted("--predict-gpu=h100", "--predict-cores=1")[1] > fast
    assert predicted("--predict-gpu", "GeForce RTX 4090", "--predict-cores=32")[1] > fast
    assert "16 cores" in predicted("--dry-run", "--profile", STORED / "profile-1.toml")[0]

    def cpu_threads(*flags):
        text = run.command(UPDRAFT, "explain", "dgemm", "4096", *flags).out
        return int(re.search(r"threads: (\d+)", text)[1])

    assert cpu_threads("--predict-cores=64", "--threads=8") == 8


def test_a_kept_matrix_is_read_at_the_rate_of_the_named_cards_memory(run):
    def milliseconds(card):
        question = "explain", "dgemv", "16384", f"--predict-gpu={card}", "--predict-cores=16"
        return float(re.search(r"Kept +([\d.]+) ms", run.command(UPDRAFT, *question).out)[1])

    # Its 2 GiB take 7.2 ms at the L4's published 300 GB/s, and 1.4 ms at the A100's 1555.
    assert 7.2 < milliseconds("L4") < 10 and 1.4 < milliseconds("A100") < 2


def test_predictions_for_different_machines_are_not_merged(run):
    for card in "T4", "H200":
        flags = f"--report={card}.json", f"--predict-gpu={card}"
        run.command(UPDRAFT, "run", *flags, *TWO_CALLS)
    assert "the T4" in run.command(UPDRAFT, "report", "T4.json", "T4.json").out
    refusal = run.command(UPDRAFT, "report", "T4.json", "H200.json", status=1).err
    assert "different machines" in refusal


def test_every_known_card_can_be_named(run):
    message = run.command(UPDRAFT, "run", "--predict-gpu=Z80", "true", status=2).err
    offered = re.split(", | and ", message.split("one of ")[1].strip())
    table = (TESTS.parents[1] / "dispatch/routing/cards.cpp").read_text()
    assert {name.replace("-", " ") for name in offered} == set(
        re.findall('CardModel{"(.*?)"', table)
    )


@pytest.mark.slow
@pytest.mark.skipif(not JULIA.exists(), reason="scripts/check-all fetches Julia")
def test_julia_needs_no_flag(run):
    source = """using LinearAlgebra
        a = rand(60, 60) + 60I
        @assert a * (a \\ a) ≈ a
        schur(a)"""
    report = report_of(run, "sh", "-c", '"$0" -e "$1"', JULIA, source)
    assert [rows(report)[name]["gpu_calls"] for name in ("dgemm", "dgetrf", "dgetrs")] == [1, 1, 1]
    assert "dgees" in rows(report, "cpu_only_routines")
