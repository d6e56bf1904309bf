#ifndef XLA_GPU_BASE_PARALLEL_H_
#define XLA_GPU_BASE_PARALLEL_H_

#include <cstdint>
#include <functional>

namespace xla_gpu {

// The number of cores that this process may use.
int AvailableCores();

// Calls `task(i)` for each i in [0, count) on up to `AvailableCores()` threads,
// the caller's among them. It starts threads, so tasks should be coarse.
void ParallelFor(int64_t count, const std::function<void(int64_t)>& task);

}  // namespace xla_gpu

#endif  // XLA_GPU_BASE_PARALLEL_H_
