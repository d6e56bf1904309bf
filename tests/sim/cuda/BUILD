load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")

package(default_visibility = ["//visibility:public"])

cc_binary(
    name = "libcuda.so.1",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "hooks.h",
        ],
    ),
    linkopts = [
        "-Wl,-soname,libcuda.so.1",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-Bsymbolic,--no-undefined",
    ],
    linkshared = True,
    deps = [
        "exports.lds",
        ":hooks",
        "//base",
        "//tests/sim/common",
        "//tests/sim/ptx",
        "@toolchain//:cuda_headers",
    ],
)

cc_library(
    name = "hooks",
    hdrs = ["hooks.h"],
    linkopts = ["-ldl"],
    deps = ["//tests/sim/ptx"],
)
