#ifndef XLA_GPU_TESTS_SIM_PTX_BLOCK_H_
#define XLA_GPU_TESTS_SIM_PTX_BLOCK_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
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

// What the warps of a running block share. The next block then takes it over.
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

// The place of the thread or block `index`.
inline std::array<uint32_t, 3> Coordinates(uint64_t index, Extent extent) {
  if (index < extent.x) return {static_cast<uint32_t>(index), 0, 0};
  const uint64_t row = index / extent.x;
  return {static_cast<uint32_t>(index % extent.x),
          static_cast<uint32_t>(row % extent.y),
          static_cast<uint32_t>(row / extent.y)};
}

// A step of a seeded sequence.
inline uint64_t Mix(uint64_t value) {
  value = (value ^ value >> 31) * 0x9e3779b97f4a7c15 + 1;
  return value ^ value >> 29;
}

// A place on the device that runs one block after another.
class ResidentBlock {
 public:
  // One that waits goes round in circles until another changes memory.
  enum class Progress : uint8_t { kEnded, kGoesOn, kWaits };

  // Those that exist together in a thread have different `slot`s.
  ResidentBlock(const Program& program,
                std::span<ModuleVariable> module_variables,
                const Launch& launch, const Environment& environment,
                size_t slot, bool has_neighbours);
  ~ResidentBlock();

  const Block& block() const;
  void Start(uint64_t number);
  // Gives each warp a turn.
  Progress RunRound();
  void NoteChangeOfMemory();
  void ReportDeadlock();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

absl::StatusOr<KernelCounters> RunGrid(
    const Program& program, std::span<ModuleVariable> module_variables,
    const Launch& launch, const Environment& environment);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_PTX_BLOCK_H_
