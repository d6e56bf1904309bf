load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "host",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-ldl"],
    visibility = ["//:above_runtime"],
    deps = [
        "//base",
        "//runtime",
        "//target",
        "@toolchain//:llvm",
    ],
)
