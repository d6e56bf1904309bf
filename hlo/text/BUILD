load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//:above_hlo"])

cc_library(
    name = "text",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = [
        "//base",
        "//hlo",
    ],
)

cc_test(
    name = "text_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":text",
        "//base:test_macros",
    ],
)
