#ifndef XLA_GPU_HLO_MLIR_STRINGS_H_
#define XLA_GPU_HLO_MLIR_STRINGS_H_

#include <optional>
#include <string>
#include <string_view>

namespace xla_gpu {

// The bytes that `text`, from between MLIR's quotes, stands for. An escape is
// a backslash and then n, t, a quote, a backslash or two hexadecimal digits.
// Nothing if there is any other.
std::optional<std::string> UnescapeMlir(std::string_view text);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_MLIR_STRINGS_H_
