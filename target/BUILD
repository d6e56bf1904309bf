load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "target",
    srcs = ["target.cc"],
    hdrs = ["target.h"],
    visibility = ["//:above_target"],
    deps = ["//base"],
)

cc_test(
    name = "target_test",
    srcs = ["target_test.cc"],
    deps = [
        ":target",
        "//base:test_macros",
    ],
)
