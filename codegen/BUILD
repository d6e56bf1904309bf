load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "codegen",
    srcs = ["kernel_compiler.cc"],
    hdrs = ["kernel_compiler.h"],
    visibility = ["//:above_codegen"],
    deps = [
        "//codegen/emitters",
        "//codegen/lowering",
    ],
)
