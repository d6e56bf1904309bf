load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//:above_hlo"])

cc_library(
    name = "hlo",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    deps = ["//base"],
)

cc_test(
    name = "hlo_test",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":hlo",
        "//base:test_macros",
        "//hlo/text",
    ],
)
