"""A steady call of each workload is one graph launch, though its buffers move."""

import json
import os
import subprocess
import sys

import pytest
from checkout import ROOT, SIMULATOR


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workloads")
    export = [sys.executable, "benchmarks/check.py", f"--export={folder}"]
    subprocess.run(export, cwd=ROOT, check=True)
    return sorted(folder.glob("*.hlo"))


@pytest.mark.parametrize("device", ["host", "cuda"])
def test_the_eighth_call_updates_nothing_and_never_waits(programs, device):
    assert programs
    for program in programs:
        done = subprocess.run(
            [
                ROOT / "bazel-bin/tools/hlo-run",
                program,
                f"--device={device}",
                "--repeat=8",
                "--stats",
            ],
            env=os.environ | SIMULATOR,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        stats = json.loads(done.stdout.splitlines()[-1])
        assert stats["graph_launches"] == 1, program.name
        assert stats["stream_launches"] <= 1, program.name
        for counter in ("node_updates", "instantiations", "host_round_trips"):
            assert stats[counter] == 0, (program.name, counter)
