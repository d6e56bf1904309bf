load("@rules_cc//cc:defs.bzl", "cc_library")

# What stand-ins for any vendor's driver need.
cc_library(
    name = "common",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//tests/sim:__subpackages__"],
    deps = ["//base"],
)
