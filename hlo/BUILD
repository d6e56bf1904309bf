load("@rules_cc//cc:defs.bzl", "cc_library")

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
