load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "elements",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//codegen:__subpackages__"],
    deps = [
        "//codegen/kernel",
        "//hlo",
        "//hlo/patterns",
    ],
)
