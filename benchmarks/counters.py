"""Counts the bytes that scatter, sort, top-k and argmax move, and how blocks share the work.

The workloads run scaled down on the simulated H100: ./dev sim python benchmarks/counters.py
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import programs
from measuring import BUILT_TOOLS
from programs import DISTRIBUTIONS, ToolError
from report import Column, layout
from targets import verdict
from workloads import BF16, I32, WORKLOADS, Arg

# However the indices collide, against uniform ones.
MOST_BUSIEST_RATIO = 2


@dataclasses.dataclass(frozen=True)
class Case:
    """Smaller arguments for a workload. It should move at most `most` times `yardstick` bytes."""

    specs: tuple[Arg, ...]
    yardstick: int
    of_what: str
    most: float | None = None


CASES = {
    "segment_sum": Case(
        (Arg((2**18,)), Arg((2**18,), I32, bound=2**16)), 4 * (2**18 + 2**16), "updates + output"
    ),
    "embedding_grad": Case(
        (Arg((3141, 256)), Arg((4096,), I32, bound=3141), Arg((4096, 256))),
        4 * 256 * (3141 + 4096),
        "updates + output",
        1.5,
    ),
    "batched_scatter_add": Case(
        (Arg((16, 512, 64)), Arg((16, 1024), I32, bound=512), Arg((16, 1024, 64))),
        4 * 16 * 64 * (512 + 1024),
        "updates + output",
    ),
    "scatter_set_last_wins": Case(
        (Arg((512, 512)), *[Arg((2**18,), I32, bound=515)] * 2, Arg((2**18,))),
        4 * 2 * 2**18,
        "updates + output",
    ),
    "sort_long": Case((Arg((2**18,)),), 4 * 2**18, "keys", 10),
    "top_k": Case((Arg((4, 128256)),), 4 * 4 * 128256, "input", 2.5),
    "argmax_long_rows": Case((Arg((4, 2**18), BF16),), 2 * 4 * 2**18, "input", 1.05),
}


@dataclasses.dataclass(frozen=True)
class Row:
    name: str
    distribution: str
    kernels: int
    moved: float  # In yardsticks.
    instructions: int
    busiest: int  # The instructions of each kernel's busiest block, added up.


def measure(name: str, distribution: str, tools: Path) -> Row:
    case, program = CASES[name], WORKLOADS[name].build(True)[0]
    arguments = programs.draw_arguments(case.specs, distribution)
    with tempfile.TemporaryDirectory() as folder:
        source, log = Path(folder, "program.hlo"), Path(folder, "counters.jsonl")
        source.write_text(programs.hlo_text(program, arguments))
        inputs = programs.save_arguments(Path(folder), programs.leaves(arguments))
        command = [str(tools / "hlo-run"), str(source), "--device=cuda", inputs]
        programs.run_tool(command, None, os.environ | {"XLA_GPU_SIM_COUNTERS": str(log)})
        if not log.exists():
            raise ToolError("the driver counted nothing")
        runs = [json.loads(line) for line in log.read_text().splitlines()]
    moved, instructions, busiest = (
        sum(run[key] for run in runs)
        for key in ("bytes_moved", "instructions", "busiest_block_instructions")
    )
    return Row(name, distribution, len(runs), moved / case.yardstick, instructions, busiest)


def tabulate(rows: Sequence[Row]) -> list[Column]:
    uniform = {row.name: row.busiest for row in rows if row.distribution == "uniform"}
    ratios = [row.busiest / uniform[row.name] if row.name in uniform else None for row in rows]
    bounds = [CASES[row.name].most for row in rows]
    moved, busiest = "Bytes moved", "Busiest blocks"
    return [
        Column("", "Workload", [row.name for row in rows]),
        Column("Run", "indices", [row.distribution for row in rows]),
        Column("Run", "kernels", [str(row.kernels) for row in rows]),
        Column(moved, "in units of", [CASES[row.name].of_what for row in rows]),
        Column(moved, "times", [f"{row.moved:.2f}" for row in rows]),
        Column(moved, "at most", [str(most or "-") for most in bounds]),
        Column(
            moved, "", [verdict(r.moved, m) if m else "" for r, m in zip(rows, bounds, strict=True)]
        ),
        Column(busiest, "share of work", [f"{r.busiest / r.instructions:.1%}" for r in rows]),
        Column(busiest, "against uniform", [f"{r:.2f}" if r else "-" for r in ratios]),
        Column(busiest, "", [verdict(r, MOST_BUSIEST_RATIO) if r else "" for r in ratios]),
    ]


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picks", nargs="*", help="workloads, by name or family; default all")
    parser.add_argument("--tools", type=Path, default=BUILT_TOOLS, metavar="DIR")
    flags = parser.parse_args(words)
    programs.keep_jax_on_the_cpu()
    rows = []
    for name in programs.pick(flags.picks, {name: WORKLOADS[name].family for name in CASES}):
        for distribution in DISTRIBUTIONS if WORKLOADS[name].family == "scatter" else ["-"]:
            try:
                rows.append(measure(name, distribution, flags.tools))
            except ToolError as error:
                remedy = "It needs the simulator: run it under `./dev sim`."
                raise SystemExit(f"error: {name} was not counted: {error}\n{remedy}") from error
    columns = tabulate(rows)
    print(layout(columns))
    return int(any("MISSED" in column.cells for column in columns))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
