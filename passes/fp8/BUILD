load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "fp8",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_passes"],
    deps = [
        "//base",
        "//hlo",
        "//hlo/patterns",
        "//passes",
        "//passes/canonical",
        "//passes/cleanup",
        "//target",
    ],
)

cc_test(
    name = "fp8_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":fp8",
        "//base:test_macros",
        "//passes:test_util",
    ],
)
