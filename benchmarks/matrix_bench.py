"""Measures the cases of `gemm` and `attention`."""

from __future__ import annotations

import functools
import os
import re
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

import programs
import report
from matrix_cases import CASES, MODES
from measuring import Deadline, Session, attempt, last_json
from programs import ToolError
from report import CUBLASLT, PEER, Figures


def device_seconds(profile: str) -> float:
    """From what `hlo-run --profile` prints."""
    total = re.search(r"^ *([\d.]+) +total$", profile, re.MULTILINE)
    if not total:
        raise ToolError(f"printed no times: {profile[-200:]!r}")
    return float(total[1]) * 1e-6


def check_library_ran(dumps: Path) -> None:
    """Otherwise the generated kernel would be held against itself. The last dump is what ran."""
    last = max(dumps.glob("*.optimized.hlo"), default=None)
    if last is None or 'lowering_config="library' not in last.read_text():
        raise ToolError("the library is missing, or declined")


class MatrixBench:
    """A stage is "compile", "run" on the GPU, or "host"."""

    def __init__(self, session: Session) -> None:
        self.session, self.flags, self.results = session, session.flags, session.results

    def systems(self, family: str, stage: str) -> list[str]:
        """The one under test comes first."""
        modes = list(MODES[family])
        if stage == "compile":
            return modes[:1]
        if stage == "host":
            return [mode for mode in modes if mode != CUBLASLT]
        has_peer = family == "attention" and self.flags.peer and not self.results.simulated
        return [*modes, PEER] if has_peer else modes

    def flags_of(self, name: str, system: str) -> list[str]:
        tuning = [] if system == CUBLASLT else self.session.tuning_flags()
        return tuning + MODES[CASES[name].family][system]

    @functools.cached_property
    def environment(self) -> dict[str, str]:
        """In which the tools also find the cuBLASLt that came with OpenXLA."""
        peer = self.flags.peer
        found = peer.parent.parent.glob("lib/python*/site-packages/nvidia/*/lib") if peer else []
        folders = [os.environ.get("LD_LIBRARY_PATH", ""), *map(str, found)]
        return os.environ | {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}

    def time(self, name: str, stage: str, system: str, deadline: Deadline) -> Figures:
        """Products are timed by the device. Attention goes by the clock, as it must in OpenXLA."""
        by_device = CASES[name].family == "gemm"
        command = self.session.command("hlo-run", name) + self.flags_of(name, system)
        command += [f"--device={'host' if stage == 'host' else 'cuda'}"]
        command += [f"--repeat={self.flags.repeat}", "--profile" if by_device else "--stats"]
        samples = []
        for _ in range(self.flags.samples):
            with tempfile.TemporaryDirectory() as dumps:
                words = [*command, f"--dump_to={dumps}"]
                output = programs.run_tool(words, deadline.seconds_left(), self.environment)
                if system == CUBLASLT:
                    check_library_ran(Path(dumps))
            samples.append(device_seconds(output) if by_device else last_json(output)["seconds"])
        if stage == "run" and self.results.simulated:
            return {"ran": True}
        return {"seconds": statistics.median(samples), "samples": samples}

    def measure(self, name: str, stage: str, system: str, deadline: Deadline) -> Figures:
        if stage == "compile":
            return self.session.compile(name, self.flags_of(name, system), deadline)
        if system == PEER:
            words = ["run", name, *self.session.sampling_flags()]
            figures = self.session.ask_peer(words, deadline)[0]
        else:
            figures = self.time(name, stage, system, deadline)
        if figures.get("seconds"):
            flops = sum(self.session.work_of(name)["flops"].values())
            figures["flops_per_second"] = flops / figures["seconds"]
        return figures

    def measure_all(self, names: Sequence[str], stages: Sequence[str], deadline: Deadline) -> bool:
        """Returns whether all went well for xla_gpu's own choices."""
        steps = [
            (name, stage, system)
            for stage in stages
            for name in names
            for system in self.systems(CASES[name].family, stage)
        ]
        succeeded = True
        for i, (name, stage, system) in enumerate(steps):
            share = deadline.share(min(len(steps) - i, 8))
            figures = attempt(self.measure, name, stage, system, share)
            succeeded &= "error" not in figures or system in {CUBLASLT, PEER}
            self.session.record(name, stage, system, figures)
        return succeeded

    def tables(self, names: Sequence[str], stages: Sequence[str]) -> str:
        parts = []
        for family in MODES:
            cases = [name for name in names if CASES[name].family == family]
            for stage in stages if cases else []:
                parts.append(f"\n{family}. {report.caption(self.results, stage)}\n")
                systems = self.systems(family, stage)
                parts.append(report.case_table(self.results, cases, stage, systems))
                parts += report.failure_lines(self.results, cases, stage)
        return "\n".join(parts)

    def measure_and_print(self, names: Sequence[str], runs: bool, deadline: Deadline) -> bool:
        stages = ["compile"] * (self.flags.only in {None, "compile"})
        stages += ["run"] * (runs and self.flags.only != "sweep") + ["host"] * self.flags.host
        succeeded = self.measure_all(names, stages, deadline)
        print(self.tables(names, stages))
        return succeeded
