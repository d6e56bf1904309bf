# Stand-ins for GPUs and their drivers. See sim_test.bzl.
