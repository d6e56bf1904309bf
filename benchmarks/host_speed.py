"""Times the host device beside JAX's CPU backend, on HLO dumps and on GPT-2's decoding."""

from __future__ import annotations

import dataclasses
import runpy
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import check_dump
import jax
import numpy as np
from measuring import ROOT, note
from programs import Arrays

import xla_gpu

GPT2 = ROOT / "examples/gpt2.py"
GPT2_TOKENS = 20


@dataclasses.dataclass(frozen=True)
class Timing:
    name: str
    ours: float
    theirs: float


def median_seconds(call: Callable[[], object], samples: int) -> float:
    """After a first call, which touches the memory. A short call is repeated more often."""
    call()
    seconds: list[float] = []
    while len(seconds) < samples or (sum(seconds) < 1 and len(seconds) < 10 * samples):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def time_ours(program: Path | jax.stages.Lowered, arguments: Arrays, samples: int) -> float:
    device = xla_gpu.Device("host")
    executable = device.compile(program)
    buffers = [device.upload(argument) for argument in arguments]

    def call() -> object:
        results = executable.run(*buffers)
        device.synchronize()
        return results

    return median_seconds(call, samples)


def time_dump(path: Path, samples: int) -> Timing:
    executable, arguments = check_dump.load(path)
    ours = time_ours(path, arguments, samples)
    # The CPU backend takes over what the dump aliases, so that is passed afresh.
    has_aliases = "input_output_alias" in path.read_text().partition("\n")[0]
    placed = [jax.device_put(argument) for argument in arguments]

    def call() -> None:
        given = [array.copy() for array in placed] if has_aliases else placed
        jax.block_until_ready(executable.execute(given))

    return Timing(path.stem, ours, median_seconds(call, samples))


def time_gpt2(samples: int) -> Timing:
    """The smallest GPT-2, with seeded weights."""
    layers, heads, width, vocabulary = 12, 12, 768, 50257
    block = {"ln_1": (), "ln_2": (), "attn.c_attn": (3 * width,), "attn.c_proj": (width,)}
    shapes = {"wte": (vocabulary, width), "wpe": (1024, width), "ln_f": (width,)}
    for i in range(layers):
        shapes |= {f"h.{i}.{name}": (width, *rest) for name, rest in block.items()}
        shapes |= {f"h.{i}.mlp.c_fc": (width, 4 * width), f"h.{i}.mlp.c_proj": (4 * width, width)}
    shapes = {f"{name}.weight": shape for name, shape in shapes.items()} | {
        f"{name}.bias": shape[-1:] for name, shape in shapes.items() if not name.startswith("w")
    }
    random = np.random.default_rng(0)
    weights = {
        name: (random.random(shape, np.float32) - 0.5) / 20 for name, shape in shapes.items()
    }
    arguments = (weights, np.arange(8, dtype=np.int32))
    generate = runpy.run_path(str(GPT2))["generate"]
    lowered = generate.lower(*arguments, count=GPT2_TOKENS, layers=layers, heads=heads)
    ours = time_ours(lowered, jax.tree.leaves(arguments), samples)
    compiled, placed = lowered.compile(), jax.device_put(arguments)
    theirs = median_seconds(lambda: compiled(*placed).block_until_ready(), samples)
    return Timing(f"GPT-2, {GPT2_TOKENS} tokens", ours, theirs)


def table(dumps: Sequence[Path], samples: int) -> str:
    timings = []
    for path in dumps:
        note(f"timing {path.stem}")
        with jax.enable_x64(True):
            timings.append(time_dump(path, samples))
    lines = ["| Program | xla_gpu, ms | JAX's CPU backend, ms | Ratio |", "|---|---|---|---|"]

    def add(t: Timing) -> None:
        lines.append(
            f"| {t.name} | {1e3 * t.ours:.2f} | {1e3 * t.theirs:.2f} | {t.ours / t.theirs:.2f} |"
        )

    for timing in timings:
        add(timing)
    if timings:
        mean = statistics.geometric_mean(t.ours / t.theirs for t in timings)
        lines.append(f"| Geometric mean of the dumps | | | {mean:.2f} |")
    add(time_gpt2(samples))
    return "\n".join(lines)
