load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "testing",
    testonly = True,
    srcs = ["device_fixture.cc"],
    hdrs = ["device_fixture.h"],
    data = [
        "kernels.ptx",
        ":kernels.o",
    ],
    visibility = ["//:above_runtime"],
    deps = [
        "//base:test_macros",
        "//runtime",
        "//runtime/cuda",
        "//runtime/host",
    ],
)

# Never linked: the tests load its object file as they would a compiled one.
cc_library(
    name = "host_kernels",
    testonly = True,
    srcs = ["kernels.cc"],
    copts = ["-fno-sanitize=all"],
    linkstatic = True,
)

filegroup(
    name = "host_object",
    testonly = True,
    srcs = [":host_kernels"],
    output_group = "compilation_outputs",
)

genrule(
    name = "name_host_object",
    testonly = True,
    srcs = [":host_object"],
    outs = ["kernels.o"],
    cmd = "cp $< $@",
)
