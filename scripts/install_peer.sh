#!/usr/bin/env bash
# Prints the path of a Python with JAX's CUDA build, after installing it on first use (a 2 GB
# download). It cannot share the toolchain's environment, whose JAX is the CPU build.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
source "$root/scripts/toolchain.sh"

version=0.10.2
prefix=$XLA_GPU_CACHE/peer-$version
# The solver offers CUDA builds only where it believes that there is a driver.
export CONDA_OVERRIDE_CUDA=12.9
install_once "$prefix" install_packages python=3.12 "jax=$version" "jaxlib=$version=*cuda*"
echo "$prefix/bin/python"
