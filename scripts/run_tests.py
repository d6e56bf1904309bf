"""Runs Bazel's tests and ends with the number of test cases that passed and failed."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def case_outcomes(result: dict[str, Any]) -> Iterator[str]:
    """Yields "passed", "failed" or "skipped" for each case in one test program's report."""
    for output in result.get("testActionOutput", []):
        if output["name"] == "test.xml":
            for case in ElementTree.parse(unquote(urlparse(output["uri"]).path)).iter("testcase"):
                if case.find("failure") is not None or case.find("error") is not None:
                    yield "failed"
                else:
                    yield "skipped" if case.find("skipped") is not None else "passed"


def main(arguments: list[str]) -> int:
    if all(argument.startswith("-") for argument in arguments):
        arguments = [*arguments, "//..."]
    with tempfile.TemporaryDirectory() as folder:
        events = Path(folder, "events.json")
        command = ["bazel", "test", "--keep_going", f"--build_event_json_file={events}"]
        status = subprocess.run([*command, *arguments], check=False).returncode
        lines = events.read_text().splitlines() if events.exists() else []
    results = [event["testResult"] for event in map(json.loads, lines) if "testResult" in event]
    outcomes = [outcome for result in results for outcome in case_outcomes(result)]

    # A test that does not build reports no case, yet it has failed.
    failed = max(outcomes.count("failed"), int(status != 0))
    skipped = f", {outcomes.count('skipped')} skipped" if "skipped" in outcomes else ""
    print(f"{outcomes.count('passed')} passed, {failed} failed{skipped}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
