"""Test cases that run both on the host device and on the simulated GPU."""

load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tests/sim:sim_test.bzl", "sim_test")

def device_tests(name, cases, deps, host = {}, simulated = {}):
    """Compiles `cases` once, for the tests `name` and `simulated_test`.

    Args:
      name: The name of the test on the host device.
      cases: The sources of the cases that both tests run.
      deps: What they need. The sources of either test may use these too.
      host: More for the cc_test `name`, such as `srcs`, `deps` and `env`.
      simulated: The same for the sim_test `simulated_test`.
    """
    cc_library(
        name = "cases",
        testonly = True,
        srcs = cases,
        deps = deps,
        alwayslink = True,
    )
    common = [":cases"] + deps
    cc_test(
        name = name,
        **(host | {"deps": common + host.get("deps", [])})
    )
    sim_test(
        name = "simulated_test",
        **(simulated | {
            "deps": common + simulated.get("deps", []),
            "env": {"XLA_GPU_TEST_DEVICES": "cuda"} | simulated.get("env", {}),
        })
    )
