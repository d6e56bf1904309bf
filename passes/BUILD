load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//:above_passes"])

cc_library(
    name = "passes",
    srcs = [
        "building.cc",
        "inlining.cc",
        "pipeline.cc",
        "rewrite.cc",
        "side_effects.cc",
    ],
    hdrs = [
        "building.h",
        "inlining.h",
        "pass.h",
        "pipeline.h",
        "rewrite.h",
        "side_effects.h",
    ],
    deps = [
        "//base",
        "//hlo",
        "//hlo/patterns",
        "//target",
    ],
)

cc_library(
    name = "test_util",
    testonly = True,
    srcs = ["test_util.cc"],
    hdrs = ["test_util.h"],
    data = ["@toolchain//:FileCheck"],
    deps = [
        ":passes",
        "//base:test_macros",
        "//hlo/data",
        "//hlo/evaluator",
        "//hlo/text",
        "//passes/cleanup",
    ],
)

cc_test(
    name = "passes_test",
    srcs = ["pipeline_test.cc"],
    deps = [
        ":passes",
        ":test_util",
        "//base:test_macros",
        "//hlo/text",
    ],
)
