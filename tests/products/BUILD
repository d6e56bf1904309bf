load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tests:device_tests.bzl", "device_tests")

cc_library(
    name = "fixture",
    testonly = True,
    srcs = ["fixture.cc"],
    hdrs = ["fixture.h"],
    deps = [
        "//target",
        "//tests:harness",
    ],
)

device_tests(
    name = "products_test",
    cases = [
        "convolutions_test.cc",
        "dots_test.cc",
    ],
    host = {
        "srcs": ["resources_test.cc"],
        "deps": [
            "//hlo/patterns",
            "//xla_gpu/compiler",
        ],
    },
    simulated = {
        "srcs": ["counters_test.cc"],
        "deps": ["//tests/sim/cuda:hooks"],
    },
    deps = [":fixture"],
)
