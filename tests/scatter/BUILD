load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tests:device_tests.bzl", "device_tests")

cc_library(
    name = "problem",
    testonly = True,
    srcs = ["problem.cc"],
    hdrs = [
        "fixture.h",
        "problem.h",
    ],
    deps = ["//tests:harness"],
)

device_tests(
    name = "scatter_test",
    cases = ["scatter_test.cc"],
    host = {
        "srcs": ["resources_test.cc"],
        "deps": ["//xla_gpu/compiler"],
    },
    simulated = {
        "srcs": ["counters_test.cc"],
        "deps": ["//tests/sim/cuda:hooks"],
    },
    deps = [":problem"],
)
