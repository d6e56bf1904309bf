#ifndef XLA_GPU_TESTS_SIM_COMMON_RULES_H_
#define XLA_GPU_TESTS_SIM_COMMON_RULES_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace xla_gpu::sim {

// A breach of `rule`, unless it `holds`. Each stand-in reports the rule, and
// returns its vendor's code for an invalid value.
inline absl::Status Require(bool holds, std::string_view rule) {
  return holds ? absl::OkStatus() : absl::InvalidArgumentError(rule);
}

inline absl::Status CheckNoFlags(uint64_t flags) {
  return Require(flags == 0, "the flags must be 0.");
}

// The rule that a stale handle of a `kind`, such as "stream", breaks.
inline std::string WasDestroyed(std::string_view kind) {
  return absl::StrCat("the ", kind, " was destroyed, or never created.");
}

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_COMMON_RULES_H_
