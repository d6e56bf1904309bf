"""Targets, kernels, configs and specs, and through them that part of the C API."""

import dataclasses
import json
import re
import subprocess

import jax
import jax.numpy as jnp
import pytest
from checkout import ROOT

import xla_gpu
from xla_gpu import Config, Rule, Spec, XlaGpuError

SOFTMAX = ROOT / "examples/softmax.hlo"


def test_two_skus_share_an_architecture_and_its_intrinsics():
    large, small = map(xla_gpu.target_info, ["mi300x", "mi308x"])
    assert (small.architecture, small.sku, small.subgroup_sizes) == ("gfx942", "mi308x", (64,))
    assert (large.multiprocessors, small.multiprocessors) == (304, 80)
    assert large.intrinsics == small.intrinsics != ()


def test_describes_a_gpu_that_is_not_listed():
    info = xla_gpu.target_info("sm_86:84")
    assert (info.architecture, info.sku, info.multiprocessors) == ("sm_86", "", 84)
    assert info.most_shared_bytes_per_block == 99 * 1024
    assert xla_gpu.target_info(xla_gpu.Device("host").target).intrinsics == ()
    with pytest.raises(XlaGpuError, match="sm_89:58"):
        xla_gpu.target_info("sm_86")


@pytest.mark.parametrize("target", ["h100", "mi300x"])
def test_layouts_cover_their_matrices_and_agree_with_hlo_opt(target):
    info = xla_gpu.target_info(target)
    for x in info.intrinsics:
        for layout, rows, columns in ((x.left, x.m, x.k), (x.right, x.k, x.n), (x.sums, x.m, x.n)):
            assert len(layout.places) == info.subgroup_size
            places = sorted(place for lane in layout.places for place in lane)
            assert places == [(row, column) for row in range(rows) for column in range(columns)]
    command = [ROOT / "bazel-bin/tools/hlo-opt", "--print-target", f"--target={target}"]
    printed = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert printed == json.loads(json.dumps(dataclasses.asdict(info)))


def test_infers_the_dimensions_of_a_contraction_and_an_attention():
    def program(x, w, q, k):
        return jnp.einsum("abmk,bank->abmn", x, w), jax.nn.dot_product_attention(q, k, k)

    shapes = (2, 3, 40, 24), (3, 2, 56, 24), (2, 256, 4, 64), (2, 512, 4, 64)
    lowered = jax.jit(program).lower(*(jax.ShapeDtypeStruct(s, jnp.bfloat16) for s in shapes))
    found = {
        x.kind: (x.left, x.batch, x.m, x.n, x.k, x.value_width)
        for x in xla_gpu.match_kernels(lowered, "mi300x")
    }
    assert found == {
        "contraction": ("bf16", 6, 40, 56, 24, 0),
        "attention": ("bf16", 8, 256, 512, 64, 64),
    }


def test_a_kernel_lists_and_completes_its_configs():
    product, rows = xla_gpu.match_kernels(SOFTMAX, "host")
    assert (rows.kind, rows.m, rows.k, rows.config) == ("reduction", 256, 1024, Config())
    candidates = product.candidates()
    assert candidates[0] == product.config
    assert [Config.parse(str(config)) for config in candidates] == candidates
    assert product.complete("tile_m=2") == dataclasses.replace(product.config, tile_m=2)
    with pytest.raises(XlaGpuError, match="host has none"):
        product.complete(Config(library=True))


def test_reads_and_writes_the_configs_of_a_module():
    module = xla_gpu.with_config(SOFTMAX, "logits", Config(tile_m=2))
    assert xla_gpu.get_config(module, "logits") == Config(tile_m=2)
    product = xla_gpu.match_kernels(module, "host")[0]
    optimized = xla_gpu.optimize(module, "host")
    assert xla_gpu.get_config(optimized, product.name) == product.config
    assert product.config.tile_m == 2
    assert "lowering_config" not in str(xla_gpu.with_config(module, "logits", ""))
    with pytest.raises(XlaGpuError, match="nothing to tune"):
        xla_gpu.with_config(module, "odds", "tile_m=2")


def test_writes_reads_and_verifies_a_spec(tmp_path):
    rules = (Rule("rows", "reduction k=512..", Config(tile_n=128)),)
    Spec(rules).save(tmp_path / "a.spec")
    spec = Spec(tmp_path / "a.spec")
    assert spec.rules == rules
    spec.verify("h100")
    assert xla_gpu.match_kernels(SOFTMAX, tuning_rules=str(spec))[1].config == Config(tile_n=128)
    with pytest.raises(XlaGpuError, match=r"a\.spec:3: error: tuning rule 'rows' cannot run"):
        spec.verify("host")
    assert Spec.default("mi300x").rules != Spec.default("mi308x").rules


def test_the_example_in_the_docs_runs():
    section = (ROOT / "docs/python.md").read_text().partition("## Targets and tuning")[2]
    names = {}
    exec(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1], names)
    assert names["compiled"].stats.launch_sites == 2
