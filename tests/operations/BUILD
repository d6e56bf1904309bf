load("//tests:device_tests.bzl", "device_tests")

device_tests(
    name = "operations_test",
    cases = glob([
        "*.cc",
        "*.h",
    ]),
    host = {"env": {"XLA_GPU_TEST_DEVICES": "host,warp64"}},
    deps = ["//tests:harness"],
)
