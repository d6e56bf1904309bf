load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "kernel",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_codegen"],
    deps = [
        "//base",
        "//target",
        "@toolchain//:mlir",
    ],
)

cc_test(
    name = "kernel_test",
    srcs = ["kernel_test.cc"],
    deps = [
        ":kernel",
        "//base:test_macros",
    ],
)
