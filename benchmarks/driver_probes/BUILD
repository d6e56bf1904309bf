load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "driver-probe",
    srcs = glob([
        "*.cc",
        "*.h",
    ]),
    linkopts = ["-ldl"],
    visibility = ["//:above_api"],
    deps = [
        "@toolchain//:cuda_headers",
        "@toolchain//:vendor_headers",
    ],
)
