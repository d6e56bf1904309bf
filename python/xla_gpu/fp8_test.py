"""`fp8.einsum`: its values and gradients on JAX's CPU, and what it compiles to."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import xla_gpu
from xla_gpu import fp8

SUBSCRIPTS = "...mk,nk->...nm"


def arrays():
    """Two factors far outside FP8's range, and a gradient for their product."""
    random = np.random.default_rng(0)
    shapes = {1e4: (2, 24, 64), 1e-6: (32, 64), 1e-3: (2, 32, 24)}
    return [(size * random.normal(size=shape)).astype(np.float32) for size, shape in shapes.items()]


def with_gradients(einsum, x, y, gradient):
    result, pull_back = jax.vjp(functools.partial(einsum, SUBSCRIPTS), x, y)
    return result, *pull_back(gradient.astype(result.dtype))


def relative_error(got, want):
    return np.linalg.norm(got - want) / np.linalg.norm(want)


@pytest.mark.parametrize("suffix", ["", "uz"])
def test_values_and_gradients_are_those_of_einsum_to_fp8s_precision(suffix):
    types = {
        "factor_type": f"float8_e4m3fn{suffix}",
        "gradient_type": "float8_e5m2fnuz" if suffix else "float8_e5m2",
    }
    got = with_gradients(functools.partial(fp8.einsum, **types), *arrays())
    for value, exact in zip(got, with_gradients(jnp.einsum, *arrays()), strict=True):
        assert 0.01 < relative_error(value, exact) < 0.08


def test_both_sides_are_cast_to_the_computation_type():
    x, y = jnp.ones((2, 4), jnp.bfloat16), jnp.ones((4, 3), jnp.float8_e5m2)
    assert fp8.einsum("ab,bc", x, y).dtype == jnp.bfloat16
    assert fp8.einsum("ab,bc", x, y.astype(jnp.float16)).dtype == jnp.float32
    # With 448 as the largest value the scales are 1, and the product is exact.
    whole = fp8.einsum("ab,bc", 448 * x.astype(jnp.int32), 448 * y)
    assert whole.tolist() == [[4 * 448.0**2] * 3] * 2

    def total(x, y):
        return fp8.einsum("ab,bc", x, y, compute_type=jnp.float16).sum()

    for_x, for_y = jax.grad(total, (0, 1))(x, y.astype(jnp.float32))
    assert (for_x.dtype, for_x[0, 0], for_y.dtype, for_y[0, 0]) == (x.dtype, 3, jnp.float32, 2)


def test_zeros_stay_zeros_and_an_overflow_is_not_hidden():
    ones = jnp.ones((2, 2))
    assert not fp8.einsum("ab,bc", 0 * ones, ones).any()
    assert fp8.einsum("ab,bc", ones[:, :0], ones[:0]).tolist() == [[0, 0], [0, 0]]
    assert jnp.isnan(fp8.einsum("ab,bc", ones.at[0, 0].set(jnp.inf), ones)).any()


def test_bad_arguments_are_named():
    x = jnp.ones((2, 2))
    with pytest.raises(ValueError, match="two operands"):
        fp8.einsum("ab->a", x, x)
    with pytest.raises(TypeError, match=r"factor_type is int8.+Choose one of: float8_e4m3fn"):
        fp8.einsum("ab,bc", x, x, factor_type=jnp.int8)
    with pytest.raises(TypeError, match="real operands"):
        fp8.einsum("ab,bc", x * 1j, x)


@pytest.fixture(scope="module")
def step():
    return jax.jit(functools.partial(with_gradients, fp8.einsum))


@pytest.mark.parametrize("target", ["h100", "l40s", "mi300x"])
def test_all_three_products_keep_their_fp8_factors(step, target):
    text = str(xla_gpu.optimize(step.lower(*arrays()), target, strict_fp8=True))
    assert text.count(" dot(") == 3
    with pytest.raises(xla_gpu.XlaGpuError, match="strict_fp8"):
        xla_gpu.optimize(step.lower(*arrays()), "a100", strict_fp8=True)


def test_compiled_it_agrees_with_jaxs_cpu(step):
    got = xla_gpu.Device("host").compile(step.lower(*arrays()))(*arrays())
    for value, want in zip(got, step(*arrays()), strict=True):
        assert relative_error(value, want) < 2e-3
