workspace(name = "xla_gpu")

load("//third_party:toolchain.bzl", "toolchain_repository")

toolchain_repository(name = "toolchain")

local_repository(
    name = "rules_python",
    path = "third_party/rules_python",
)
