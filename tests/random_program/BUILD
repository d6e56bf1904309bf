load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = ["//:above_hlo"])

cc_library(
    name = "random_program",
    testonly = True,
    srcs = glob(
        [
            "*.cc",
            "*.h",
        ],
        exclude = [
            "*_test.cc",
            "leeway.h",
            "random_program.h",
        ],
    ),
    hdrs = [
        "leeway.h",
        "random_program.h",
    ],
    deps = [
        "//base",
        "//hlo",
        "//hlo/data",
        "//hlo/evaluator",
        "//hlo/math",
    ],
)

cc_test(
    name = "random_program_test",
    srcs = ["random_program_test.cc"],
    deps = [
        ":random_program",
        "//base:test_macros",
        "//hlo",
        "//hlo/evaluator",
        "//hlo/text",
    ],
)
