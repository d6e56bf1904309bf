#ifndef XLA_GPU_HLO_TEXT_PARSER_H_
#define XLA_GPU_HLO_TEXT_PARSER_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hlo/module.h"

namespace xla_gpu {

// Reads and verifies a module in XLA's text syntax. Errors read
// "file:line:column: error: ..." and show the line. Warnings, in the same
// form, are appended to `warnings`.
absl::StatusOr<std::unique_ptr<Module>> ParseHlo(
    std::string text, std::string_view file_name = "<text>",
    std::vector<std::string>* warnings = nullptr);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_TEXT_PARSER_H_
