load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tests/sim:sim_test.bzl", "sim_test")
load("//tests/sim:stand_in.bzl", "stand_in")

package(default_visibility = ["//visibility:public"])

exports_files(["test_gpu.h"])

stand_in(
    name = "libcuda.so.1",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "hooks.h",
            "test_gpu.h",
        ],
    ),
    deps = [
        ":hooks",
        "//base",
        "//tests/sim/common",
        "//tests/sim/common:rules",
        "//tests/sim/ptx",
        "@toolchain//:cuda_headers",
    ],
)

cc_library(
    name = "hooks",
    hdrs = ["hooks.h"],
    deps = [
        "//tests/sim/common:ask_stand_in",
        "//tests/sim/ptx",
    ],
)

# Links to the library, as a program written for the driver API does.
sim_test(
    name = "driver_test",
    srcs = [
        "arguments_test.cc",
        "behaviour_test.cc",
        "graph_rules_test.cc",
        "queries_test.cc",
        "rules_test.cc",
        "test_gpu.h",
        ":libcuda.so.1",
    ],
    deps = [
        ":hooks",
        "@toolchain//:cuda_headers",
        "@toolchain//:gtest_main",
    ],
)

sim_test(
    name = "failing_calls_test",
    srcs = ["failing_calls_test.cc"],
    deps = [
        ":hooks",
        "//base:test_macros",
        "//xla_gpu",
    ],
)
