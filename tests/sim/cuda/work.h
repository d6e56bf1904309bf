#ifndef XLA_GPU_TESTS_SIM_CUDA_WORK_H_
#define XLA_GPU_TESTS_SIM_CUDA_WORK_H_

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "tests/sim/common/library_hooks.h"
#include "tests/sim/cuda/driver.h"

// What a stream or a graph node does. It is checked once when it is described,
// and again when it runs, by which time its memory or module may have gone.

namespace xla_gpu::sim {

struct KernelWork {
  CUfunction function = nullptr;
  Launch launch;
  int priority = 0;
  // If set, it takes the place of the function and its launch.
  std::shared_ptr<const LibraryKernel> library;
};

// One end of a copy or fill, as it was when the work was described.
struct MemoryOperand {
  uint64_t address = 0;
  std::optional<MappedRange::Kind> kind;  // None for pageable host memory.
  int device = Pages::kHost;
  uint64_t newest_mapping = 0;

  bool is_pageable() const { return !kind.has_value(); }
};

struct CopyWork {
  MemoryOperand to;
  MemoryOperand from;
  uint64_t bytes = 0;
  // If set, what `from` held when the copy was queued.
  std::shared_ptr<std::vector<std::byte>> staged;
};

struct FillWork {
  MemoryOperand to;
  uint32_t value = 0;
  uint32_t element_bytes = 1;
  uint64_t bytes = 0;
};

struct HostWork {
  CUhostFn function = nullptr;
  void* argument = nullptr;
};

struct EventWork {
  CUevent event = nullptr;
};

struct ChildWork {
  bool is_moved = false;
};

struct ConditionalWork {
  CUgraphConditionalHandle handle = 0;
  CUgraphConditionalNodeType type = CU_GRAPH_COND_TYPE_IF;
};

struct Work {
  CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
  Context* context = nullptr;  // Null for types that belong to none.
  std::variant<std::monostate, KernelWork, CopyWork, FillWork, HostWork,
               EventWork, ChildWork, ConditionalWork>
      details;
};

absl::StatusOr<Work> DescribeKernel(const Driver& driver,
                                    const CUDA_KERNEL_NODE_PARAMS& parameters);
absl::StatusOr<Work> DescribeCopy(const Driver& driver, Context* context,
                                  const CUDA_MEMCPY3D& parameters);
absl::StatusOr<Work> DescribeFill(const Driver& driver, Context* context,
                                  const CUDA_MEMSET_NODE_PARAMS& parameters);
absl::StatusOr<Work> DescribeHostCall(CUhostFn function, void* argument);

// The conditional handles of a running graph. Unset ones have no value.
using ConditionValues =
    std::map<CUgraphConditionalHandle, std::optional<uint32_t>>;

bool WaitsForPeers(const Work& work);

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_CUDA_WORK_H_
