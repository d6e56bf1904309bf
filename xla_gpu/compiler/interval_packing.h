#ifndef XLA_GPU_XLA_GPU_COMPILER_INTERVAL_PACKING_H_
#define XLA_GPU_XLA_GPU_COMPILER_INTERVAL_PACKING_H_

#include <cstdint>
#include <span>
#include <vector>

namespace xla_gpu {

// Bytes that are needed from `start` to `end`, both included.
struct Lifetime {
  int64_t start = 0;
  int64_t end = 0;
  int64_t bytes = 0;
};

struct Packing {
  std::vector<int64_t> offsets;
  int64_t total_bytes = 0;
};

// Offsets at which no two lifetimes that overlap in time overlap in space. Each
// is a sum of sizes, and so as aligned as they all are. Takes O(n log n).
Packing PackLifetimes(std::span<const Lifetime> lifetimes);

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_COMPILER_INTERVAL_PACKING_H_
