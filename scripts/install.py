"""Installs the library, its headers, the tools and their CMake and Bazel packages."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import build_backend
import elf
from build_backend import ROOT

BUILT = ROOT / "bazel-bin/packaging"
LIBRARY = "libxla_gpu.so"
TOOLS = ["hlo-opt", "hlo-run", "hlo-tune"]
# These are installed with all that they include.
PUBLIC_HEADERS = [
    "xla_gpu/c_api/c_api.h",
    "xla_gpu/group.h",
    "xla_gpu/hlo.h",
    "xla_gpu/status_macros.h",
    "xla_gpu/tuning.h",
    "xla_gpu/xla_gpu.h",
    "absl/strings/str_cat.h",
    "absl/strings/str_format.h",
]
INCLUDE = re.compile(r'^(\s*#\s*include ")([^"]+)"', re.MULTILINE)
# An installation is the only user of these folders, so another replaces them whole.
OWN_FOLDERS = ["include/xla_gpu", "lib/xla_gpu", "lib/cmake/xla_gpu", "share/xla_gpu"]


def build(*more_targets: str) -> None:
    targets = [f"//packaging:{name}" for name in (LIBRARY, *TOOLS)]
    if subprocess.run(
        ["bazel", "build", *targets, *more_targets], check=False, cwd=ROOT
    ).returncode:
        raise SystemExit(1)


def add_binaries(prefix: Path) -> None:
    """The tools, the library, and in a folder of their own the libraries that it needs."""
    carried = prefix / "lib/xla_gpu"
    carried.mkdir(parents=True)
    for name, path in elf.needed_libraries(BUILT / LIBRARY).items():
        if name not in elf.CPP_LIBRARIES:
            elf.copy_stripped(path, carried / name)
            elf.use_older_imports(carried / name)
    elf.copy_stripped(BUILT / LIBRARY, prefix / "lib" / LIBRARY)
    elf.set_search_path(prefix / "lib" / LIBRARY, "$ORIGIN/xla_gpu")
    (prefix / "bin").mkdir()
    for tool in TOOLS:
        elf.copy_stripped(BUILT / tool, prefix / "bin" / tool)
        elf.set_search_path(prefix / "bin" / tool, "$ORIGIN/../lib")
    for binary in (*carried.iterdir(), prefix / "lib" / LIBRARY, *(prefix / "bin").iterdir()):
        elf.check_self_contained(binary, prefix)
        elf.check_portable(binary)


def add_licenses(folder: Path) -> None:
    shutil.copytree(Path(os.environ["XLA_GPU_LICENSES"]) / "texts", folder / "third_party")
    shutil.copy(ROOT / "LICENSE", folder)
    shutil.copy(ROOT / "packaging/NOTICE", folder)


def installed_name(header: str) -> str:
    """Folders such as base/ and hlo/ move into xla_gpu/."""
    return header if header.startswith(("xla_gpu/", "absl/")) else f"xla_gpu/{header}"


def add_headers(include: Path) -> None:
    toolchain_include = Path(os.environ["XLA_GPU_TOOLCHAIN"]) / "include"
    pending = list(PUBLIC_HEADERS)
    while pending:
        header = pending.pop()
        is_abseil = header.startswith("absl/")
        source = (toolchain_include if is_abseil else ROOT) / header
        destination = (
            include / ("xla_gpu/third_party" if is_abseil else "") / installed_name(header)
        )
        # Abseil names other platforms' headers under conditions.
        if destination.exists() or not source.exists():
            continue
        text = source.read_text()
        pending += [name for _, name in INCLUDE.findall(text)]
        if not is_abseil:
            text = INCLUDE.sub(lambda match: f'{match[1]}{installed_name(match[2])}"', text)
        destination.parent.mkdir(parents=True, exist_ok=True)
        destination.write_text(text)


def add_build_packages(prefix: Path) -> None:
    cmake = prefix / "lib/cmake/xla_gpu"
    cmake.mkdir(parents=True)
    for source in (ROOT / "packaging").glob("*.cmake"):
        text = source.read_text().replace("@VERSION@", build_backend.version())
        (cmake / source.name).write_text(text)
    shutil.copy(ROOT / "packaging/xla_gpu.BUILD", prefix / "share/xla_gpu")


def move_into(staged: Path, prefix: Path) -> None:
    """Replaces files and never rewrites them, since a running program may have them mapped."""
    for folder in OWN_FOLDERS:
        if (prefix / folder).exists():
            shutil.rmtree(prefix / folder)
    for source in staged.rglob("*"):
        if source.is_file():
            destination = prefix / source.relative_to(staged)
            destination.parent.mkdir(parents=True, exist_ok=True)
            destination.unlink(missing_ok=True)
            shutil.move(source, destination)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev install", description=__doc__)
    parser.add_argument("prefix", type=Path, help="such as ~/.local; it can be moved afterwards")
    prefix = parser.parse_args().prefix.expanduser().resolve()
    build()
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch)
        add_binaries(staged)
        add_headers(staged / "include")
        add_licenses(staged / "share/xla_gpu/licenses")
        add_build_packages(staged)
        try:
            move_into(staged, prefix)
        except OSError as error:
            raise SystemExit(
                f"error: cannot install into {prefix}: {error}. Name a folder that you can write."
            ) from error
    print(f"Installed xla_gpu {build_backend.version()} in {prefix}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
