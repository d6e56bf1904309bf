load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tests:device_tests.bzl", "device_tests")
load("//tests/sim:sim_test.bzl", "sim_test")

cc_library(
    name = "problems",
    testonly = True,
    srcs = ["problems.cc"],
    hdrs = ["problems.h"],
    deps = ["//tests:harness"],
)

device_tests(
    name = "sort_test",
    cases = [
        "selection_test.cc",
        "sort_test.cc",
    ],
    host = {
        "srcs": ["resources_test.cc"],
        "deps": ["//xla_gpu/compiler"],
    },
    simulated = {
        "srcs": ["look_back_test.cc"],
        # Blocks overlap, so that look-back meets tiles that have not finished.
        "env": {"XLA_GPU_SIM_RESIDENT_BLOCKS": "6"},
        "deps": ["//tests/sim/cuda:hooks"],
    },
    deps = [":problems"],
)

sim_test(
    name = "counters_test",
    srcs = ["counters_test.cc"],
    deps = [
        ":problems",
        "//tests/sim/cuda:hooks",
    ],
)
