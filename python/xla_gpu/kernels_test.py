"""Embedded kernels: what the wrappers hand to the compiler, and which assembler gets their PTX."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
from checkout import ROOT, SIMULATOR

import xla_gpu

PTXAS = shutil.which("ptxas")
X = jax.ShapeDtypeStruct((8,), np.uint32)
# second[i] += first[i], and third[i] = i.
PTX = """
.version 8.0
.target sm_80
.address_size 64
// .entry in_a_comment
.visible .entry add(.param .u64 first, .param .u64 second, .param .u64 third) {
  .reg .b32 %i, %a, %b;
  .reg .b64 %offset, %p;
  mov.u32 %i, %tid.x;
  mul.wide.u32 %offset, %i, 4;
  ld.param.u64 %p, [first];
  add.u64 %p, %p, %offset;
  ld.global.u32 %a, [%p];
  ld.param.u64 %p, [second];
  add.u64 %p, %p, %offset;
  ld.global.u32 %b, [%p];
  add.u32 %b, %a, %b;
  st.global.u32 [%p], %b;
  ld.param.u64 %p, [third];
  add.u64 %p, %p, %offset;
  st.global.u32 [%p], %i;
  ret;
}"""
FUTURE_PTX = PTX.replace(".version 8.0", ".version 99.0")
AMD_ASSEMBLY = """
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.globl nothing
.p2align 8
.type nothing,@function
nothing:
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel nothing
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
  .amdhsa_accum_offset 4
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: nothing, .symbol: nothing.kd, .kernarg_segment_size: 24, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,
     .sgpr_count: 1, .vgpr_count: 1, .max_flat_workgroup_size: 256,
     .args: [{.offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global},
             {.offset: 8, .size: 8, .value_kind: global_buffer, .address_space: global},
             {.offset: 16, .size: 4, .value_kind: hidden_block_count_x}]}
.end_amdgpu_metadata
"""


def compile_ptx(ptx):
    kernel = xla_gpu.ptx_call(ptx, [X, X], grid=1, block=8)
    return xla_gpu.compile(jax.jit(kernel).lower(X), "h100").contents


def has_cubin(contents):
    return b"\x7fELF" in contents


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def newer_ptxas(folder):
    """Stands for a later release: it takes any version for 8.0. The PTX is its fourth argument."""
    older = '/bin/sed -i "s/^.version .*/.version 8.0/" "$4"'
    return script(folder / "ptxas", f'{older} && exec {PTXAS} "$@"')


def run_on_simulator(program):
    environment = os.environ | {
        "JAX_PLATFORMS": "xla_gpu",
        "PYTHONPATH": str(ROOT / "python"),
        **SIMULATOR,
    }
    start = "import jax, numpy as np, xla_gpu\nx = np.arange(10, 18, dtype=np.uint32)\n"
    command = [sys.executable, "-c", start + program]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


def test_places_results_and_starts_aliased_ones_from_their_argument():
    parameters = ", ".join(f".param .u64 {name}" for name in ("third", "first", "old", "second"))
    ptx = re.sub(r"add\(.*\)", f"add({parameters})", PTX)
    run_on_simulator(f"""
kernel = xla_gpu.ptx_call(
    {ptx!r}, (x, x), grid=(1, 1), block=8, output_indices=[0, 3], input_output_aliases={{1: 1}}
)
for call in (kernel, jax.jit(kernel)):
    positions, sums = call(x, 100 * x)
    assert (positions.tolist(), sums.tolist()) == (list(range(8)), (101 * x).tolist())
_, sums = jax.vmap(kernel, (0, None))(np.stack([x, 2 * x]), x)
assert sums.tolist() == [(2 * x).tolist(), (3 * x).tolist()]
""")


def test_the_driver_gets_ptx_that_no_assembler_here_knows():
    # The simulated driver is no newer than the assembler, and says so.
    run_on_simulator(f"""
import pytest
with pytest.raises(RuntimeError, match="CUDA_ERROR_UNSUPPORTED_PTX_VERSION"):
    xla_gpu.ptx_call({FUTURE_PTX!r}, [x, x], grid=1, block=8)(x)
""")


def test_bad_ptx_gives_the_assemblers_message():
    with pytest.raises(xla_gpu.XlaGpuError, match=r"line 17.*'\.?sum") as raised:
        compile_ptx(PTX.replace("add.u32", "sum.u32"))
    assert raised.value.code == "INVALID_ARGUMENT"
    assert Path(__file__).name in str(raised.value)


def test_the_built_in_assembler_comes_first_and_knows_specific_targets(monkeypatch):
    monkeypatch.setenv("XLA_GPU_PTXAS", "/no/such/ptxas")
    assert has_cubin(compile_ptx(PTX))
    assert has_cubin(compile_ptx(PTX.replace("sm_80", "sm_90a")))
    with pytest.raises(xla_gpu.XlaGpuError, match=r"/no/such/ptxas.*XLA_GPU_PTXAS"):
        compile_ptx(FUTURE_PTX)


def test_a_newer_ptxas_is_found_by_variable_or_on_path(monkeypatch, tmp_path):
    assert not has_cubin(compile_ptx(FUTURE_PTX))
    monkeypatch.setenv("XLA_GPU_PTXAS", str(newer_ptxas(tmp_path)))
    assert has_cubin(compile_ptx(FUTURE_PTX))
    with pytest.raises(xla_gpu.XlaGpuError, match=r"kernels\.ptx, line 17"):
        compile_ptx(FUTURE_PTX.replace("add.u32", "sum.u32"))

    # One that is too old as well is passed over.
    monkeypatch.setenv("XLA_GPU_PTXAS", PTXAS)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert has_cubin(compile_ptx(FUTURE_PTX))


def test_takes_amd_assembly_and_code_objects(tmp_path):
    (tmp_path / "kernel.s").write_text(AMD_ASSEMBLY)
    assemble = "llvm-mc -triple=amdgcn-amd-amdhsa -mcpu=gfx942 -filetype=obj kernel.s -o kernel.o"
    subprocess.run(assemble.split(), cwd=tmp_path, check=True)
    subprocess.run(["ld.lld", "-shared", "kernel.o", "-o", "hsaco"], cwd=tmp_path, check=True)
    code_object = (tmp_path / "hsaco").read_bytes()

    def compile_amd(code, **options):
        kernel = xla_gpu.amd_call(code, X, grid=1, block=64, **options)
        return xla_gpu.compile(jax.jit(kernel).lower(X), "mi300x").contents

    assert b"nothing.kd\0" in compile_amd(AMD_ASSEMBLY)
    assert code_object in compile_amd(code_object, name="nothing")


@pytest.mark.parametrize(
    ("call", "code", "arguments", "message"),
    [
        (xla_gpu.ptx_call, PTX + PTX.replace("add(", "sub("), {}, "kernels add, sub"),
        (xla_gpu.ptx_call, "", {}, "no kernel"),
        (xla_gpu.ptx_call, PTX.encode(), {}, "as a str"),
        (xla_gpu.ptx_call, PTX, {"grid": 0}, "grid takes"),
        (xla_gpu.ptx_call, PTX, {"block": (1, 1, 1, 1)}, "block takes"),
        (xla_gpu.ptx_call, PTX, {"shared": 4}, "shared_bytes"),
        (xla_gpu.amd_call, b"\x7fELF", {}, "name="),
        (xla_gpu.amd_call, AMD_ASSEMBLY.encode(), {}, "as a str"),
    ],
    ids=range(8),
)
def test_bad_arguments_get_an_error_that_helps(call, code, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(code, X, **{"grid": 1, "block": 8, **arguments})
