load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//tests/sim:__subpackages__"])

# What stand-ins for any vendor's driver need.
cc_library(
    name = "common",
    srcs = glob(["*.cc"]),
    hdrs = glob(
        ["*.h"],
        exclude = [
            "ask_stand_in.h",
            "library_hooks.h",
            "rules.h",
        ],
    ),
    deps = [
        ":library_hooks",
        "//base",
    ],
)

# What stand-ins for its libraries need.
cc_library(
    name = "library_hooks",
    hdrs = ["library_hooks.h"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        ":ask_stand_in",
        "@toolchain//:abseil",
    ],
)

cc_library(
    name = "ask_stand_in",
    hdrs = ["ask_stand_in.h"],
    linkopts = ["-ldl"],
)

cc_library(
    name = "rules",
    hdrs = ["rules.h"],
    deps = ["@toolchain//:abseil"],
)
