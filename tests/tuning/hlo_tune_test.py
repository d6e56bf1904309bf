"""hlo-tune and the benchmarks of matrix units, run as a user would. No time decides a test."""

import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest
from checkout import ROOT

TUNE = "hlo-tune examples/softmax.hlo --device=host --samples=1"
ASSEMBLY = "hlo-opt examples/softmax.hlo --target=host --stage=asm"
TIMING = re.compile(r"^# ([\d.]+) us: (.*)$", re.MULTILINE)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{ROOT}/bazel-bin/tools:{os.environ['PATH']}")


def shell(script, status=0):
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done


def rules_in(path):
    """The timings and the config of each."""
    parts = Path(path).read_text().split("\n\n")[1:]
    return [(TIMING.findall(part), part.split("  config ")[1].strip()) for part in parts]


def test_the_walk_through_in_the_docs_works():
    section = (ROOT / "docs/tuning.md").read_text().split("\n## ")[1]
    output = shell("".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))).stdout
    ((timings, config),) = rules_in("decode.spec")
    times = {timed: float(microseconds) for microseconds, timed in timings}
    assert len(times) > 5
    assert times[config] == min(times.values())
    assert f'lowering_config="{config}"' in output
    assert ("untuned.s and tuned.s differ" in output) == (config != timings[0][1])
    assert "agrees with the evaluator" in output


def test_the_fastest_config_changes_the_kernel():
    command = f"{TUNE} --only=contraction --most_configs=2"
    shell(command)
    spec = Path("tuning.spec")
    spec.write_text(TIMING.sub(r"# 1e9 us: \2", spec.read_text(), count=1))
    assert "[1/" not in shell(command).stderr
    assert shell(f"{ASSEMBLY} --tuning_spec=tuning.spec").stdout != shell(ASSEMBLY).stdout


def test_a_run_that_is_killed_keeps_its_timings_and_other_rules():
    Path("tuning.spec").write_text("# Mine.\nrule heads; match attention; config\n")
    with subprocess.Popen(TUNE.split(), stderr=subprocess.PIPE, text=True) as run:
        next(line for line in run.stderr if line.startswith("[2/"))
        run.kill()
    kept = rules_in("tuning.spec")[1][0]
    assert len(kept) >= 2
    shell(f"{TUNE} --only=contraction --most_configs={len(kept) + 1}")
    assert rules_in("tuning.spec")[1][0][: len(kept)] == kept
    assert "# Mine.\nrule heads" in Path("tuning.spec").read_text()
    assert "[1/1]" in shell(f"{TUNE} --only=contraction --most_configs=1 --retune").stderr


def test_a_terminal_gets_a_bar():
    ours, theirs = pty.openpty()
    subprocess.run([*TUNE.split(), "--most_configs=1"], stderr=theirs, check=True)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal:
        while b"2/2" not in shown:
            shown += terminal.read(4096)
    assert b"\r\033[K[############............] 1/2" in shown


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--output=notes.txt", "notes.txt:1: error: found 'Dear'"),
        ("--output=no/such/folder", "cannot write the file"),
        ("--only=dots", "in --only, a matcher starts with its kind"),
        ("--samples=0", "--samples takes a positive integer"),
    ],
)
def test_a_mistake_is_an_error_and_overwrites_nothing(flag, message):
    Path("notes.txt").write_text("Dear diary")
    assert message in shell(f"{TUNE} {flag}", status=1).stderr
    assert Path("notes.txt").read_text() == "Dear diary"


def test_what_hlo_opt_prints_are_specs():
    opt = "hlo-opt examples/softmax.hlo --target=mi308x"
    shell(f"{opt} --stage=configs > own.spec")
    assert shell(f"{opt} --tuning_spec=own.spec").stdout == shell(opt).stdout
    merged = shell(f"{opt} --print-rules --tuning_spec=own.spec").stdout
    assert merged.index("architecture=gfx90a") < merged.index("rule mi308x") < merged.index("k=64")
    assert "config" not in shell(f"{opt} | hlo-opt - --passes=strip-configs").stdout


def test_an_executable_needs_no_spec_file():
    shell(
        "echo 'rule r; match contraction; config tile_m=3' > a.spec\n"
        "hlo-opt examples/softmax.hlo --target=host --tuning_spec=a.spec --emit=a.exe; rm a.spec"
    )
    # The checking mode compiles it again, for blocks that this rule does not suit.
    assert "tuning rule 'r'" in shell("hlo-run a.exe --check", status=1).stderr
    shell("hlo-run a.exe --device=host --verify")


def test_the_benchmarks_run_on_the_host():
    cases = "gemm_ragged_bf16_nn attention_windowed"
    flags = "--test-size --host --only=run --no-peer --repeat=1 --samples=2 --out=."
    output = shell(f"{sys.executable} {ROOT}/benchmarks/bench.py {cases} {flags}").stdout
    assert len(re.findall(r"^(gemm|attention)_\w+ +\| +\d", output, re.MULTILINE)) == 2
    assert output.count("not measured") == 2
