"""The commands of the manual that the tests do not run as they stand."""

LEFT_OUT = {
    "./dev test": "It is what runs these tests.",
    "pip install .": "tests/packaging/wheel_test.py has pip build and install the checkout.",
    "./dev fuzz hlo 600": "It first rebuilds the readers under the sanitizers, for minutes.",
    "./dev bench": "It downloads OpenXLA, which takes 2 GB.",
    "./dev gpu-kit": "It compresses for two minutes. The same kit is tried as a folder.",
    "tar xf xla_gpu-kit.tar.xz": "It needs that archive.",
    "xla_gpu-kit/run": "It needs a GPU. The same kit is tried on the simulator.",
}

# Words that are added to a command, to make it quick or to keep its files out of the checkout.
SMALL_BENCH = "--test-size --out=bench"
ADDED = {
    "./dev wheel": "--folder=dist",
    "./dev bench softmax sort": f"{SMALL_BENCH} --no-peer",
    "./dev bench --no-peer": f"{SMALL_BENCH} top_k",
    "./dev bench gemm attention": f"{SMALL_BENCH} --no-peer --only=compile",
    "./dev bench attention_causal --test-size --host": "--out=bench --no-peer",
    "./dev sim python benchmarks/counters.py": "top_k",
    "./dev python benchmarks/check.py": "softmax",
    './dev sim python benchmarks/check.py --runner="bazel-bin/tools/hlo-run --device=cuda"': "sort",
    "./dev python benchmarks/check.py --export=programs": "softmax",
    "./dev sim out/kit/run --quick": "workloads driver bench-sort",
    "./dev test //tests:end_to_end_test --test_env=XLA_GPU_TEST_SEEDS=0,2000": (
        "--test_env=XLA_GPU_TEST_SEEDS=0,2 '--test_filter=*Random*'"
    ),
    "./dev test //tests/loops:loops_test --test_env=XLA_GPU_TEST_SEEDS=0,1000": (
        "--test_env=XLA_GPU_TEST_SEEDS=0,2 '--test_filter=*Random*'"
    ),
}


def without_comment(line: str) -> str:
    return line.partition("  #")[0].rstrip()


def as_tested(line: str) -> str:
    command = without_comment(line)
    if command in LEFT_OUT:
        return ":"
    return f"{command} {ADDED[command]}" if command in ADDED else line
