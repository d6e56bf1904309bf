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
    name = "dependencies_test",
    srcs = ["dependencies_test.cc"],
    deps = [
        ":thunks",
        "//base:test_macros",
    ],
)

cc_library(
    name = "conformance_cases",
    testonly = True,
    srcs = ["program_test.cc"],
    visibility = ["//runtime:__pkg__"],
    deps = [
        ":thunks",
        "//base:test_macros",
        "//runtime/testing",
    ],
    alwayslink = True,
)
