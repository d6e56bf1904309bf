"""What all measurements share."""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from programs import ToolError, run_tool
from report import Figures, Results
from workloads import WORKLOADS

ROOT = Path(__file__).resolve().parent.parent
BUILT_TOOLS = ROOT / "bazel-bin/tools"


@dataclasses.dataclass(frozen=True)
class Deadline:
    """Shares out the time allowed, so that one slow workload does not starve the rest."""

    end: float | None

    def seconds_left(self) -> float | None:
        return None if self.end is None else self.end - time.monotonic()

    def share(self, ways: int) -> Deadline:
        left = self.seconds_left()
        return self if left is None else Deadline(time.monotonic() + left / ways)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def last_json(output: str) -> Figures:
    try:
        return dict(json.loads(output.splitlines()[-1]))
    except (IndexError, TypeError, ValueError) as error:
        raise ToolError(f"printed no figures: {output[-200:]!r}") from error


def attempt(measure: Callable[..., Figures], *arguments: object) -> Figures:
    """A measurement that fails gives {"error": why}."""
    try:
        return measure(*arguments)
    except ToolError as error:
        return {"error": str(error)}


@dataclasses.dataclass(frozen=True)
class Session:
    """One run of the benchmarks. `programs` is the folder of their HLO."""

    flags: argparse.Namespace
    results: Results
    programs: Path

    def command(self, tool: str, name: str) -> list[str]:
        return [str(self.flags.tools / tool), str(self.programs / f"{name}.hlo")]

    def compile(self, name: str, flags: Sequence[str], deadline: Deadline) -> Figures:
        command = [*self.command("hlo-opt", name), *flags, "--target=h100", "--stage=stats"]
        return last_json(run_tool(command, deadline.seconds_left()))

    def work_of(self, name: str) -> Figures:
        return dict(json.loads((self.programs / f"{name}.json").read_text()))

    def sampling_flags(self) -> list[str]:
        return [f"--repeat={self.flags.repeat}", f"--samples={self.flags.samples}"]

    def tuning_flags(self) -> list[str]:
        return [f"--tuning_spec={self.flags.tuning_spec}"] if self.flags.tuning_spec else []

    def ask_peer(self, words: Sequence[str], deadline: Deadline, count: int = 1) -> list[Figures]:
        """Returns `count` lines of peer.py, or as many times its error."""
        python = self.flags.peer
        environment = os.environ | {
            "PATH": f"{python.parent}:{os.environ.get('PATH', '')}",  # It looks for ptxas there.
            "JAX_PLATFORMS": "cuda",  # Never fall back to the CPU in silence.
            "JAX_ENABLE_COMPILATION_CACHE": "false",
        }
        size = ["--test-size"] if self.flags.test_size else []
        command = [str(python), str(ROOT / "benchmarks/peer.py"), *words, *size]
        try:
            output = run_tool(command, deadline.seconds_left(), environment)
            lines = [last_json(line) for line in output.splitlines() if line.startswith("{")]
            return lines or [last_json(output)]
        except ToolError as error:
            return [{"error": str(error)}] * count

    def record(self, name: str, stage: str, system: str, figures: Figures) -> None:
        table = self.results.workloads if name in WORKLOADS else self.results.cases
        table.setdefault(name, {}).setdefault(stage, {})[system] = figures
        note(f"{stage} {name}, {system}: {figures.get('error', 'done')}")
        self.results.save(self.flags.out / "results.json")
