load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//visibility:public"])

# For XLA_GPU_VERSION alone.
cc_library(
    name = "version",
    hdrs = ["c_api.h"],
)

cc_library(
    name = "c_api",
    srcs = [
        "compiling.cc",
        "handles.cc",
        "handles.h",
        "running.cc",
        "targets.cc",
        "tuning.cc",
    ],
    hdrs = ["c_api.h"],
    deps = [
        "//base",
        "//hlo/text",
        "//target",
        "//xla_gpu",
        "//xla_gpu/compiler",
    ],
    alwayslink = True,
)

cc_test(
    name = "c_api_test",
    srcs = ["c_api_test.cc"],
    deps = [
        ":c_api",
        "//base:test_macros",
        "//xla_gpu",
    ],
)
