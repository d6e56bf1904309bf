"""Measures the workloads: compiling, running, and scatters on each distribution of indices."""

from __future__ import annotations

import hashlib
import math
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import compile_targets
import programs
import report
from measuring import BUILT_TOOLS, ROOT, Deadline, Session, attempt, last_json, note
from programs import DISTRIBUTIONS
from report import CUB, OURS, PEER, PEER_DETERMINISTIC, Figures
from workloads import WORKLOADS

PEER_MODES = {PEER: [], PEER_DETERMINISTIC: ["--deterministic"]}
# What benchmarks/cub/cub_bench.cu does in place of a workload. CUB has no top-k.
CUB_CASES = {
    "sort_long": "keys",
    "argsort_rows": "rows",
    "lexsort": "pairs",
    "argmax_long_rows": "argmax",
}
SWEEP_STAGES = [report.sweep_stage(distribution) for distribution in DISTRIBUTIONS]


def digest_results(folder: Path) -> list[bytes]:
    digests = []
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").digest())
    return digests


def find_cub(tools: Path) -> Path | None:
    """The kit has it beside the tools. A checkout builds it, in half a minute."""
    if (tools / "cub-bench").exists():
        return tools / "cub-bench"
    if tools == BUILT_TOOLS:
        build = [str(ROOT / "dev"), "bazel", "build", "//benchmarks/cub:cub-bench"]
        if subprocess.run(build, stdout=sys.stderr, check=False).returncode == 0:
            return ROOT / "bazel-bin/benchmarks/cub/cub-bench"
    note("There is no cub-bench, so CUB's column is left out.")
    return None


class WorkloadBench:
    def __init__(self, session: Session) -> None:
        self.session, self.flags, self.results = session, session.flags, session.results
        self.compiling_peers = PEER_MODES if self.flags.peer else {}
        self.running_peers = {} if self.results.simulated else self.compiling_peers

    def compile_all(self, names: Sequence[str], deadline: Deadline) -> None:
        session, peers = self.session, self.compiling_peers
        our_deadline = deadline.share(1 + len(peers))
        for name in names:
            session.record(name, "compile", OURS, attempt(session.compile, name, [], our_deadline))
        for i, (system, mode) in enumerate(peers.items()):
            note(f"compiling with {system}")
            share = deadline.share(len(peers) - i)
            lines = session.ask_peer(["compile", *names, *mode], share, len(names))
            for name, figures in zip(names, lines, strict=True):
                session.record(name, "compile", system, figures)

    def run_ours(self, name: str, outputs: Path, deadline: Deadline, distribution: str) -> Figures:
        """Each sample is the last call of a process of its own, which also compiles afresh."""
        specs = WORKLOADS[name].build(not self.flags.test_size)[1]
        arguments = programs.leaves(programs.draw_arguments(specs, distribution))
        command = [*self.session.command("hlo-run", name), *self.session.tuning_flags()]
        command += ["--device=cuda", f"--repeat={self.flags.repeat}", "--stats"]
        command += [f"--output_dir={outputs}", programs.save_arguments(outputs.parent, arguments)]
        samples, digests = [], []
        for _ in range(self.flags.samples):
            figures = last_json(programs.run_tool(command, deadline.seconds_left()))
            samples.append(figures.pop("seconds"))
            digests.append(digest_results(outputs))
        figures["same_bits"] = all(digest == digests[0] for digest in digests)
        if not self.results.simulated:
            figures |= {"seconds": statistics.median(samples), "samples": samples}
        return figures

    def run_cub(self, name: str, program: Path, deadline: Deadline) -> Figures:
        shape = WORKLOADS[name].build(not self.flags.test_size)[1][0].shape
        numbers = [math.prod(shape[:-1]), shape[-1], self.flags.repeat, self.flags.samples]
        command = [str(program), CUB_CASES[name], *map(str, numbers)]
        return last_json(programs.run_tool(command, deadline.seconds_left()))

    def run_one(self, name: str, deadline: Deadline) -> None:
        session, our_deadline = self.session, deadline.share(1 + bool(self.running_peers))
        with tempfile.TemporaryDirectory() as scratch:
            outputs = Path(scratch, "results")
            ours = attempt(self.run_ours, name, outputs, our_deadline, "zipf")
            session.record(name, "run", OURS, ours)
            words = ["run", name, *session.sampling_flags()]
            words += [] if "error" in ours else [f"--compare={outputs}"]
            for system, mode in self.running_peers.items():
                session.record(name, "run", system, session.ask_peer([*words, *mode], deadline)[0])

    def measure_roofs(self, deadline: Deadline) -> None:
        roofs = self.session.ask_peer(["roofs"], deadline)[0]
        if "error" in roofs:
            note(f"The roofs could not be measured, so the shares are left out: {roofs['error']}")
        else:
            self.results.roofs = roofs

    def run_all(self, names: Sequence[str], deadline: Deadline) -> None:
        wants_cub = not self.results.simulated and CUB_CASES.keys() & set(names)
        cub = find_cub(self.flags.tools) if wants_cub else None
        if self.running_peers and not self.results.roofs:
            self.measure_roofs(deadline.share(4))
        for i, name in enumerate(names):
            self.results.work[name] = self.session.work_of(name)
            share = deadline.share(len(names) - i)
            if cub and name in CUB_CASES:
                self.session.record(name, "run", CUB, attempt(self.run_cub, name, cub, share))
            self.run_one(name, share)

    def sweep(self, name: str, deadline: Deadline) -> None:
        session, our_deadline = self.session, deadline.share(1 + bool(self.running_peers))
        for distribution, stage in zip(DISTRIBUTIONS, SWEEP_STAGES, strict=True):
            with tempfile.TemporaryDirectory() as scratch:
                outputs = Path(scratch, "results")
                figures = attempt(self.run_ours, name, outputs, our_deadline, distribution)
            session.record(name, stage, OURS, figures)
        for system, mode in self.running_peers.items():
            words = ["sweep", name, *session.sampling_flags(), *mode]
            lines = session.ask_peer(words, deadline, len(SWEEP_STAGES))
            for stage, figures in zip(SWEEP_STAGES, lines, strict=True):
                session.record(name, stage, system, figures)

    def measure_and_print(self, names: Sequence[str], runs: bool, deadline: Deadline) -> bool:
        """Returns whether all went well for xla_gpu."""
        only, results = self.flags.only, self.results
        stages = ["compile"] * (only in {None, "compile"}) + ["run"] * (runs and only != "sweep")
        sweeps = runs and only != "run"
        swept = [name for name in names if sweeps and WORKLOADS[name].family == "scatter"]
        if "compile" in stages:
            self.compile_all(names, deadline.share(len(stages) + bool(swept)))
        if "run" in stages:
            self.run_all(names, deadline.share(1 + bool(swept)))
        for i, name in enumerate(swept):
            self.sweep(name, deadline.share(len(swept) - i))

        print(report.tables(results, names, stages))
        if "compile" in stages and (verdicts := compile_targets.table(results, names)):
            print(verdicts)
        if swept:
            print(f"\n{report.caption(results, 'run')}, by distribution of indices\n")
            print(report.sweep_table(results, swept, DISTRIBUTIONS))
        ours = [results.workloads[name][stage][OURS] for name in names for stage in stages]
        ours += [results.workloads[name][stage][OURS] for name in swept for stage in SWEEP_STAGES]
        return not any("error" in figures or figures.get("same_bits") is False for figures in ours)
