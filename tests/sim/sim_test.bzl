"""Tests that run on the simulated H100."""

load("@rules_cc//cc:defs.bzl", "cc_test")

def sim_test(name, data = [], env = {}, **kwargs):
    """A cc_test for which, as for its subprocesses, libcuda.so.1 is the stand-in.

    Args:
      name: The name of the test.
      data: Its own data files.
      env: Its own environment variables.
      **kwargs: Passed to cc_test.
    """
    cc_test(
        name = name,
        data = data + ["//tests/sim/cuda:libcuda.so.1"],
        # Tests start in the root of their runfiles.
        env = dict(env, LD_LIBRARY_PATH = "tests/sim/cuda"),
        **kwargs
    )
