#ifndef XLA_GPU_THUNKS_PROGRAM_MEMORY_H_
#define XLA_GPU_THUNKS_PROGRAM_MEMORY_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/allocator.h"
#include "thunks/program.h"
#include "thunks/recorded_program.h"

namespace xla_gpu {

// A program's memory on one device, other than its arguments: constants that
// stay, and results and temporaries for each call. Thread-safe after `Load`.
// The program and the context outlive it.
class ProgramMemory {
 public:
  // What one call holds while it queues its work.
  struct Temporaries {
    Allocation device;
    // These two are empty where it shares those of other calls or of a group.
    Allocation pinned_host;
    Allocation collective;
  };

  // `group_memory` is for the program's `collective_bytes`, or 0.
  ProgramMemory(const Program& program, const RunContext& context,
                int64_t workspace_bytes, DeviceAddress group_memory);

  // Queues the upload of the constants, with the device's ids among them.
  absl::Status Load(int64_t rank);

  int64_t temporary_bytes() const { return temporary_bytes_; }

  absl::StatusOr<Allocation> AllocateResult(int64_t result) const;
  // Makes a donated argument that result in the memory profile.
  void RelabelAsResult(const Allocation& donor, int64_t result) const;

  absl::StatusOr<Temporaries> TakeTemporaries() const;
  // Those below `RecordContext::kFirstArgumentBinding`.
  std::vector<DeviceAddress> Bindings(const Temporaries& temporaries) const;

 private:
  // Calls run in the stream's order, so all can use the same temporaries,
  // unless a host call lets one start in the middle of another.
  bool calls_share() const { return program_.host_calls.empty(); }
  absl::Status AllocateOtherSpaces(Temporaries& temporaries) const;

  const Program& program_;
  const RunContext& context_;
  const int64_t temporary_bytes_;
  const DeviceAddress group_memory_;
  const Label temporaries_label_;
  std::vector<Label> result_labels_;
  Allocation constants_;
  Temporaries shared_;  // Those on the device are in the stream's arena.
};

}  // namespace xla_gpu

#endif  // XLA_GPU_THUNKS_PROGRAM_MEMORY_H_
