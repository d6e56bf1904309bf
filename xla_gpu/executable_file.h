#ifndef XLA_GPU_XLA_GPU_EXECUTABLE_FILE_H_
#define XLA_GPU_XLA_GPU_EXECUTABLE_FILE_H_

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "target/target.h"
#include "xla_gpu/compilation.h"

// Executables as files. docs/api.md has the format.

namespace xla_gpu {

// Whether `contents` start as such a file does.
bool IsExecutableFile(std::string_view contents);

std::string WriteExecutableFile(const Compilation& compilation);

// How to compile a stored module, with the options that were stored with it.
using Recompile = absl::FunctionRef<absl::StatusOr<Compilation>(
    const Module&, const Options&)>;

// Compiles the HLO again if this release or this processor cannot use the code:
// with `recompile`, or else for `target` as it is.
absl::StatusOr<Compilation> ReadExecutableFile(std::string_view file,
                                               std::string_view file_name,
                                               const Target& target,
                                               Recompile recompile);
absl::StatusOr<Compilation> ReadExecutableFile(std::string_view file,
                                               std::string_view file_name,
                                               const Target& target);

// The module that it was compiled from, as a part of `file`.
absl::StatusOr<std::string_view> HloInExecutableFile(
    std::string_view file, std::string_view file_name);

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_EXECUTABLE_FILE_H_
