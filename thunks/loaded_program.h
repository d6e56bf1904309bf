#ifndef XLA_GPU_THUNKS_LOADED_PROGRAM_H_
#define XLA_GPU_THUNKS_LOADED_PROGRAM_H_

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/allocator.h"
#include "runtime/command_buffer.h"
#include "runtime/counters.h"
#include "runtime/device.h"
#include "thunks/program.h"

namespace xla_gpu {

// What a program needs on one stream of one device: its code, its constants and
// its recorded commands. Thread-safe. All that it is given must outlive it.
class LoadedProgram {
 public:
  struct Argument {
    Allocation* allocation = nullptr;
    // Lets a result that aliases this argument take the allocation over. That
    // leaves `*allocation` empty. Arguments are written in no other case.
    bool donated = false;
  };

  static absl::StatusOr<std::unique_ptr<LoadedProgram>> Load(
      const Program& program, Device& device, Allocator& allocator,
      Stream& stream, CommandBuffer::Mode mode);
  // Waits for the stream, whose work may still need the code.
  ~LoadedProgram();

  // Queues one call and returns its results, which are ready in the stream's
  // order. Bad arguments and a lack of memory leave every argument intact.
  absl::StatusOr<std::vector<Allocation>> Run(
      std::span<const Argument> arguments, Counters& counters);

 private:
  LoadedProgram(const Program& program, Allocator& allocator, Stream& stream,
                CommandBuffer::Mode mode)
      : program_(program),
        allocator_(allocator),
        stream_(stream),
        commands_(stream, mode) {}

  absl::StatusOr<std::vector<KernelHandle>> LoadKernels(Device& device);
  absl::Status CheckArguments(std::span<const Argument> arguments) const;

  const Program& program_;
  Allocator& allocator_;
  Stream& stream_;
  std::vector<std::unique_ptr<LoadedCode>> code_;
  Allocation constants_;

  std::mutex mutex_;
  CommandBuffer commands_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_THUNKS_LOADED_PROGRAM_H_
