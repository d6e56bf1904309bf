"""The JAX plugin. A process chooses its platforms once, so each test starts one."""

import os
import socket
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from checkout import ROOT, SIMULATOR

PRELUDE = "import jax, jax.numpy as jnp, numpy as np\n"


def python(*arguments, status=0, **variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("JAX_", "XLA_GPU_FL"))}
    usual = {
        "PYTHONPATH": str(ROOT / "python"),
        "JAX_PLATFORMS": "xla_gpu,cpu",
        "XLA_GPU_DEVICE": "host",
    }
    done = subprocess.run(
        [sys.executable, *arguments],
        env=inherited | usual | variables,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run(script, **keywords):
    return python("-c", PRELUDE + textwrap.dedent(script), **keywords)


@pytest.mark.parametrize("device", [{}, SIMULATOR], ids=["host", "simulator"])
@pytest.mark.parametrize(
    "cases", sorted(Path(__file__).parent.glob("cases/*_test.py")), ids=os.path.basename
)
def test_cases(cases, device):
    python("-m", "pytest", "--quiet", "-p", "no:cacheprovider", str(cases), **device)


def test_being_installed_changes_nothing():
    script = """
        assert jnp.ones(2).sum().device.platform == "cpu"
        assert "libxla_gpu" not in open("/proc/self/maps").read()
        try:
            jax.devices("xla_gpu")
        except RuntimeError as error:
            print(error)
    """
    done = run(script, JAX_PLATFORMS="")
    assert "set JAX_PLATFORMS=xla_gpu,cpu" in done.stdout
    assert "xla_gpu" not in done.stderr


def test_says_once_which_device_it_chose():
    script = "jnp.ones(2).sum(); jnp.zeros(3).max()"
    [line] = run(script, **SIMULATOR).stderr.splitlines()
    assert line.startswith("xla_gpu: running on NVIDIA H100")
    hidden = {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}
    [line] = run(script, XLA_GPU_DEVICE="", **hidden).stderr.splitlines()
    assert line.startswith("xla_gpu: running on the host device, because ")


def test_an_unknown_release_of_jax_is_refused():
    script = "jax.__version__ = '0.99.0'; print(jnp.ones(2).sum())"
    assert "but this is 0.99.0. Run `pip install" in run(script, status=1).stderr
    assert run(script, XLA_GPU_ALLOW_ANY_JAX="1").stdout == "2.0\n"


def test_only_callbacks_need_the_cpu_platform():
    script = "print(jnp.arange(4).sum()); jax.jit(lambda: jax.debug.print('hello'))()"
    done = run(script, status=1, JAX_PLATFORMS="xla_gpu")
    assert done.stdout == "6\n"
    assert "Set JAX_PLATFORMS=xla_gpu,cpu" in done.stderr


@pytest.mark.parametrize(
    "devices",
    [{"XLA_GPU_HOST_DEVICES": "3"}, SIMULATOR | {"XLA_GPU_SIM_DEVICES": "3"}],
    ids=["host", "simulator"],
)
def test_several_devices(devices):
    script = """
        from jax.sharding import Mesh, NamedSharding, PartitionSpec
        first, _, third = devices = jax.devices()
        assert "bytes_limit" not in third.memory_stats(), "it was opened before its first use"
        x = jax.device_put(jnp.arange(6.0), third) * 2
        assert x.device == third and third.memory_stats()["bytes_in_use"] >= 24
        y = jax.device_put(x, first) + 1
        assert y.device == first and y.tolist() == [1, 3, 5, 7, 9, 11]
        say = jax.jit(lambda v: jax.debug.print("{}", v, ordered=True))
        for device in devices:
            say(jax.device_put(device.id, device))
        spread = jax.device_put(y, NamedSharding(Mesh(devices, "x"), PartitionSpec("x")))
        assert spread.tolist() == y.tolist()
        assert (spread + 1).sum() == 42
    """
    assert run(script, **devices).stdout == "0\n1\n2\n"


@pytest.mark.parametrize(
    "devices",
    [{"XLA_GPU_HOST_DEVICES": "4"}, SIMULATOR | {"XLA_GPU_SIM_DEVICES": "4"}],
    ids=["host", "simulator"],
)
def test_programs_on_four_devices(devices):
    cases = str(Path(__file__).parent / "device_cases/collectives_test.py")
    options = ["--quiet", "-p", "no:cacheprovider"]
    python("-m", "pytest", *options, cases, JAX_NUM_CPU_DEVICES="4", **devices)


def test_two_processes_run_an_all_reduce():
    script = """
        import os
        from jax.sharding import Mesh, NamedSharding, PartitionSpec as P
        me = int(os.environ["PROCESS"])
        address = os.environ["COORDINATOR"]
        jax.distributed.initialize(address, 2, me, coordinator_bind_address=address)
        assert [d.process_index for d in jax.devices()] == [0, 0, 1, 1]
        assert [d.id for d in jax.local_devices()] == [2 * me, 2 * me + 1]
        assert jnp.arange(3).sum().device == jax.local_devices()[0]
        mesh = Mesh(jax.devices(), "x")
        own = np.array([1.0, 2.0]) + 10 * me
        x = jax.make_array_from_process_local_data(NamedSharding(mesh, P("x")), own)
        specs = {"in_specs": P("x"), "out_specs": P()}
        psum = jax.shard_map(lambda v: jax.lax.psum(v, "x"), mesh=mesh, **specs)
        print(jax.jit(psum)(x)[0], jax.jit(jnp.max)(x))
    """
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    shared = {"COORDINATOR": address, "XLA_GPU_HOST_DEVICES": "2", "JAX_PLATFORMS": "xla_gpu"}
    with ThreadPoolExecutor() as pool:
        runs = pool.map(lambda me: run(script, PROCESS=me, no_proxy="127.0.0.1", **shared), "01")
        assert [done.stdout for done in runs] == ["26.0 12.0\n"] * 2


def test_flags_limit_memory_and_dump_programs(tmp_path):
    script = """
        assert jax.devices()[0].memory_stats()["bytes_limit"] == 16 << 20
        kept = jnp.ones(8)
        try:
            jax.jit(lambda v: (v + 1, jnp.zeros(1 << 24) + v[0]), donate_argnums=0)(kept)
        except jax.errors.JaxRuntimeError as error:
            print(error)
        assert kept.sum() == 8
    """
    done = run(script, XLA_GPU_FLAGS=f"--memory_limit=16MiB --xla_dump_to={tmp_path}")
    assert "RESOURCE_EXHAUSTED" in done.stdout
    assert list(tmp_path.glob("*.hlo"))


def test_xlas_own_dump_flag_works(tmp_path):
    run("jnp.ones(2)", JAX_PLATFORMS="xla_gpu", XLA_FLAGS=f"--xla_dump_to={tmp_path}")
    assert list(tmp_path.glob("*.hlo"))


def test_the_persistent_cache_is_keyed_by_device_and_flags(tmp_path):
    script = """
        events = []
        jax.monitoring.register_event_listener(lambda name, **_: events.append(name))
        x = jax.device_put(np.arange(3.0))
        assert jax.jit(lambda v: v * 2, donate_argnums=0)(x).tolist() == [0, 2, 4]
        assert x.is_deleted()
        jax.jit(lambda: jax.debug.callback(lambda: None))()
        print(events.count("/jax/compilation_cache/cache_hits"), end="")
    """
    cache = {
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    settings = [{}, {}, {"XLA_GPU_FLAGS": "--fold_constants=false"}, SIMULATOR, SIMULATOR]
    assert [run(script, **cache, **s).stdout for s in settings] == ["0", "1", "0", "0", "1"]
    assert len(list(tmp_path.glob("*-cache"))) == 3


@pytest.mark.parametrize("device", [{}, SIMULATOR], ids=["host", "simulator"])
def test_the_interpreter_exits_cleanly_with_work_in_flight(device):
    script = """
        x = jax.device_put(np.ones(1 << 19, np.float32))
        jax.jit(lambda v: jax.debug.callback(lambda _: None, v[0], ordered=True))(x)
        kept = [jnp.sin(x) for _ in range(3)]
        kept[-1].copy_to_host_async()
    """
    assert len(run(script, **device).stderr.splitlines()) == 1


@pytest.mark.parametrize("donated", [(), (0,)])
def test_a_training_loop_is_one_unchanged_graph(donated):
    script = f"""
        def loss(weights, x):
            return jax.lax.scan(lambda y, w: (jnp.tanh(y @ w), None), x, weights)[0].sum()
        step = jax.jit(lambda w, x: w - jax.grad(loss)(w, x), donate_argnums={donated})
        history = [jax.device_put(np.ones((3, 8, 8), np.float32))]
        for _ in range(12):
            history.append(step(history[-1], np.ones((4, 8), np.float32)))
    """
    # The log has a line for each graph that is created, updated or destroyed.
    _, created, destroyed = run(
        script, XLA_GPU_FLAGS="--log_graphs", **SIMULATOR
    ).stderr.splitlines()
    assert "created a graph" in created and "destroyed a graph" in destroyed
