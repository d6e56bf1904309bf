#ifndef XLA_GPU_TESTS_SIM_CUDA_WORK_RUN_H_
#define XLA_GPU_TESTS_SIM_CUDA_WORK_RUN_H_

#include <optional>

#include "absl/status/statusor.h"
#include "tests/sim/common/library_run.h"
#include "tests/sim/cuda/driver.h"
#include "tests/sim/cuda/work.h"

namespace xla_gpu::sim {

// One run of a kernel, copy, fill or host function. The other types are for
// graphs to run.
class WorkRun {
 public:
  // With `priority`, a kernel's own is ignored.
  explicit WorkRun(std::optional<int> priority = std::nullopt)
      : priority_(priority) {}

  // Runs `work`, or goes on with it, as part of what was queued as `ticket`.
  // Once that is done, it is ready for other work.
  absl::StatusOr<Progress> Resume(Driver& driver, const Work& work,
                                  Ticket ticket, ConditionValues& conditions);

 private:
  absl::StatusOr<Progress> ResumeLibrary(Driver& driver, const Work& work,
                                         Ticket ticket);

  std::optional<int> priority_;
  std::optional<LibraryRun> library_;
};

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_CUDA_WORK_RUN_H_
