"""Runs Bazel's tests and pytest's, and ends with the number of cases that passed and failed."""

import dataclasses
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

PYTEST = [sys.executable, "-m", "pytest", "--quiet", "-p", "no:cacheprovider"]
# Files of Python tests run side by side. Each may take a few GiB.
MOST_PYTHONS = 4


def case_outcomes(report: Path) -> Iterator[str]:
    """Yields "passed", "failed" or "skipped" for each case in a JUnit report."""
    for case in ElementTree.parse(report).iter("testcase"):
        if case.find("failure") is not None or case.find("error") is not None:
            yield "failed"
        else:
            yield "skipped" if case.find("skipped") is not None else "passed"


@dataclasses.dataclass(frozen=True)
class Run:
    status: int
    outcomes: list[str]


def run_bazel(arguments: list[str]) -> Run:
    with tempfile.NamedTemporaryFile("r") as events:
        command = ["bazel", "test", "--keep_going", f"--build_event_json_file={events.name}"]
        status = subprocess.run([*command, *arguments], check=False).returncode
        reports = [
            Path(unquote(urlparse(output["uri"]).path))
            for event in map(json.loads, Path(events.name).read_text().splitlines())
            for output in event.get("testResult", {}).get("testActionOutput", [])
            if output["name"] == "test.xml"
        ]
    return Run(status, [outcome for report in reports for outcome in case_outcomes(report)])


def run_pytest(file: str) -> Run:
    """Prints a line, or all of pytest's output if a case failed."""
    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch, "report.xml")
        command = [*PYTEST, f"--junit-xml={report}", f"--basetemp={scratch}/cases", file]
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
        )
        shown = done.stdout if done.returncode else done.stdout.splitlines()[-1]
        print(f"{file}: {shown}", flush=True)
        return Run(done.returncode, list(case_outcomes(report)) if report.exists() else [])


def python_test_files() -> list[str]:
    """Those that pytest would find. If it cannot, its own run over all of them says why."""
    listing = subprocess.run(
        [*PYTEST, "--collect-only"], capture_output=True, text=True, check=False
    )
    if listing.returncode:
        return ["."]
    cases = [line for line in listing.stdout.splitlines() if "::" in line]
    return list(dict.fromkeys(case.partition("::")[0] for case in cases))


def main(arguments: list[str]) -> int:
    everything = all(argument.startswith("-") for argument in arguments)
    python = [argument for argument in arguments if argument.endswith(".py")]
    bazel = [argument for argument in arguments if argument not in python] + ["//..."] * everything
    runs = [run_bazel(bazel)] if bazel else []
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), MOST_PYTHONS)) as pool:
        runs += pool.map(run_pytest, python_test_files() if everything else python)
    outcomes = [outcome for run in runs for outcome in run.outcomes]

    # A test that does not build reports no case, yet it has failed.
    failed = max(outcomes.count("failed"), int(any(run.status for run in runs)))
    skipped = f", {outcomes.count('skipped')} skipped" if "skipped" in outcomes else ""
    print(f"{outcomes.count('passed')} passed, {failed} failed{skipped}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
