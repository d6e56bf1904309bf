"""Follows each page of the manual from top to bottom, as a new user would."""

import os
import subprocess
import sys

import commands
import pytest
from checkout import ROOT
from pages import PAGES, blocks_of, contains

RUNNABLE = {"sh", "python"}
# Each block is a shell of its own, which takes over the variables of the one before.
SHELL_START = """set -aeo pipefail
[[ ! -e .variables ]] || source .variables
trap 'declare -px > .variables' EXIT
"""


@pytest.fixture
def environment(tmp_path):
    """Makes `tmp_path` look like the checkout, with a Python that pip may install into."""
    for name in ("bazel-bin", "benchmarks", "dev", "examples"):
        (tmp_path / name).symlink_to(ROOT / name)
    venv = tmp_path / ".venv"
    options = ["--without-pip", "--system-site-packages"]
    subprocess.run([sys.executable, "-m", "venv", *options, venv], check=True)
    (packages,) = venv.glob("lib/python3.*/site-packages")
    (packages / "checkout.pth").write_text(str(ROOT / "python"))
    (venv / "bin/pip").write_text(f'#!/bin/sh\nexec {venv}/bin/python -m pip "$@" --no-index\n')
    (venv / "bin/pip").chmod(0o755)
    path = f"{venv}/bin:{ROOT}/bazel-bin/tools:/usr/local/bin:/usr/bin:/bin:{os.environ['PATH']}"
    return os.environ | {"PATH": path}


def run(block, folder, environment):
    if block.language == "python":
        command = ["python", "-c", block.text]
        environment = environment | {"JAX_PLATFORMS": "xla_gpu,cpu"}
    else:
        script = "\n".join(map(commands.as_tested, block.text.splitlines()))
        command = ["bash", "-c", SHELL_START + script]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "errors": "replace"}
    return subprocess.run(command, cwd=folder, env=environment, check=False, **output)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if RUNNABLE & {block.language for block in blocks_of(page)}],
    ids=lambda page: page.name,
)
def test_the_commands_work_and_print_what_is_shown(page, tmp_path, environment):
    blocks = blocks_of(page)
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        if block.language not in RUNNABLE:
            continue
        shown = following.text if following and following.language == "text" else ""
        done = run(block, tmp_path, environment)
        assert done.returncode == int("error:" in shown), f"{block.place}\n{done.stdout}"
        for line in shown.splitlines():
            assert contains(done.stdout, line), f"{block.place} lacks: {line}\n{done.stdout}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_all_output_that_is_shown_follows_a_command(page):
    blocks = blocks_of(page)
    for before, block in zip([None, *blocks], blocks, strict=False):
        assert block.language != "text" or (before and before.language in RUNNABLE), block.place


def test_each_changed_command_is_still_in_the_manual():
    lines = [line for page in PAGES for line in page.read_text().splitlines()]
    shown = set(map(commands.without_comment, lines))
    assert (commands.LEFT_OUT.keys() | commands.ADDED.keys()) - shown == set()
