"""The workloads and edge cases, from JAX through hlo-run, against JAX's CPU backend."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SIMULATOR = {"LD_LIBRARY_PATH": str(ROOT / "bazel-bin/tests/sim/cuda")}


@pytest.mark.parametrize(("device", "environment"), [("host", {}), ("cuda", SIMULATOR)])
def test_every_program_matches_and_repeats(device, environment):
    targets = ["//tools:hlo-run", "//tests/sim/cuda:libcuda.so.1"]
    subprocess.run(["bazel", "build", *targets], cwd=ROOT, capture_output=True, check=True)
    checker = [sys.executable, "benchmarks/check.py"]
    done = subprocess.run(
        [*checker, f"--runner=bazel-bin/tools/hlo-run --device={device}"],
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
