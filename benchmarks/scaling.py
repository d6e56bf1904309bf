"""Measures how compiling grows with a program: ten times the steps, in five shapes of graph."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from measuring import last_json, note
from programs import ToolError

STEPS = 1000
GROWTH = 10
SAMPLES = 5

PRELUDE = """HloModule scaling
add {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT sum = f32[] add(a, b)
}
ENTRY main {
  x0 = f32[64,64] parameter(0)
  w = f32[64,64] parameter(1)
  rows = s32[64,1] parameter(2)
  zero = f32[] constant(0)
"""


def chain(i: int) -> str:
    return f"t{i} = f32[64,64] multiply(x{i}, w)\nx{i + 1} = f32[64,64] add(t{i}, x{i})"


def fan_out(i: int) -> str:
    return f"""c{i} = f32[] constant({i + 2})
        s{i} = f32[64,64] broadcast(c{i}), dimensions={{}}
        x{i + 1} = f32[64,64] multiply(x0, s{i})"""


def layers(i: int) -> str:
    return f"""d{i} = f32[64,64] dot(x{i}, w),
        lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}
        e{i} = f32[64,64] exponential(d{i})
        r{i} = f32[64] reduce(e{i}, zero), dimensions={{1}}, to_apply=add
        b{i} = f32[64,64] broadcast(r{i}), dimensions={{0}}
        x{i + 1} = f32[64,64] divide(e{i}, b{i})"""


def scatters(i: int) -> str:
    return f"""x{i + 1} = f32[64,64] scatter(x{i}, rows, w), update_window_dims={{1}},
        inserted_window_dims={{0}}, scatter_dims_to_operand_dims={{0}}, index_vector_dim=1,
        to_apply=add"""


def concatenates(i: int) -> str:
    return f"""old{i} = f32[63,64] slice(x{i}), slice={{[1:64], [0:64]}}
        top{i} = f32[1,64] slice(x{i}), slice={{[0:1], [0:64]}}
        new{i} = f32[1,64] sine(top{i})
        x{i + 1} = f32[64,64] concatenate(old{i}, new{i}), dimensions={{0}}"""


SHAPES: dict[str, Callable[[int], str]] = {
    "A long chain": chain,
    "A wide fan-out": fan_out,
    "A deep stack of layers": layers,
    "A chain of scatters": scatters,
    "A chain of concatenates": concatenates,
}


def program(step: Callable[[int], str], steps: int) -> str:
    results = range(1, steps + 1) if step is fan_out else [steps]
    shapes, names = ", ".join("f32[64,64]" for _ in results), ", ".join(f"x{i}" for i in results)
    body = "\n".join(map(step, range(steps)))
    return f"{PRELUDE}{body}\nROOT results = ({shapes}) tuple({names})\n}}\n"


def measure(tools: Path, text: str) -> tuple[float, float]:
    """The seconds of compiling, and the peak MiB of the whole process."""
    with tempfile.NamedTemporaryFile("w", suffix=".hlo") as file:
        file.write(text)
        file.flush()
        command = [str(tools / "hlo-opt"), file.name, "--target=h100", "--stage=stats"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            output = process.stdout.read() if process.stdout else ""
            _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise ToolError("hlo-opt failed")
    return last_json(output)["compile_seconds"], usage.ru_maxrss / 1024


def table(tools: Path) -> str:
    lines = [
        f"| Program | Seconds for {STEPS:,} steps | For {GROWTH * STEPS:,} | Ratio | MiB | Ratio |",
        "|---|---|---|---|---|---|",
    ]
    for name, step in SHAPES.items():
        note(f"compiling {name.lower()}")
        texts = [program(step, steps) for steps in (STEPS, GROWTH * STEPS)]
        # By turns, so that a busy spell of the machine slows both sizes.
        rounds = [[measure(tools, text) for text in texts] for _ in range(SAMPLES)]
        (short, small), (long, large) = map(min, zip(*rounds, strict=True))
        cells = f"{short:.2f} | {long:.2f} | {long / short:.1f} | {large:.0f} | {large / small:.1f}"
        lines.append(f"| {name} | {cells} |")
    return "\n".join(lines)
