#ifndef XLA_GPU_THUNKS_LOADED_PROGRAM_H_
#define XLA_GPU_THUNKS_LOADED_PROGRAM_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "runtime/allocator.h"
#include "runtime/counters.h"
#include "thunks/program.h"
#include "thunks/program_memory.h"
#include "thunks/recorded_program.h"
#include "thunks/recording_pool.h"

namespace xla_gpu {

// What a program needs on one stream of one device: its code, its constants and
// its recorded commands. Thread-safe, and a host call may run it again. The
// program outlives it.
class LoadedProgram {
 public:
  struct Argument {
    Allocation* allocation = nullptr;
    // Lets a result that aliases this argument take the allocation over. That
    // leaves `*allocation` empty. Arguments are written in no other case.
    bool donated = false;
    MemorySpace space = MemorySpace::kDevice;
  };

  // What the layer above has found or planned for the program on this device.
  struct Services {
    std::vector<HostFunction> functions;  // Parallel to `host_calls`.
    // Parallel to `library_problems`, and warmed up.
    std::vector<std::shared_ptr<const LibraryCall>> library_calls;
    int64_t rank = 0;
    // Of the program's `collective_bytes`. With 0, ordinary memory serves.
    DeviceAddress collective_memory = 0;
  };

  // Says whether a call may go on, when only the program itself can still fail.
  using Gate = absl::FunctionRef<absl::Status()>;

  static absl::StatusOr<std::unique_ptr<LoadedProgram>> Load(
      const Program& program, RunContext context, Services services);
  // Waits for the stream, whose work may still need the code.
  ~LoadedProgram();

  // On the device, with only as much workspace as the libraries' plans need.
  int64_t temporary_bytes() const { return memory_.temporary_bytes(); }

  // Queues one call and returns its results, which are ready in the stream's
  // order. Bad arguments and a lack of memory leave every argument intact.
  // With `times`, it runs the thunks one by one, times them, and waits.
  absl::StatusOr<std::vector<Allocation>> Run(
      std::span<const Argument> arguments, Counters& counters,
      std::vector<ThunkTime>* times = nullptr, Gate gate = absl::OkStatus);

  // The same on memory of the right sizes that is not the allocator's.
  absl::Status RunOnAddresses(std::span<const DeviceAddress> arguments,
                              std::span<const DeviceAddress> results,
                              Counters& counters);

 private:
  LoadedProgram(const Program& program, RunContext context, Services services);

  absl::Status LoadKernels();
  absl::Status CheckArguments(std::span<const Argument> arguments) const;
  // `commit` runs once nothing can fail but the program itself.
  absl::Status Call(std::span<const CallOperand> operands, Counters& counters,
                    Gate commit);
  absl::Status TimeCall(std::span<const CallOperand> operands,
                        Counters& counters, Gate commit,
                        std::vector<ThunkTime>& times);
  absl::Status Launch(RecordedProgram& recording,
                      const ProgramMemory::Temporaries& temporaries,
                      std::span<const CallOperand> operands,
                      const Remappings& remappings, Counters& counters,
                      Gate commit);
  absl::Status CopyAliasedArguments(std::span<const CallOperand> operands,
                                    Counters& counters);

  const Program& program_;
  const RunContext context_;
  std::vector<std::unique_ptr<LoadedCode>> code_;
  ProgramHandles handles_;
  ProgramMemory memory_;

  std::mutex mutex_;  // For the recordings.
  RecordingPool recordings_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_THUNKS_LOADED_PROGRAM_H_
