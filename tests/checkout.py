"""Where the Python tests find what the checkout has built."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Each folder of tests/sim that a process on the simulated H100 needs, and its target.
STAND_INS = {"cuda": "libcuda.so.1", "nccl": "libnccl.so.2", "libraries": "stand_ins"}
# The variables that select the simulated H100.
SIMULATOR = {
    "XLA_GPU_DEVICE": "cuda",
    "LD_LIBRARY_PATH": ":".join(str(ROOT / "bazel-bin/tests/sim" / name) for name in STAND_INS),
}
