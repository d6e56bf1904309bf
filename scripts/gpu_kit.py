"""Packs everything needed to test and benchmark on a GPU machine into one archive."""

import argparse
import lzma
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILT = ROOT / "bazel-bin"
NAME = "xla_gpu-kit"
MOST_MIB = 55
PROGRAMS = [
    "tools:multi-call",
    "runtime:conformance_test",
    "benchmarks/driver_probes:driver-probe",
]
# These belong to the C library, of which only the machine's own will do.
SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|util)|ld-linux-x86-64)\.so\.\d+")
RUN = """#!/bin/sh
# Tests and measures xla_gpu on this machine's GPU; see --help. PYTHON names a Python with JAX.
exec "${PYTHON:-python3}" "$(dirname "$0")/benchmarks/kit.py" "$@"
"""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, cwd=ROOT).stdout


def needed_libraries(program: Path) -> dict[str, Path]:
    """Where the loader finds each, by name, with no help from the environment."""
    listing = output_of("env", "-u", "LD_LIBRARY_PATH", "ldd", program)
    found = re.findall(r"^\s*(\S+) => (.+?)(?: \(0x\w+\))?$", listing, re.MULTILINE)
    return {name: Path(path) for name, path in found if not SYSTEM_LIBRARY.fullmatch(name)}


def copy_stripped(source: Path, destination: Path) -> None:
    output_of("llvm-strip", "--strip-unneeded", source, "-o", destination)
    destination.chmod(0o755)


def search_beside(program: Path) -> None:
    """Overwrites the search path that names the toolchain with one that names the kit's lib/."""
    (old,) = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", output_of("llvm-readelf", "-d", program))
    before, after = old.encode() + b"\0", b"$ORIGIN/../lib\0"
    program.write_bytes(program.read_bytes().replace(before, after.ljust(len(before), b"\0"), 1))


def add_programs(kit: Path) -> None:
    for target in PROGRAMS:
        source = BUILT / target.replace(":", "/")
        copy_stripped(source, kit / "bin" / source.name)
        search_beside(kit / "bin" / source.name)
        for name, path in needed_libraries(source).items():
            copy_stripped(path, kit / "lib" / name)
    for program in (kit / "bin").iterdir():
        for name, path in needed_libraries(program).items():
            if not path.resolve().is_relative_to(kit):
                raise SystemExit(f"error: {program.name} takes {name} from outside the kit: {path}")
    for tool in ("hlo-opt", "hlo-run"):
        (kit / "bin" / tool).symlink_to("multi-call")


def add_benchmarks(kit: Path) -> None:
    """Programs travel as text, so that xla_gpu gets the same whichever JAX the machine has."""
    for source in (ROOT / "benchmarks").glob("*.py"):
        if not source.name.endswith("_test.py"):
            shutil.copy(source, kit / "benchmarks")
    check = (sys.executable, "benchmarks/check.py")
    output_of(*check, f"--export={kit}/programs/test")
    output_of(*check, f"--export={kit}/programs/full", "--full")


def stage(kit: Path) -> None:
    for folder in ("bin", "lib", "benchmarks"):
        (kit / folder).mkdir(parents=True)
    add_programs(kit)
    add_benchmarks(kit)
    describe = ["git", "describe", "--always", "--dirty"]
    commit = subprocess.run(describe, capture_output=True, text=True, check=False, cwd=ROOT).stdout
    (kit / "version.txt").write_text(commit)
    shutil.copy(ROOT / "LICENSE", kit)
    shutil.copy(ROOT / "docs/benchmarks.md", kit / "README.md")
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
    build = ["bazel", "build", *(f"//{target}" for target in PROGRAMS)]
    if subprocess.run(build, check=False, cwd=ROOT).returncode:
        return 1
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
