load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//:above_runtime"])

cc_library(
    name = "runtime",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//base",
        "//target",
    ],
)

cc_test(
    name = "runtime_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":runtime",
        "//base:test_macros",
        "//runtime/host",
        "//runtime/testing",
    ],
)
