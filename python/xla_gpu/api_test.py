"""The Python package, and through it the C API, on the host device."""

import gc
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from checkout import ROOT

import xla_gpu
from xla_gpu import _c_api

SOFTMAX = ROOT / "examples/softmax.hlo"
ACCUMULATE = """
HloModule accumulate, input_output_alias={ {0}: (0, {}) }
ENTRY main {
  total = f32[2,3] parameter(0)
  x = s32[2,3] parameter(1)
  converted = f32[2,3] convert(x)
  sum = f32[2,3] add(total, converted)
  negated = s32[2,3] negate(x)
  ROOT results = (f32[2,3], s32[2,3]) tuple(sum, negated)
}"""
TOTAL = np.full((2, 3), 0.5, np.float32)
X = np.arange(6, dtype=np.int32).reshape(2, 3)


@pytest.fixture
def device():
    return xla_gpu.Device("host")


def test_the_package_and_the_library_are_of_one_release():
    assert _c_api.function("Version")().decode() == xla_gpu.__version__


def test_lists_targets_and_options():
    assert {"host", "h100", "mi300x"} <= set(xla_gpu.targets())
    options = {option.name: option for option in xla_gpu.options()}
    assert (options["device"].default, options["device"].affects_compiling) == ("auto", False)
    assert options["fold_constants"].affects_compiling


def test_optimizing_leaves_the_module_as_it_was():
    module = xla_gpu.parse(SOFTMAX)
    assert module.name == "softmax"
    assert " fusion(" in str(xla_gpu.optimize(module))
    assert " fusion(" not in str(module)
    assert str(xla_gpu.parse(str(module))) == str(module)


@pytest.mark.parametrize("target", ["h100", "mi300x"])
def test_compiles_for_a_gpu_that_is_not_here(target, device):
    compiled = xla_gpu.compile(SOFTMAX, target)
    assert (compiled.stats.kernels, compiled.stats.temporary_bytes) == (2, 256 * 1024 * 4)
    assert compiled.stats.compile_seconds > 0
    with pytest.raises(xla_gpu.XlaGpuError, match=target) as raised:
        device.load(compiled)
    assert raised.value.code == "FAILED_PRECONDITION"


def test_options_reach_the_compiler(device):
    constant = """HloModule m
    ENTRY main {
      a = f32[2] constant({1, 2})
      ROOT b = f32[2] multiply(a, a)
    }"""
    assert "multiply" not in str(xla_gpu.optimize(constant))
    assert "multiply" in str(xla_gpu.optimize(constant, fold_constants=False))
    assert xla_gpu.compile(constant).stats.kernels == 0
    assert xla_gpu.compile(constant, fold_constants=False).stats.kernels == 1
    assert device.compile(constant, fold_constants=False).stats.kernels == 1


def test_remarks_say_where_a_fast_path_was_declined(device):
    swap = """HloModule m, input_output_alias={ {}: (0, {}) }
    ENTRY main {
      x = f32[64] parameter(0)
      ROOT y = f32[64] reverse(x), dimensions={0}
    }"""
    for compiled in (xla_gpu.compile(swap), device.compile(swap)):
        assert any(remark.startswith("<text>:") for remark in compiled.remarks)


def test_runs_what_jax_lowered_after_a_trip_through_a_file(device, tmp_path):
    x = np.linspace(-2, 2, 12, dtype=np.float32).reshape(3, 4)
    lowered = jax.jit(lambda x: jnp.tanh(x).sum(0)).lower(x)
    xla_gpu.compile(lowered, "host").save(tmp_path / "program")
    executable = device.load(tmp_path / "program")
    assert executable.arguments == (((3, 4), np.float32),)
    np.testing.assert_allclose(executable(x)[0], np.tanh(x).sum(0), rtol=1e-5)
    np.testing.assert_array_equal(device.load(executable.serialize())(x), executable(x))


def test_results_stay_on_the_device_and_arguments_can_be_donated(device):
    executable = device.compile(ACCUMULATE)
    first = device.upload(TOTAL)
    second, _ = executable.run(first, X, donate=[0])
    third, negated = executable(second, X)
    np.testing.assert_array_equal(third, TOTAL + 2 * X)
    np.testing.assert_array_equal(negated, -X)
    with pytest.raises(xla_gpu.XlaGpuError, match="donated"):
        np.asarray(first)


@pytest.mark.parametrize(
    "array",
    [
        X.T,
        X[:, ::-2],
        X.astype(">i4"),
        X > 2,
        X.astype(ml_dtypes.bfloat16),
        X.astype(ml_dtypes.float8_e4m3fn),
        (X - 3).astype(ml_dtypes.int4),
        X * (1 + 2j),
        np.float32(7),
        np.zeros((0, 3), np.uint8),
    ],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_an_array_comes_back_as_it_went(device, array):
    back = np.asarray(device.upload(array))
    assert (back.shape, back.dtype.name) == (array.shape, array.dtype.name)
    assert back.tolist() == array.tolist()


def test_objects_may_go_in_any_order_and_free_their_memory():
    device = xla_gpu.Device("host")
    buffer = device.upload(TOTAL)
    assert device.memory_stats().live_bytes == TOTAL.nbytes
    del buffer
    assert device.memory_stats().live_bytes == 0
    total, _ = device.compile(ACCUMULATE).run(TOTAL, X)
    del device
    gc.collect()
    np.testing.assert_array_equal(total, TOTAL + X)


def test_threads_share_a_device(device):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda i: device.compile(ACCUMULATE)(TOTAL, i * X)[0], range(8)))
    np.testing.assert_array_equal(results, [TOTAL + i * X for i in range(8)])


@pytest.mark.parametrize(
    ("attempt", "error", "message"),
    [
        (lambda d: xla_gpu.parse("HloModule m\nENTRY {"), xla_gpu.XlaGpuError, "<text>:2:"),
        (lambda d: xla_gpu.parse(b"\xff\xfe"), xla_gpu.XlaGpuError, "<bytes>:1:"),
        (lambda d: xla_gpu.parse(str(SOFTMAX)), TypeError, "pass Path"),
        (lambda d: xla_gpu.parse(jax.jit(abs)), TypeError, "lower"),
        (lambda d: xla_gpu.compile(SOFTMAX, "h1000"), xla_gpu.XlaGpuError, "Choose one of"),
        (lambda d: xla_gpu.compile(SOFTMAX, fold=True), xla_gpu.XlaGpuError, "option 'fold'"),
        (lambda d: xla_gpu.Device("host", memory_limit="lots"), xla_gpu.XlaGpuError, "2GiB"),
        (lambda d: d.load(b"not an executable"), xla_gpu.XlaGpuError, "<executable>"),
        (lambda d: d.upload(["text"]), TypeError, "no element type"),
        (lambda d: d.compile(ACCUMULATE)(TOTAL), xla_gpu.XlaGpuError, "2 argument"),
        (lambda d: d.compile(ACCUMULATE)(X, X), xla_gpu.XlaGpuError, r"f32\[2,3\]"),
    ],
)
def test_bad_input_gets_an_error_that_helps(device, attempt, error, message):
    with pytest.raises(error, match=message):
        attempt(device)
