#include "codegen/lowering/grid_limits.h"

#include <limits>

#include "absl/strings/str_format.h"

namespace xla_gpu {

absl::Status CheckThreadsInGrid(const Target& target, int64_t blocks,
                                int threads) {
  // HIP counts a grid in threads, and in 32 bits.
  if (target.instruction_set != InstructionSet::kAmdgcn ||
      blocks <= std::numeric_limits<uint32_t>::max() / threads) {
    return absl::OkStatus();
  }
  return absl::ResourceExhaustedError(
      absl::StrFormat("its kernel would have %d blocks of %d threads, but %s "
                      "launches fewer than 2^32 threads",
                      blocks, threads, target.name));
}

}  // namespace xla_gpu
