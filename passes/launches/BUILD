load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "launches",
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
        "//passes/memory",
    ],
)

cc_test(
    name = "launches_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":launches",
        "//base",
        "//base:test_macros",
        "//hlo/text",
        "//passes",
        "//passes:test_util",
    ],
)
