load("//tests:device_tests.bzl", "device_tests")

device_tests(
    name = "launches_test",
    cases = ["bundles_test.cc"],
    host = {
        "srcs": ["kernel_cache_test.cc"],
        "env": {"XLA_GPU_TEST_DEVICES": "warp32,warp64"},
    },
    deps = ["//tests:harness"],
)
