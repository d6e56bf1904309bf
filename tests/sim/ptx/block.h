#ifndef XLA_GPU_TESTS_SIM_PTX_BLOCK_H_
#define XLA_GPU_TESTS_SIM_PTX_BLOCK_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tests/sim/ptx/machine.h"
#include "tests/sim/ptx/program.h"
#include "tests/sim/ptx/shared_memory.h"
#include "tests/sim/ptx/warp.h"

namespace xla_gpu::sim {

// What the warps of the running block share. Blocks run one after another.
struct Block {
  // Stops the kernel. Only the first fault is kept.
  void Fail(const Instruction& in, const Warp& warp, int lane,
            std::string_view complaint,
            absl::StatusCode code = absl::StatusCode::kFailedPrecondition);

  std::byte* LocalMemory(const Warp& warp, int lane) const {
    return local + size_t{program.local.bytes} * (warp.index * kLanes + lane);
  }

  const Program& program;
  std::span<ModuleVariable> module_variables;
  const Launch& launch;
  const Environment& environment;
  SharedMemory& shared;
  std::byte* local = nullptr;
  uint32_t threads = 0;
  std::array<uint32_t, 3> index = {};

  std::vector<MemoryRegion> regions;  // Those found so far.
  uint32_t barrier_votes = 0;         // True predicates at the last barrier.
  uint64_t memory_changes = 0;        // Stands still while threads only wait.
  KernelCounters counters;
  absl::Status fault;
};

absl::StatusOr<KernelCounters> RunGrid(
    const Program& program, std::span<ModuleVariable> module_variables,
    const Launch& launch, const Environment& environment);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_PTX_BLOCK_H_
