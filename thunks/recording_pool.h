#ifndef XLA_GPU_THUNKS_RECORDING_POOL_H_
#define XLA_GPU_THUNKS_RECORDING_POOL_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/allocator.h"
#include "thunks/program.h"
#include "thunks/recorded_program.h"

namespace xla_gpu {

// An argument or a result of one call.
struct CallOperand {
  DeviceAddress address = 0;
  const Allocation* allocation = nullptr;  // Null if it cannot be remapped.
};

// The recordings of a program on one stream. It watches where the buffers of
// each call are, and stages or remaps those that keep moving, so that graphs
// need no updates. Not thread-safe. Its arguments outlive it.
class RecordingPool {
 public:
  // A recording that one call has to itself, and what that must remap.
  struct Loan {
    std::unique_ptr<RecordedProgram> recording;
    Remappings remappings;
    size_t staged_count = 0;  // When it was lent.
  };

  RecordingPool(const Program& program, const ProgramHandles& handles,
                const RunContext& context);

  // Comes before any loan. Fails if the program is malformed.
  absl::Status RecordFirst();

  // `operands` are the arguments and then the results.
  absl::StatusOr<Loan> Borrow(std::span<const CallOperand> operands);
  void Return(Loan loan);

 private:
  // What the calls so far have shown of an argument or a result.
  struct History {
    // Notes where it is now, and returns whether it keeps moving.
    bool Observe(DeviceAddress now);

    DeviceAddress address = 0;
    int moves_in_a_row = -1;
    bool is_remapped = false;
  };

  Remappings ChooseRoutes(std::span<const CallOperand> operands);
  // No pages if it cannot be remapped.
  Backing BackingOf(const CallOperand& operand) const;
  void Stage(int64_t operand);
  absl::StatusOr<std::unique_ptr<RecordedProgram>> Take(
      const Remappings& remappings);
  absl::StatusOr<std::unique_ptr<RecordedProgram>> Record();

  const Program& program_;
  const ProgramHandles& handles_;
  const RunContext& context_;
  std::set<int64_t> direct_bindings_;
  std::vector<History> histories_;
  std::set<int64_t> staged_;
  bool may_stage_ = true;
  // Those that no call is using, the one used longest ago first.
  std::deque<std::unique_ptr<RecordedProgram>> idle_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_THUNKS_RECORDING_POOL_H_
