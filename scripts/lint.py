"""Checks the sources with the formatters, clang-tidy, ruff and mypy, or reformats them."""

import argparse
import functools
import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOOLCHAIN = Path(os.environ["XLA_GPU_TOOLCHAIN"])
CACHE = Path(os.environ["XLA_GPU_CACHE"])
TIDY_PREFIX = Path(os.environ["XLA_GPU_CLANG_TIDY"])
CLANG_TIDY = f"{TIDY_PREFIX}/bin/clang-tidy"
COMPILER_FLAGS = [
    "-std=c++20",
    "-I.",
    f"-isystem{TOOLCHAIN}/include",
    f"-isystem{TOOLCHAIN}/targets/x86_64-linux/include",
    f"--sysroot={TOOLCHAIN}/x86_64-conda-linux-gnu/sysroot",
    f"-isystem{os.environ['XLA_GPU_ROCM_FILES']}/include",
    f"--gcc-toolchain={TOOLCHAIN}",
    f"-isystem{os.environ['XLA_GPU_PJRT_HEADERS']}",
    f"-isystem{os.environ['XLA_GPU_VENDOR_HEADERS']}/include",
    f"-isystem{TOOLCHAIN}/targets/x86_64-linux/include/cccl",
    "-DNDEBUG",
    "-w",
]
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def project_files() -> list[str]:
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    names = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return [name for name in names if Path(name).is_file()]


def passes(tool: list[str], files: list[str]) -> bool:
    return not files or subprocess.run([*tool, *files], check=False).returncode == 0


@functools.cache
def with_project_headers(file: str) -> frozenset[str]:
    headers = [name for name in INCLUDE.findall(Path(file).read_text()) if Path(name).is_file()]
    return frozenset([file]).union(*map(with_project_headers, headers))


def precompiled(name: str) -> Path:
    flags = hashlib.sha256(" ".join(COMPILER_FLAGS).encode()).hexdigest()[:12]
    return TIDY_PREFIX / f"{name}-{flags}.pch"


def precompile_headers() -> None:
    """The build's own are for another version of clang."""
    for name in ("all", "test"):
        output = precompiled(name)
        if output.exists():
            continue
        header = f"{os.environ['XLA_GPU_PRECOMPILED']}/{name}.h"
        command = [f"{TIDY_PREFIX}/bin/clang-22", "--no-default-config", *COMPILER_FLAGS, "-c"]
        command += ["-x", "c++-header", "-fpch-instantiate-templates", header, "-o", str(output)]
        subprocess.run(command, check=True)


def passes_clang_tidy(file: str) -> bool:
    """Skips a file that passed before with the same text, headers, checks and toolchain."""
    digest = hashlib.sha256(" ".join([CLANG_TIDY, file, *COMPILER_FLAGS]).encode())
    for name in sorted(with_project_headers(file) | {".clang-tidy"}):
        digest.update(Path(name).read_bytes())
    stamp = CACHE / "clang-tidy" / digest.hexdigest()
    if stamp.exists():
        return True
    headers = precompiled("test" if file.endswith("_test.cc") else "all")
    command = [CLANG_TIDY, "--quiet", file, "--", *COMPILER_FLAGS, "-include-pch", str(headers)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout, result.stderr, f"clang-tidy {file}: failed", sep="", flush=True)
        return False
    print(f"clang-tidy {file}: ok", flush=True)
    stamp.parent.mkdir(parents=True, exist_ok=True)
    stamp.touch()
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="default: all of the project's files")
    parser.add_argument("--format", action="store_true", help="reformat in place; check nothing")
    flags = parser.parse_args()

    files = flags.files or project_files()
    cpp = [name for name in files if name.endswith((".cc", ".h"))]
    bazel = [name for name in files if name.endswith(("BUILD", "WORKSPACE", ".bzl"))]
    python = [name for name in files if name.endswith(".py")]
    if flags.format:
        results = [
            passes(["clang-format", "-i"], cpp),
            passes(["buildifier"], bazel),
            passes(["ruff", "format", "--quiet"], python),
        ]
        return 0 if all(results) else 1

    typed = [name for name in python if not name.endswith("_test.py")]
    results = [
        passes(["clang-format", "--dry-run", "--Werror"], cpp),
        passes(["buildifier", "--mode=check", "--lint=warn"], bazel),
        passes(["ruff", "format", "--check", "--quiet"], python),
        passes(["ruff", "check", "--quiet"], python),
        passes(["mypy", f"--cache-dir={CACHE}/mypy"], typed),
    ]
    precompile_headers()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results += pool.map(passes_clang_tidy, [name for name in cpp if name.endswith(".cc")])
    print("Lint passed" if all(results) else "Lint failed; `./dev format` fixes the formatting")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
