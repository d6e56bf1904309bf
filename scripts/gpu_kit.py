"""Packs everything needed to test and benchmark on a GPU machine into one archive."""

import argparse
import lzma
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import elf
import install
from build_backend import ROOT

BUILT = ROOT / "bazel-bin"
NAME = "xla_gpu-kit"
MOST_MIB = 55
PROGRAMS = [
    "runtime:conformance_test",
    "benchmarks/driver_probes:driver-probe",
]
STATIC_PROGRAM = "benchmarks/cub:cub-bench"
RUN = """#!/bin/sh
# Tests and measures xla_gpu on this machine's GPU; see --help. PYTHON names a Python with JAX.
exec "${PYTHON:-python3}" "$(dirname "$0")/benchmarks/kit.py" "$@"
"""


def add_programs(kit: Path) -> None:
    install.add_binaries(kit)
    static = BUILT / STATIC_PROGRAM.replace(":", "/")
    elf.copy_stripped(static, kit / "bin" / static.name)
    # The others need the toolchain's libstdc++ and more of its libraries than the tools do.
    for target in PROGRAMS:
        source = BUILT / target.replace(":", "/")
        program = kit / "bin" / source.name
        elf.copy_stripped(source, program)
        elf.set_search_path(program, "$ORIGIN/../lib")
        for name, path in elf.needed_libraries(source).items():
            elf.copy_stripped(path, kit / "lib" / name)
        elf.check_self_contained(program, kit)


def add_benchmarks(kit: Path) -> None:
    """Programs travel as text, so that xla_gpu gets the same whichever JAX the machine has."""
    for source in (ROOT / "benchmarks").glob("*.py"):
        if not source.name.endswith("_test.py"):
            shutil.copy(source, kit / "benchmarks")
    check = (sys.executable, str(ROOT / "benchmarks/check.py"))
    elf.output_of(*check, f"--export={kit}/programs/test")
    elf.output_of(*check, f"--export={kit}/programs/full", "--full")


def stage(kit: Path) -> None:
    (kit / "benchmarks").mkdir(parents=True)
    add_programs(kit)
    add_benchmarks(kit)
    describe = ["git", "describe", "--always", "--dirty"]
    commit = subprocess.run(describe, capture_output=True, text=True, check=False, cwd=ROOT).stdout
    (kit / "version.txt").write_text(commit)
    install.add_licenses(kit / "licenses")
    shutil.copy(ROOT / "docs/gpu_kit.md", kit / "README.md")
    (kit / "run").write_text(RUN)
    (kit / "run").chmod(0o755)


def compress(kit: Path, archive: Path) -> None:
    filters = [{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 6}]
    with lzma.open(archive, "wb", filters=filters) as xz, tarfile.open(fileobj=xz, mode="w") as tar:
        tar.add(kit, NAME)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev gpu-kit", description=__doc__)
    parser.add_argument("--folder", type=Path, help="leave the kit in this new folder, unpacked")
    flags = parser.parse_args()
    if flags.folder and flags.folder.exists():
        parser.error(f"{flags.folder} exists already. Name a new folder.")
    install.build(*(f"//{target}" for target in (*PROGRAMS, STATIC_PROGRAM)))
    if flags.folder:
        stage(flags.folder.resolve())
        print(f"Wrote {flags.folder}")
        return 0

    archive = ROOT / "dist" / f"{NAME}.tar.xz"
    archive.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        print("Gathering and compressing the kit takes about two minutes.", flush=True)
        stage(Path(scratch).resolve() / NAME)
        compress(Path(scratch, NAME), archive)
    mib = archive.stat().st_size / 2**20
    if mib > MOST_MIB:
        archive.unlink()
        raise SystemExit(
            f"error: the kit takes {mib:.1f} MiB, but may take {MOST_MIB}. "
            "`./dev gpu-kit --folder=DIR` shows what is in it."
        )
    print(f"Wrote {archive} ({mib:.1f} MiB). On the GPU machine:")
    print(f"  tar xf {archive.name} && {NAME}/run")
    return 0


if __name__ == "__main__":
    sys.exit(main())
