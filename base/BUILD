load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "base",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(
        ["*.h"],
        exclude = ["test_macros.h"],
    ),
    linkopts = ["-lpthread"],
    deps = ["@toolchain//:abseil"],
)

cc_library(
    name = "test_macros",
    testonly = True,
    hdrs = ["test_macros.h"],
    deps = [
        ":base",
        "@toolchain//:gtest_main",
    ],
)

cc_test(
    name = "base_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":base",
        ":test_macros",
    ],
)
