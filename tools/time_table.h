#ifndef XLA_GPU_TOOLS_TIME_TABLE_H_
#define XLA_GPU_TOOLS_TIME_TABLE_H_

#include <span>
#include <string>

#include "xla_gpu/xla_gpu.h"

namespace xla_gpu {

// A row for each thunk, the slowest first, and below it those that it encloses.
std::string TimesAsTable(std::span<const ThunkTime> times);

}  // namespace xla_gpu

#endif  // XLA_GPU_TOOLS_TIME_TABLE_H_
