load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "hip",
    srcs = glob(["*.cc"]),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_runtime"],
    deps = [
        "//base",
        "//runtime",
        "//runtime/gpu",
        "//target",
        "@toolchain//:hip_headers",
    ],
)
