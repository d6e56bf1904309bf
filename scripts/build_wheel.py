"""Writes the wheel: the JAX plugin, the Python package and the tools."""

import argparse
import base64
import hashlib
import shutil
import stat
import sys
import tempfile
import zipfile
from pathlib import Path

import build_backend
import elf
import install
from build_backend import ROOT

# The package calls the library through ctypes, so any Python will do.
TAG = f"py3-none-{elf.PLATFORM}"
WHEEL = f"Wheel-Version: 1.0\nGenerator: xla_gpu\nRoot-Is-Purelib: false\nTag: {TAG}\n"


def add_python(tree: Path) -> None:
    sources = ROOT / "python"
    for source in (*sources.rglob("*.py"), *sources.rglob("py.typed")):
        if not source.name.endswith("_test.py"):
            destination = tree / source.relative_to(sources)
            destination.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, destination)


def stage(tree: Path) -> Path:
    """Returns the folder of metadata."""
    add_python(tree)
    install.add_binaries(tree / "xla_gpu")
    metadata = tree / build_backend.prepare_metadata_for_build_wheel(str(tree))
    (metadata / "WHEEL").write_text(WHEEL)
    install.add_licenses(metadata / "licenses")
    return metadata


def add_entry(wheel: zipfile.ZipFile, name: str, contents: bytes, mode: int = 0o644) -> None:
    """Entries have a fixed date, so that equal sources give equal wheels."""
    entry = zipfile.ZipInfo(name)
    entry.external_attr = (stat.S_IFREG | mode) << 16
    wheel.writestr(entry, contents, zipfile.ZIP_DEFLATED)


def compress(tree: Path, metadata: Path, archive: Path) -> None:
    files = [path for path in tree.rglob("*") if path.is_file()]
    record = ""
    with zipfile.ZipFile(archive, "w") as wheel:
        for path in sorted(files, key=lambda path: (path.is_relative_to(metadata), path)):
            name, contents = str(path.relative_to(tree)), path.read_bytes()
            add_entry(wheel, name, contents, 0o755 if path.stat().st_mode & 0o100 else 0o644)
            digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest()).rstrip(b"=")
            record += f"{name},sha256={digest.decode()},{len(contents)}\n"
        add_entry(wheel, f"{metadata.name}/RECORD", f"{record}{metadata.name}/RECORD,,\n".encode())


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev wheel", description=__doc__)
    parser.add_argument("--folder", type=Path, default=ROOT / "dist", help="default: dist/")
    folder = parser.parse_args().folder
    install.build()
    folder.mkdir(parents=True, exist_ok=True)
    archive = folder / f"{build_backend.release_name()}-{TAG}.whl"
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        compress(tree, stage(tree), archive)
    print(f"Wrote {archive} ({archive.stat().st_size / 2**20:.1f} MiB)")
    return 0


if __name__ == "__main__":
    sys.exit(main())
