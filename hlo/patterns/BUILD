load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "patterns",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_hlo"],
    deps = ["//hlo"],
)
