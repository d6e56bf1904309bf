"""Runs Bazel's tests and pytest's, and ends with the number of cases that passed and failed."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def case_outcomes(report: Path) -> Iterator[str]:
    """Yields "passed", "failed" or "skipped" for each case in a JUnit report."""
    for case in ElementTree.parse(report).iter("testcase"):
        if case.find("failure") is not None or case.find("error") is not None:
            yield "failed"
        else:
            yield "skipped" if case.find("skipped") is not None else "passed"


def run_bazel(arguments: list[str], scratch: Path) -> tuple[int, list[Path]]:
    """Returns the exit status and the reports."""
    events = scratch / "events.json"
    command = ["bazel", "test", "--keep_going", f"--build_event_json_file={events}"]
    status = subprocess.run([*command, *arguments], check=False).returncode
    lines = events.read_text().splitlines() if events.exists() else []
    return status, [
        Path(unquote(urlparse(output["uri"]).path))
        for event in map(json.loads, lines)
        for output in event.get("testResult", {}).get("testActionOutput", [])
        if output["name"] == "test.xml"
    ]


def run_pytest(files: list[str], scratch: Path) -> tuple[int, list[Path]]:
    report = scratch / "pytest.xml"
    command = [sys.executable, "-m", "pytest", "--quiet", f"--junit-xml={report}", *files]
    return subprocess.run(command, check=False).returncode, [report] if report.exists() else []


def main(arguments: list[str]) -> int:
    everything = all(argument.startswith("-") for argument in arguments)
    python = [argument for argument in arguments if argument.endswith(".py")]
    bazel = [argument for argument in arguments if argument not in python] + ["//..."] * everything
    with tempfile.TemporaryDirectory() as folder:
        runs = [run_bazel(bazel, Path(folder))] if bazel else []
        runs += [run_pytest(python, Path(folder))] if python or everything else []
        outcomes = [o for _, reports in runs for report in reports for o in case_outcomes(report)]
    status = any(status for status, _ in runs)

    # A test that does not build reports no case, yet it has failed.
    failed = max(outcomes.count("failed"), int(status))
    skipped = f", {outcomes.count('skipped')} skipped" if "skipped" in outcomes else ""
    print(f"{outcomes.count('passed')} passed, {failed} failed{skipped}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
