load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "ptx",
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "machine.h",
            "*_test.cc",
            "test_*",
        ],
    ),
    hdrs = ["machine.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//base",
        "@toolchain//:abseil",
    ],
)
