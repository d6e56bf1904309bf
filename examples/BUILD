load("@rules_cc//cc:defs.bzl", "cc_binary")

package(default_visibility = ["//:above_api"])

exports_files(["transformer.hlo"])

[
    cc_binary(
        name = name,
        srcs = [name + ".cc"],
        deps = ["//xla_gpu"],
    )
    for name in [
        "ahead_of_time",
        "host_call",
        "quickstart",
        "several_devices",
    ]
]

cc_binary(
    name = "transformer",
    srcs = ["transformer.cc"],
    deps = [
        "//base",
        "//hlo/data",
        "//hlo/evaluator",
        "//runtime",
        "//tools:command_line",
        "//xla_gpu",
    ],
)
