"""Programs from JAX, compiled for four devices."""

import importlib
import itertools
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest
from checkout import ROOT
from jax import lax
from jax._src.interpreters import mlir
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

P = PartitionSpec
LINE = AbstractMesh((4,), ("x",))
COLLECTIVE = r" (all-gather|all-reduce|all-to-all|collective-\w+|reduce-scatter)(?:-start)?\("


@pytest.fixture
def workloads(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("workloads").WORKLOADS


def lowered(function, arguments, specs=None, mesh=LINE):
    """`specs` has one for all the arrays of each argument."""

    def abstract(argument, spec):
        sharding = None if spec is None else NamedSharding(mesh, spec)
        return jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), argument
        )

    shapes = map(abstract, arguments, specs or [None] * len(arguments))
    return jax.jit(function).trace(*shapes).lower(lowering_platforms=("cuda",)).as_text()


def hlo_opt(program, *flags):
    done = subprocess.run(
        [ROOT / "bazel-bin/tools/hlo-opt", "-", "--target=h100", *flags],
        input=program.encode() if isinstance(program, str) else program,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def temporary_bytes(program):
    return json.loads(hlo_opt(program, "--stage=stats"))["temp_bytes"]


def test_a_sharded_batch_divides_the_temporaries(workloads):
    step, arguments = workloads["gpt_train_step"].build(True)
    on_four = temporary_bytes(lowered(step, arguments, [P(), P(), P(), P("x")]))
    assert on_four <= 0.4 * temporary_bytes(lowered(step, arguments))


def test_fully_sharded_weights_are_gathered_and_their_gradients_scattered(workloads):
    step, arguments = workloads["gpt_train_step"].build(True)
    hlo = hlo_opt(lowered(step, arguments, [P("x")] * 4), "--passes=partition")
    collectives = re.findall(COLLECTIVE, hlo)
    assert collectives.count("reduce-scatter") >= len(jax.tree.leaves(arguments[0]))
    assert collectives.count("all-reduce") == 1  # Of the loss.
    assert "all-to-all" not in collectives
    # Of the activations, only the embedding's gradient is gathered: it is a sixth of the table.
    assert len(re.findall(r"f\d+\[8,1024\S* all-gather", hlo)) == 1


def test_a_sharded_hidden_axis_needs_one_collective(workloads):
    mlp, arguments = workloads["gated_mlp"].build(True)
    program = lowered(mlp, arguments, [P(), P(None, "x"), P(None, "x"), P("x")])
    assert re.findall(COLLECTIVE, hlo_opt(program)) == ["all-reduce"]


def training_step(weights, x):
    def loss(weights):
        y = x
        for w in weights:
            y = jnp.tanh(y @ w)
        return y.sum()

    return jax.tree.map(jnp.subtract, weights, jax.grad(loss)(weights))


def training_program(layers, weight_spec, batch):
    weights = [jax.ShapeDtypeStruct((2048, 2048), jnp.float32)] * layers
    x = jax.ShapeDtypeStruct((batch, 2048), jnp.float32)
    return lowered(training_step, [weights, x], [weight_spec, P("x")])


def check_each_runs_beside_the_next_layer(collective, layers, program, *flags):
    thunks = re.findall(r"^  #\d+ (.*)", hlo_opt(program, "--stage=thunks", *flags), re.MULTILINE)
    ancestors = []
    for thunk in thunks:
        edges = [int(number) for number in re.findall(r"#(\d+)", thunk)]
        ancestors.append(set(edges).union(*(ancestors[edge] for edge in edges)))
    gradients = [i for i, thunk in enumerate(thunks) if thunk.startswith(collective)]
    is_backward = re.compile(r"(?!subtract)\S+: (kernel|library)").match  # Not the updates.
    work = {i for i, thunk in enumerate(thunks) if is_backward(thunk)}
    assert len(gradients) == layers
    for this, following in itertools.pairwise(gradients):
        next_layer = (ancestors[following] - ancestors[this]) & work
        assert len(next_layer) >= 2  # The gradients of its output and of its weights.
        assert not any(this in ancestors[thunk] for thunk in next_layer)


def test_a_gradients_all_reduce_has_no_path_to_or_from_the_next_layer():
    check_each_runs_beside_the_next_layer("all-reduce", 6, training_program(6, P(), 4096))


def test_gathering_again_leaves_a_reduce_scatter_beside_the_next_layer():
    program = training_program(12, P("x"), 32768)
    check_each_runs_beside_the_next_layer("reduce-scatter", 12, program, "--overlap_budget=64MiB")


def test_fully_sharded_weights_do_not_stay_gathered():
    layers, weight_bytes = 24, 2048 * 2048 * 4
    program = training_program(layers, P("x"), 32768)
    buffers = hlo_opt(program, "--stage=buffers", f"--overlap_budget={4 * weight_bytes}")
    collective_bytes = int(re.search(r"(\d+) in collective memory", buffers)[1])
    assert collective_bytes <= layers * weight_bytes * 2 / 3


def test_text_and_bytecode_have_the_same_shardings():
    mesh = AbstractMesh((2, 2), ("x", "y"))

    def each(x):
        return lax.all_to_all(lax.psum(x, "x"), "x", 1, 0, tiled=True)

    def function(x):
        x = lax.with_sharding_constraint(x * 2, NamedSharding(mesh, P(P.UNCONSTRAINED, "y")))
        return jax.shard_map(each, mesh=mesh, in_specs=P("x"), out_specs=P("x"), axis_names={"x"})(
            x
        )

    text = lowered(function, [jax.ShapeDtypeStruct((8, 8), jnp.float32)], [P("y")], mesh)
    # JAX writes neither parts of axes nor an order of devices.
    other = 'mesh<["z"=4], device_ids=[3, 1, 2, 0]>, [{"z":(2)2}, {"z":(1)2}]'
    fixed = f"func.func public @main(%arg0: tensor<8x8xf32> {{sdy.sharding = #sdy.sharding<{other}>"
    text, count = re.subn(r"func.func public @main\(.*?sdy.sharding<.*?>", fixed, text)
    assert count == 1
    with mlir.make_ir_context():
        module = ir.Module.parse(text)
        generic = module.operation.get_asm(print_generic_op_form=True)
        bytecode = stablehlo.serialize_portable_artifact(module, "1.13.7", True)
    marks = [
        re.findall(r"(?:sharding|backend_config|replica_groups)=.*?[}\"](?=, \w+=|\n)", hlo)
        for hlo in (hlo_opt(form, "--passes=") for form in (text, generic, bytecode))
    ]
    assert len(marks[0]) > 8
    assert marks[0] == marks[1] == marks[2]


def test_cases():
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("JAX_", "XLA_GPU_FL"))}
    four_devices = {
        "PYTHONPATH": str(ROOT / "python"),
        "JAX_PLATFORMS": "xla_gpu,cpu",
        "JAX_NUM_CPU_DEVICES": "4",
        "XLA_GPU_DEVICE": "host",
        "XLA_GPU_HOST_DEVICES": "4",
    }
    cases = Path(__file__).parent / "cases/jit_test.py"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--quiet", "-p", "no:cacheprovider", cases],
        env=inherited | four_devices,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
