"""Shared libraries that take the place of a vendor's."""

load("@rules_cc//cc:defs.bzl", "cc_binary")

def stand_in(name, deps, **kwargs):
    """A library that exports only what its package's exports.lds lists.

    Args:
      name: The soname of the real library.
      deps: What it needs besides the standard library, of which it has a copy.
      **kwargs: Passed to cc_binary.
    """
    cc_binary(
        name = name,
        linkopts = [
            "-Wl,-soname," + name,
            "-Wl,--version-script=$(location exports.lds)",
            "-Wl,-Bsymbolic,--no-undefined",
        ],
        linkshared = True,
        deps = deps + [
            "exports.lds",
            "//packaging:standard_library",
        ],
        **kwargs
    )
