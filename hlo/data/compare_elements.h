#ifndef XLA_GPU_HLO_DATA_COMPARE_ELEMENTS_H_
#define XLA_GPU_HLO_DATA_COMPARE_ELEMENTS_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "hlo/literal.h"

namespace xla_gpu {

// Asks `matches` about each position of two arrays of one shape. The error
// shows the first element that differs, followed by `allowance`, and says how
// many do. It calls the arrays `name`.
absl::Status CompareElements(const Literal& got, const Literal& want,
                             std::string_view name,
                             absl::FunctionRef<bool(int64_t)> matches,
                             std::string_view allowance = "");

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_DATA_COMPARE_ELEMENTS_H_
