load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tests/sim:sim_test.bzl", "sim_test")
load("//tests/sim:stand_in.bzl", "stand_in")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "counts",
    hdrs = ["counts.h"],
    deps = ["//tests/sim/common:ask_stand_in"],
)

cc_library(
    name = "common",
    srcs = ["common.cc"],
    hdrs = ["common.h"],
    deps = [
        ":counts",
        "//base",
        "//tests/sim/common:library_hooks",
    ],
    alwayslink = True,
)

[
    stand_in(
        name = soname,
        srcs = glob(
            sources,
            exclude = ["*_test.cc"],
        ),
        deps = [
            ":common",
            "//base",
            "//tests/sim/common:library_hooks",
            "@toolchain//:vendor_headers",
        ],
    )
    for soname, sources in {
        "libcublasLt.so.13": [
            "cublas_lt*",
            "matmul*",
        ],
        "libcudnn.so.9": [
            "convolution*",
            "cudnn*",
        ],
    }.items()
]

# Links to the libraries, as a program written for them does.
sim_test(
    name = "rules_test",
    srcs = [
        "rules_test.cc",
        ":libcublasLt.so.13",
        ":libcudnn.so.9",
        "//tests/sim/cuda:libcuda.so.1",
    ],
    deps = [
        "//tests/sim/cuda:hooks",
        "@toolchain//:gtest_main",
        "@toolchain//:vendor_headers",
    ],
)

filegroup(
    name = "stand_ins",
    srcs = [
        ":libcublasLt.so.13",
        ":libcudnn.so.9",
    ],
)
