load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "thunks",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_thunks"],
    deps = [
        "//base",
        "//runtime",
        "//target",
    ],
)

cc_test(
    name = "thunks_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":thunks",
        "//base:test_macros",
        "//runtime/testing",
    ],
)
