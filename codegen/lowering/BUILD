load("@rules_cc//cc:defs.bzl", "cc_library")
load("//third_party:embed.bzl", "embedded_file")

embedded_file(
    name = "libdevice",
    file = "@toolchain//:libdevice.bc",
    symbol = "xla_gpu_libdevice",
)

embedded_file(
    name = "ocml",
    file = "@toolchain//:rocm/ocml.bc",
    symbol = "xla_gpu_ocml",
)

cc_library(
    name = "lowering",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//:above_codegen"],
    deps = [
        ":libdevice",
        ":ocml",
        "//base",
        "//codegen/kernel",
        "@toolchain//:lld",
        "@toolchain//:mlir",
        "@toolchain//:ptx_compiler",
    ],
)
