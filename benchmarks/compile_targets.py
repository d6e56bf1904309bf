"""The bounds that xla_gpu's compile figures aim to keep at full size, and whether they do."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence

from report import (
    COMPILE_TIME,
    LAUNCH_SITES,
    OURS,
    PEER_DETERMINISTIC,
    TEMPORARIES,
    Column,
    Results,
    layout,
)
from targets import verdict
from workloads import WORKLOADS

MOST_LAUNCH_SITES = {
    "adam_many_tensors": 4,
    "greedy_decode": 150,
    "gpt_train_step": 400,
    "convnet_grad": 120,
}
# A radix sort may hold two copies of its operands, here two keys and their places.
MOST_MIB = {"gpt_train_step": 10 * 1024, "lexsort": 2 * 3 * 32}
# What the others may take beyond OpenXLA, for a library's workspace.
WORKSPACE_MIB = 33


@dataclasses.dataclass(frozen=True)
class Bound:
    what: str
    figure: float | None
    most: float


def bounds_against_the_peer(results: Results, names: Sequence[str]) -> Iterator[Bound]:
    """Each is for the workload that comes closest to it."""
    times, sizes = (results.columns(metric, names) for metric in (COMPILE_TIME, TEMPORARIES))
    shared = [name for name in times.get(OURS, {}) if name in times.get(PEER_DETERMINISTIC, {})]
    if len(shared) == len(WORKLOADS):
        means = results.means(COMPILE_TIME, names)
        share = means[OURS] / means[PEER_DETERMINISTIC]
        yield Bound("Compile time over OpenXLA det.'s, geometric mean", share, 1 / 3)
    if shares := {name: times[OURS][name] / times[PEER_DETERMINISTIC][name] for name in shared}:
        worst = max(shares, key=shares.__getitem__)
        yield Bound(f"Compile time over OpenXLA det.'s, {worst}", shares[worst], 1)
    others = [name for name in shared if name not in MOST_MIB]
    if excess := {name: sizes[OURS][name] - sizes[PEER_DETERMINISTIC][name] for name in others}:
        worst = max(excess, key=excess.__getitem__)
        yield Bound(f"MiB beyond OpenXLA det.'s, {worst}", excess[worst], WORKSPACE_MIB)


def table(results: Results, names: Sequence[str]) -> str:
    """Empty if no bound applies to `names`."""
    bounds = list(bounds_against_the_peer(results, names)) + [
        Bound(f"{metric.title}, {name}", results.value(metric, name, OURS), most)
        for metric, mosts in ((LAUNCH_SITES, MOST_LAUNCH_SITES), (TEMPORARIES, MOST_MIB))
        for name, most in mosts.items()
        if name in names
    ]
    if results.size != "full" or not bounds:
        return ""

    def show(figure: float | None) -> str:
        return "-" if figure is None else f"{round(figure, 2):g}"

    columns = [
        Column("", "Figure", [bound.what for bound in bounds]),
        Column("Measured", "", [show(bound.figure) for bound in bounds]),
        Column("At most", "", [show(bound.most) for bound in bounds]),
        Column("Verdict", "", [verdict(bound.figure, bound.most) for bound in bounds]),
    ]
    return f"\nTargets for compiling\n\n{layout(columns)}"
