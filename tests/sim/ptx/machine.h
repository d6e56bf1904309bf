#ifndef XLA_GPU_TESTS_SIM_PTX_MACHINE_H_
#define XLA_GPU_TESTS_SIM_PTX_MACHINE_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

// Executes PTX as an H100 would, and reports what one would let pass.

namespace xla_gpu::sim {

// Of one block, static and dynamic together.
inline constexpr int kMostSharedBytes = 227 << 10;

// Contiguous global memory that kernels may access.
struct MemoryRegion {
  uint64_t address = 0;
  uint64_t size = 0;  // 0 for none.
  std::byte* bytes = nullptr;
  uint8_t* is_written = nullptr;  // For each byte, 0 or 1.
};

// What a kernel can reach outside itself.
struct Environment {
  // The accessible region that holds an address. Regions stay during a launch.
  std::function<MemoryRegion(uint64_t address)> find_region;
  // The external function `cudaGraphSetConditional`.
  std::function<absl::Status(uint64_t handle, uint32_t value)> set_conditional;
  // Picks the order of blocks and warps.
  uint64_t seed = 0;
  // How many blocks of a kernel that polls global memory run side by side,
  // taking turns at random. Those of other kernels run one after another.
  uint64_t resident_blocks = 1;
  // A block that runs more warp instructions than this is taken never to end.
  int64_t max_block_instructions = int64_t{1} << 31;
};

struct Extent {
  uint32_t x = 1, y = 1, z = 1;
};

struct Launch {
  Extent grid;
  Extent block;
  uint32_t dynamic_shared_bytes = 0;
  std::vector<std::byte> parameters;  // Laid out as `Kernel::parameters` says.
};

struct KernelCounters {
  int64_t blocks = 0;
  // Global memory: distinct bytes, by warp and instruction.
  int64_t bytes_requested = 0;
  int64_t bytes_moved = 0;  // The same, in whole 32-byte sectors.
  // Passes over shared memory beyond the fewest possible.
  int64_t bank_conflicts = 0;
  int64_t instructions = 0;  // Counted by warp.
  int64_t busiest_block_instructions = 0;
};

class Kernel {
 public:
  struct Parameter {
    uint32_t offset = 0;
    uint32_t size = 0;
  };

  virtual ~Kernel() = default;

  virtual const std::string& name() const = 0;
  virtual std::span<const Parameter> parameters() const = 0;
  virtual uint32_t static_shared_bytes() const = 0;
  // From `.maxntid` or `.reqntid`; 1024 without either.
  virtual uint32_t max_threads() const = 0;
  // Whether it has a `griddepcontrol.wait`.
  virtual bool waits_for_producer() const = 0;

  // An error names the kernel, the PTX line, the thread and the fault. Its code
  // is `OutOfRange` for an access out of bounds, `InvalidArgument` for a
  // misaligned one, and `FailedPrecondition` for any other fault.
  virtual absl::StatusOr<KernelCounters> Run(
      const Launch& launch, const Environment& environment) const = 0;
};

class PtxModule {
 public:
  // An unknown instruction or directive is an error that gives its line.
  static absl::StatusOr<std::unique_ptr<PtxModule>> Parse(
      std::string_view text);
  virtual ~PtxModule() = default;

  // Null if there is none.
  virtual const Kernel* FindKernel(std::string_view name) const = 0;
  virtual std::vector<const Kernel*> kernels() const = 0;
};

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_PTX_MACHINE_H_
