#ifndef XLA_GPU_RUNTIME_HOST_EXECUTOR_H_
#define XLA_GPU_RUNTIME_HOST_EXECUTOR_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/host/thread_pool.h"
#include "runtime/operation.h"

namespace xla_gpu {

struct HostNode {
  Operation operation;
  int64_t predecessor_count = 0;
  std::vector<int64_t> successors;  // All later in the graph.
};

// Carries out the operations of one stream, and returns when they are done.
class HostExecutor {
 public:
  HostExecutor(ThreadPool& pool, std::optional<uint64_t> shuffle_seed)
      : pool_(pool), random_state_(shuffle_seed) {}

  void Run(const Operation& operation);
  void RunGraph(std::span<const HostNode> nodes);

 private:
  void Perform(const LaunchOperation& launch);
  void Perform(const CopyOperation& copy);
  void Perform(const FillOperation& fill);
  void LaunchShuffled(const LaunchOperation& launch);
  template <typename Task>
  void ForByteRanges(int64_t bytes, const Task& task);
  int64_t RandomBelow(int64_t bound);

  ThreadPool& pool_;
  std::optional<uint64_t> random_state_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_HOST_EXECUTOR_H_
