#ifndef XLA_GPU_TESTS_SIM_NCCL_KERNEL_H_
#define XLA_GPU_TESTS_SIM_NCCL_KERNEL_H_

#include <chrono>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tests/sim/nccl/library.h"
#include "tests/sim/nccl/operation.h"

namespace xla_gpu::sim::nccl {

// The operations of one group of calls. They start together, and end together.
class Kernel : public std::enable_shared_from_this<Kernel> {
 public:
  Kernel(std::shared_ptr<Comm> comm, std::vector<Operation> operations,
         bool is_captured)
      : comm_(std::move(comm)),
        operations_(std::move(operations)),
        graphs_(is_captured ? comm_->graphs : nullptr) {}

  LibraryKernel ForDriver();

 private:
  // All these run under the lock.
  absl::Status Start(Library& nccl, KernelContext& context);
  absl::StatusOr<bool> TryToEnd(Library& nccl, KernelContext& context);
  absl::Status Arrive(const Operation& operation, KernelContext& context);
  absl::Status CheckForDeadlock(const Library& nccl) const;
  std::set<int> MissingDevices() const;

  const std::shared_ptr<Comm> comm_;
  const std::vector<Operation> operations_;
  const std::shared_ptr<int> graphs_;

  // Of the launch that is running; a meeting for each operation.
  std::vector<std::shared_ptr<Meeting>> meetings_;
  std::chrono::steady_clock::time_point deadline_;
};

}  // namespace xla_gpu::sim::nccl

#endif  // XLA_GPU_TESTS_SIM_NCCL_KERNEL_H_
