load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

OPT_DEPS = [
    ":command_line",
    ":target_report",
    "//base",
    "//hlo/text",
    "//passes",
    "//target",
    "//thunks",
    "//xla_gpu",
    "//xla_gpu/compiler",
]

RUN_DEPS = [
    ":command_line",
    ":download",
    ":reference",
    ":time_table",
    "//base",
    "//hlo/data",
    "//runtime",
    "//runtime/host",
    "//xla_gpu",
]

TUNE_DEPS = [
    ":command_line",
    ":tuner",
    "//base",
    "//passes/tuning",
    "//xla_gpu",
]

cc_library(
    name = "command_line",
    srcs = ["command_line.cc"],
    hdrs = ["command_line.h"],
    visibility = [
        "//benchmarks/allocator:__pkg__",
        "//examples:__pkg__",
    ],
    deps = [
        "//base",
        "//xla_gpu",
    ],
)

cc_library(
    name = "download",
    srcs = ["download.cc"],
    hdrs = ["download.h"],
    deps = [
        "//base",
        "//xla_gpu",
    ],
)

cc_library(
    name = "reference",
    srcs = ["reference.cc"],
    hdrs = ["reference.h"],
    deps = [
        "//base",
        "//hlo",
        "//hlo/data",
        "//hlo/evaluator",
        "//runtime",
        "//runtime/host",
    ],
)

cc_library(
    name = "target_report",
    srcs = ["target_report.cc"],
    hdrs = ["target_report.h"],
    deps = ["//target"],
)

cc_library(
    name = "time_table",
    srcs = ["time_table.cc"],
    hdrs = ["time_table.h"],
    deps = ["//xla_gpu"],
)

cc_library(
    name = "tuner",
    srcs = glob(["tuner/*.cc"]),
    hdrs = glob(["tuner/*.h"]),
    visibility = ["//tests/tuning:__pkg__"],
    deps = [
        ":command_line",
        ":download",
        "//base",
        "//hlo/data",
        "//hlo/evaluator",
        "//hlo/patterns",
        "//runtime",
        "//runtime/host",
        "//target",
        "//xla_gpu",
    ],
)

cc_binary(
    name = "hlo-opt",
    srcs = ["hlo_opt.cc"],
    visibility = ["//visibility:public"],
    deps = OPT_DEPS,
)

cc_binary(
    name = "hlo-run",
    srcs = ["hlo_run.cc"],
    visibility = ["//visibility:public"],
    deps = RUN_DEPS,
)

cc_binary(
    name = "hlo-tune",
    srcs = ["hlo_tune.cc"],
    visibility = ["//visibility:public"],
    deps = TUNE_DEPS,
)

cc_library(
    name = "hlo_opt_main",
    srcs = ["hlo_opt.cc"],
    local_defines = ["main=HloOptMain"],
    visibility = ["//packaging:__pkg__"],
    deps = OPT_DEPS,
)

cc_library(
    name = "hlo_run_main",
    srcs = ["hlo_run.cc"],
    local_defines = ["main=HloRunMain"],
    visibility = ["//packaging:__pkg__"],
    deps = RUN_DEPS,
)

cc_library(
    name = "hlo_tune_main",
    srcs = ["hlo_tune.cc"],
    local_defines = ["main=HloTuneMain"],
    visibility = ["//packaging:__pkg__"],
    deps = TUNE_DEPS,
)

cc_test(
    name = "tools_test",
    srcs = ["tools_test.cc"],
    data = [
        ":hlo-opt",
        ":hlo-run",
        "//examples:quickstart",
        "//examples:transformer",
        "//examples:transformer.hlo",
    ],
    deps = [
        "//base:test_macros",
        "//hlo/data",
    ],
)
