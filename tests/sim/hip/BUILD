load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tests/sim:stand_in.bzl", "stand_in")

package(default_visibility = ["//tests:__subpackages__"])

# A stand-in for ROCm's runtime. See library.h.
stand_in(
    name = "libamdhip64.so.7",
    testonly = True,
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "hooks.h",
        ],
    ),
    deps = [
        ":hooks",
        "//base",
        "//tests/sim/common",
        "//tests/sim/common:rules",
        "@toolchain//:llvm",
    ],
)

cc_library(
    name = "hooks",
    testonly = True,
    hdrs = ["hooks.h"],
    linkopts = ["-ldl"],
    deps = ["@toolchain//:hip_headers"],
)

# The stand-in's own rules, the public API on it, and the conformance cases that need no results
# from kernels.
cc_test(
    name = "hip_test",
    srcs = glob(["*_test.cc"]),
    args = ["--gtest_filter=Hip*:On/*"],
    data = [":libamdhip64.so.7"],
    env = {
        "CUDA_VISIBLE_DEVICES": "",
        # Tests start in the root of their runfiles.
        "LD_LIBRARY_PATH": "tests/sim/hip",
        "XLA_GPU_TEST_DEVICES": "rocm",
        "XLA_GPU_TEST_NO_KERNELS": "1",
    },
    deps = [
        ":hooks",
        "//base:test_macros",
        "//codegen/embedded",
        "//codegen/lowering",
        "//runtime:conformance_cases",
        "//runtime/hip",
        "//runtime/testing",
        "//xla_gpu",
    ],
)
