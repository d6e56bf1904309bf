"""Measures the workloads on xla_gpu, beside OpenXLA, and writes tables, JSON and a chart.

Compile figures are for an H100 and need no GPU. Run times are added if there is an NVIDIA GPU:
scatters on several distributions of indices, and sorts beside CUB. `gemm` sets generated products
beside cuBLASLt, and `attention` the fused kernel beside unfused forms.
"""

from __future__ import annotations

import argparse
import dataclasses
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import chart
import programs
import scaling
import targets
from gpu import Gpu, find_gpu
from matrix_bench import MatrixBench
from measuring import BUILT_TOOLS, ROOT, Deadline, Session, note
from report import Results
from workload_bench import WorkloadBench
from workloads import WORKLOADS


def install_peer() -> Path | None:
    installer = ROOT / "scripts/install_peer.sh"
    done = subprocess.run(["bash", installer], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        note("OpenXLA could not be installed, so its columns are left out.")
        return None
    return Path(done.stdout.strip())


def parse_flags(words: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("picks", nargs="*", help="workloads by name or family, gemm, attention; default all")
    add("--no-peer", action="store_true", help="leave OpenXLA out, and do not install it")
    add("--peer", type=Path, metavar="PYTHON", help="use this Python's CUDA build of JAX")
    add("--only", choices=["compile", "run", "sweep"], help="take only one kind of measurement")
    add("--test-size", action="store_true", help="use the small sizes of check.py")
    add("--host", action="store_true", help="also run gemm and attention on the host device")
    add(
        "--beside-cpu",
        nargs="*",
        type=Path,
        metavar="DUMP",
        help="only time the host device beside JAX's CPU backend, on these dumps and on GPT-2",
    )
    add("--scaling", action="store_true", help="only measure how compiling grows with a program")
    add("--tuning-spec", type=Path, metavar="FILE", help="run xla_gpu with these tuning rules")
    add("--repeat", type=int, default=6, help="which call of a process is timed (default 6)")
    add("--samples", type=int, default=3, help="timings to take the median of (default 3)")
    add("--seconds", type=float, help="time allowed in all; what overruns its share is stopped")
    add("--out", type=Path, default=ROOT / "out/bench", help="default out/bench")
    add("--append", action="store_true", help="keep the other figures that are already there")
    add("--tools", type=Path, default=BUILT_TOOLS, metavar="DIR")
    add("--programs", type=Path, metavar="DIR", help="use an export of check.py")
    flags = parser.parse_args(words)
    if flags.repeat < 1 or flags.samples < 2:
        parser.error("--repeat must be 1 or more, and --samples 2 or more so that bits can differ")
    if flags.host and not flags.test_size:
        parser.error("full sizes are too large for the host: add --test-size to --host")
    return flags


def open_results(flags: argparse.Namespace, gpu: Gpu | None) -> Results:
    fresh = Results(
        size="test" if flags.test_size else "full",
        cores=len(os.sched_getaffinity(0)),
        device=gpu.name if gpu else None,
        simulated=bool(gpu and gpu.simulated),
    )
    path = flags.out / "results.json"
    if not (flags.append and path.exists()):
        return fresh
    earlier = Results.load(path)
    if dataclasses.replace(earlier, workloads={}, work={}, roofs=None, cases={}) != fresh:
        raise SystemExit(f"error: {path} is of another machine or size. Choose another folder.")
    return earlier


def main(words: Sequence[str]) -> int:
    flags = parse_flags(words)
    names = programs.pick(flags.picks, {name: p.family for name, p in programs.PROGRAMS.items()})
    workloads = [name for name in names if name in WORKLOADS]
    cases = [name for name in names if name not in WORKLOADS]
    programs.keep_jax_on_the_cpu()
    if flags.scaling:
        print(scaling.table(flags.tools))
        return 0
    if flags.beside_cpu is not None:
        import host_speed  # noqa: PLC0415 (the GPU kit has no Python package to import)

        print(host_speed.table(flags.beside_cpu, flags.samples))
        return 0
    gpu = find_gpu()
    must_run = flags.only in {"run", "sweep"}
    if must_run and not gpu and not (flags.host and cases):
        raise SystemExit(f"error: --only={flags.only} needs an NVIDIA GPU, and none was found.")
    runs = gpu is not None and flags.only != "compile"
    if runs and gpu and gpu.simulated and not flags.test_size:
        note("Full sizes are too large for a simulated GPU: add --test-size to run on it.")
        if must_run:
            return 1
        runs = False
    results = open_results(flags, gpu)
    wants_peer = not flags.no_peer and (workloads or runs)
    flags.peer = flags.peer or install_peer() if wants_peer else None
    flags.out.mkdir(parents=True, exist_ok=True)

    deadline = Deadline(None if flags.seconds is None else time.monotonic() + flags.seconds)
    succeeded = True
    with tempfile.TemporaryDirectory() as scratch:
        session = Session(flags, results, flags.programs or Path(scratch))
        for name in [] if flags.programs else names:
            programs.export_workload(session.programs, name, full=not flags.test_size)
        if workloads:
            share = deadline.share(1 + bool(cases))
            succeeded &= WorkloadBench(session).measure_and_print(workloads, runs, share)
        if cases:
            succeeded &= MatrixBench(session).measure_and_print(cases, runs, deadline)

    (flags.out / "results.svg").write_text(chart.draw(results))
    if verdicts := targets.table(results, names):
        print(verdicts)
    if not gpu:
        print(f"No NVIDIA GPU was found, so nothing was run{' on one' * flags.host}.")
    print(f"Wrote results.json and results.svg to {flags.out}")
    return 0 if succeeded else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
