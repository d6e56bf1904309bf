load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tests/sim:sim_test.bzl", "sim_test")
load("//tests/sim:stand_in.bzl", "stand_in")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "library",
    srcs = [
        "collective_calls.cc",
        "communicator_calls.cc",
        "kernel.cc",
        "library.cc",
        "operation.cc",
    ],
    hdrs = [
        "kernel.h",
        "library.h",
        "operation.h",
    ],
    visibility = ["//visibility:private"],
    deps = [
        ":hooks",
        "//base",
        "//tests/sim/common:library_hooks",
        "//tests/sim/common:rules",
        "@toolchain//:vendor_headers",
    ],
    alwayslink = True,
)

# Stand-ins for NCCL and RCCL, which differ only in their drivers. See library.h.
[stand_in(
    name = name,
    srcs = ["driver.cc"],
    local_defines = defines,
    deps = [":library"],
) for name, defines in [
    ("libnccl.so.2", []),
    (
        "librccl.so.1",
        ["XLA_GPU_SIM_RCCL"],
    ),
]]

cc_library(
    name = "hooks",
    hdrs = ["hooks.h"],
    deps = ["//tests/sim/common:ask_stand_in"],
)

sim_test(
    name = "rules_test",
    srcs = [
        "rules_test.cc",
        ":libnccl.so.2",
        "//tests/sim/cuda:libcuda.so.1",
        "//tests/sim/cuda:test_gpu.h",
    ],
    libraries = ["//tests/sim/nccl:libnccl.so.2"],
    deps = [
        ":hooks",
        "//tests/sim/cuda:hooks",
        "@toolchain//:gtest_main",
        "@toolchain//:vendor_headers",
    ],
)
