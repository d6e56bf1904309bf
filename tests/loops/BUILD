load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tests:device_tests.bzl", "device_tests")

cc_library(
    name = "fixture",
    testonly = True,
    srcs = ["loop_fixture.cc"],
    hdrs = ["loop_fixture.h"],
    deps = [
        "//base:test_macros",
        "//hlo/data",
        "//hlo/evaluator",
        "//tests:harness",
        "//xla_gpu/compiler",
    ],
)

device_tests(
    name = "loops_test",
    cases = [
        "external_calls_test.cc",
        "random_loops.cc",
        "random_loops.h",
        "random_loops_test.cc",
        "slices_test.cc",
        "small_loops_test.cc",
    ],
    host = {
        "srcs": ["scans_test.cc"],
        "deps": [
            "//hlo/patterns",
            "//thunks",
        ],
    },
    simulated = {"srcs": ["embedded_slices_test.cc"]},
    deps = [
        ":fixture",
        "//hlo",
        "//hlo/text",
    ],
)
