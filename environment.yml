# The pinned toolchain. `./dev` creates it in the user's cache folder on first use.
name: xla_gpu
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build.
  - bazel=7.7.1
  - openjdk=21
  - buildifier=8.5
  - clangxx=21.1.8
  - clang-tools=21.1.8
  - lld=21.1.8
  - sysroot_linux-64=2.28
  - libstdcxx-devel_linux-64=16.2
  # Libraries.
  - mlir=21.1.8
  - llvmdev=21.1.8
  - libabseil=20260107
  - gtest=1.18
  - nlohmann_json=3.12
  - zlib=1.3
  - zstd=1.5
  # CUDA: the assembler, libdevice and the driver's header. No GPU is needed.
  - cuda-nvcc-tools=13.0
  - cuda-nvvm-impl=13.0
  - cuda-cudart-dev=13.0
  - cuda-driver-dev=13.0
  - libnvptxcompiler-dev=13.0
  # Python.
  - python=3.12
  - jax=0.10.2
  - jaxlib=0.10.2=*cpu*
  - pytest=9.1
  - ruff=0.16
  - mypy=1.20
