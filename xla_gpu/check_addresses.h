#ifndef XLA_GPU_XLA_GPU_CHECK_ADDRESSES_H_
#define XLA_GPU_XLA_GPU_CHECK_ADDRESSES_H_

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "xla_gpu/xla_gpu.h"

namespace xla_gpu {

// Refuses the memory that a caller gives `Executable::RunOnAddresses` if it is
// incomplete, misaligned or overlaps.
absl::Status CheckAddresses(const Executable::Info& info,
                            std::span<const uint64_t> arguments,
                            std::span<const uint64_t> results);

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_CHECK_ADDRESSES_H_
