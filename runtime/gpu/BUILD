load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "gpu",
    hdrs = glob(["*.h"]),
    linkopts = ["-ldl"],
    visibility = ["//runtime:__subpackages__"],
    deps = [
        "//base",
        "//runtime",
        "//target",
    ],
)
