"""Each form in which JAX writes a program must read as the same HLO, with the same origins.

As a script, this rewrites the bytecode that the reader's unit tests use.
"""

import importlib
import inspect
import re
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax._src.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

ROOT = Path(__file__).parents[2]
FIXTURE = ROOT / "hlo/stablehlo/fixtures/operations.mlir"
PLUGIN_VERSION = "1.13.7"
NEWEST_VERSION = stablehlo.get_current_version()
# The first release, and each that changed the container or gave an operation a second version.
OLD_VERSIONS = [
    *("0.9.0", "0.10.0", "0.12.0", "0.14.0", "0.15.0", "0.20.0"),
    *("1.1.0", "1.5.0", "1.6.0", "1.9.0", "1.10.0", "1.12.0"),
]


def tool(name, contents, *flags):
    command = [ROOT / "bazel-bin/tools" / name, "-", *flags]
    contents = contents.encode() if isinstance(contents, str) else contents
    return subprocess.run(command, input=contents, capture_output=True, check=False)


def read(contents):
    done = tool("hlo-opt", contents, "--passes=")
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def printed(text, **options):
    with mlir.make_ir_context():
        return ir.Module.parse(text).operation.get_asm(enable_debug_info=True, **options)


def serialised(text, version):
    with mlir.make_ir_context():
        return stablehlo.serialize_portable_artifact(ir.Module.parse(text), version, True)


def lowered(function, *arguments, **options):
    traced = jax.jit(function, **options).trace(*arguments)
    return traced.lower(lowering_platforms=("cuda",)).as_text(debug_info=True)


def renumbered(computation):
    """With each name but those of callees replaced by the order of its first mention."""
    numbers = {}
    return re.sub(
        r"(?<![={])%[\w.-]+",
        lambda name: f"%{numbers.setdefault(name[0], len(numbers))}",
        computation,
    )


def anonymous(hlo):
    """Without origins, and the names that come from them."""
    hlo = re.sub(r', metadata=\{("[^"]*"|[^"}])*\}', "", hlo)
    return [renumbered(computation) for computation in hlo.split("\n\n")]


def assert_forms_agree(text, versions):
    generic = read(printed(text, print_generic_op_form=True))
    for version in versions:
        assert read(serialised(text, version)) == generic, version
    # The short form of a reduction has no locations for its combiner.
    assert anonymous(read(printed(text))) == anonymous(generic)
    assert read(generic) == generic


def test_every_operation():
    text = FIXTURE.read_text()
    assert_forms_agree(text, [PLUGIN_VERSION, NEWEST_VERSION])
    assert anonymous(read(text)) == anonymous(read(printed(text)))


@pytest.mark.parametrize("version", OLD_VERSIONS)
def test_old_versions(version):
    text = FIXTURE.read_text()
    types = text[: text.index("module @")]
    function = text[
        text.index("func.func private @original") : text.index("func.func private @later")
    ]
    text = types + function.replace("private @original", "@main")
    assert read(serialised(text, version)) == read(printed(text, print_generic_op_form=True))


def training_step(weights, tokens, key):
    def loss(weights):
        x = weights["table"][tokens] + jax.random.uniform(key, (8,))
        x, _ = lax.scan(lambda x, w: (jnp.tanh(x @ w), None), x, weights["layers"])
        return lax.cond(
            x.sum() > 0, lambda: jnp.sort(x).cumsum(1).max(), lambda: x.argmax() * x.mean()
        )

    return jax.tree.map(jnp.subtract, weights, jax.grad(loss)(weights))


def test_a_training_step():
    weights = {"table": np.ones((16, 8), np.float32), "layers": np.ones((3, 8, 8), np.float32)}
    text = lowered(training_step, weights, np.arange(4), np.zeros(2, np.uint32), donate_argnums=0)
    assert_forms_agree(text, [PLUGIN_VERSION, NEWEST_VERSION])
    assert read(text).count("may-alias") == 2


def test_the_workloads(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    for workload in importlib.import_module("workloads").WORKLOADS.values():
        program, specs = workload.build(False)
        shapes = jax.tree.map(lambda spec: jax.ShapeDtypeStruct(spec.shape, spec.dtype), specs)
        # Exporting turns CHLO, which bytecode lacks, into composites.
        exported = jax.export.export(jax.jit(program), platforms=["cuda"])(*shapes)
        assert_forms_agree(exported.mlir_module(), [PLUGIN_VERSION])


def test_an_exported_function_runs(tmp_path):
    def function(x):
        values, places = lax.top_k(lax.erf(x) + jnp.arcsin(x), 3)
        return values + lax.lgamma(x[:3] + 2), places

    x = np.linspace(-0.9, 0.9, 7, dtype=np.float32)
    np.save(tmp_path / "x.npy", x)
    with jax.default_device(jax.devices("cpu")[0]):
        want = function(x)
    exported = jax.export.export(jax.jit(function), platforms=["cuda"])(x)
    for contents in (exported.mlir_module_serialized, lowered(function, x)):
        done = tool("hlo-run", contents, f"--inputs={tmp_path}/x.npy", f"--output_dir={tmp_path}")
        assert done.returncode == 0, done.stderr.decode()
        np.testing.assert_allclose(np.load(tmp_path / "0.npy"), want[0], rtol=1e-5)
        np.testing.assert_array_equal(np.load(tmp_path / "1.npy"), want[1])


def test_kernels_are_named_for_their_python_line():
    line = inspect.currentframe().f_lineno + 1
    bytecode = serialised(lowered(lambda x: jnp.sin(x) * 2, np.ones(8, np.float32)), PLUGIN_VERSION)
    for contents in (bytecode, read(bytecode)):
        assert f"_forms_test_py_{line}(" in tool("hlo-opt", contents, "--stage=asm").stdout.decode()


def test_polymorphic_shapes_are_refused():
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 4"), np.float32)
    exported = jax.export.export(jax.jit(jnp.sin), platforms=["cuda"])(shape)
    done = tool("hlo-opt", exported.mlir_module_serialized)
    assert done.returncode == 1
    assert b"dynamic shapes are not supported" in done.stderr


def test_unversioned_bytecode_is_refused():
    with mlir.make_ir_context():
        done = tool("hlo-opt", mlir.module_to_bytecode(ir.Module.parse(FIXTURE.read_text())))
    assert done.returncode == 1
    assert b"Write a portable artifact instead" in done.stderr


if __name__ == "__main__":
    FIXTURE.with_suffix(".mlirbc").write_bytes(serialised(FIXTURE.read_text(), PLUGIN_VERSION))
