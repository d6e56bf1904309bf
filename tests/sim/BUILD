# Stand-ins for GPUs and their drivers. See sim_test.bzl.

load(":sim_test.bzl", "sim_test")

sim_test(
    name = "cuda_conformance_test",
    args = ["--gtest_filter=On/*"],
    env = {"XLA_GPU_TEST_DEVICES": "cuda"},
    deps = ["//runtime:conformance_cases"],
)
