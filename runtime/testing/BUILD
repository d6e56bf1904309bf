load("@rules_cc//cc:defs.bzl", "cc_library")
load("//third_party:embed.bzl", "embedded_file")

package(default_testonly = True)

AMD_ARCHITECTURES = [
    "gfx90a",
    "gfx942",
]

cc_library(
    name = "testing",
    srcs = ["device_fixture.cc"],
    hdrs = ["device_fixture.h"],
    visibility = ["//:above_runtime"],
    deps = [
        ":embedded_host",
        ":embedded_ptx",
        "//base:test_macros",
        "//runtime",
        "//runtime/cuda",
        "//runtime/hip",
        "//runtime/host",
    ] + [":embedded_" + architecture for architecture in AMD_ARCHITECTURES],
)

# Never linked: the tests load its object file as they would a compiled one.
cc_library(
    name = "host_kernels",
    srcs = ["kernels.cc"],
    copts = ["-fno-sanitize=all"],
    linkstatic = True,
)

filegroup(
    name = "host_object",
    srcs = [":host_kernels"],
    output_group = "compilation_outputs",
)

genrule(
    name = "name_host_object",
    srcs = [":host_object"],
    outs = ["kernels.o"],
    cmd = "cp $< $@",
)

[genrule(
    name = "compile_" + architecture,
    srcs = ["kernels.cl"],
    outs = [architecture + ".hsaco"],
    cmd = "clang --no-default-config --target=amdgcn-amd-amdhsa -mcpu=" + architecture +
          " -mcode-object-version=5 -nogpulib -O2 -c $< -o $@.o && ld.lld -shared $@.o -o $@ && rm $@.o",
) for architecture in AMD_ARCHITECTURES]

[embedded_file(
    name = "embedded_" + name,
    file = file,
    symbol = "xla_gpu_test_" + name,
) for name, file in [
    ("host", "kernels.o"),
    ("ptx", "kernels.ptx"),
] + [(
    architecture,
    architecture + ".hsaco",
) for architecture in AMD_ARCHITECTURES]]
