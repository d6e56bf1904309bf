load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "patterns",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_hlo"],
    deps = [
        "//base",
        "//hlo",
    ],
)

cc_test(
    name = "patterns_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":patterns",
        "//base:test_macros",
        "//hlo/text",
    ],
)
