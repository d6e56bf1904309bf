load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tests:device_tests.bzl", "device_tests")

cc_library(
    name = "problems",
    testonly = True,
    srcs = ["problems.cc"],
    hdrs = ["problems.h"],
    deps = ["//tests:harness"],
)

device_tests(
    name = "attention_test",
    cases = ["attention_test.cc"],
    host = {
        "srcs": ["resources_test.cc"],
        "deps": ["//xla_gpu/compiler"],
    },
    simulated = {
        "srcs": ["counters_test.cc"],
        "deps": ["//tests/sim/cuda:hooks"],
    },
    deps = [":problems"],
)
