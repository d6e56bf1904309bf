"""The workloads and edge cases, by each way into xla_gpu, against JAX's CPU backend."""

import os
import subprocess
import sys

import pytest
from checkout import ROOT, SIMULATOR


# The readers are the same for every device, and the simulator is slow, so StableHLO text skips it.
@pytest.mark.parametrize(
    ("via", "device"),
    [("hlo", "host"), ("hlo", "cuda"), ("stablehlo", "host"), ("jax", "host"), ("jax", "cuda")],
)
def test_every_program_matches_and_repeats(via, device):
    environment = {"XLA_GPU_DEVICE": device, "PYTHONPATH": str(ROOT / "python")}
    done = subprocess.run(
        [sys.executable, "benchmarks/check.py", f"--via={via}"],
        cwd=ROOT,
        env=os.environ | environment | (SIMULATOR if device == "cuda" else {}),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
