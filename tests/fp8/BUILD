load("//tests:device_tests.bzl", "device_tests")

device_tests(
    name = "fp8_test",
    cases = [
        "products_test.cc",
        "scaled_product.h",
    ],
    host = {
        "srcs": [
            "report_test.cc",
            "scaled_product.h",
        ],
        "deps": ["//xla_gpu/compiler"],
    },
    simulated = {"libraries": ["//tests/sim/libraries:libcublasLt.so.13"]},
    deps = ["//tests:harness"],
)
