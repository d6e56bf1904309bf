load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "cleanup",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_passes"],
    deps = [
        "//base",
        "//hlo",
        "//hlo/evaluator",
        "//hlo/patterns",
        "//passes",
    ],
)

cc_test(
    name = "cleanup_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":cleanup",
        "//base:test_macros",
        "//passes:test_util",
    ],
)
