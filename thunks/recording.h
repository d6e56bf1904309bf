#ifndef XLA_GPU_THUNKS_RECORDING_H_
#define XLA_GPU_THUNKS_RECORDING_H_

#include <cstdint>
#include <span>

#include "absl/status/statusor.h"
#include "runtime/command_buffer.h"
#include "thunks/program.h"

namespace xla_gpu {

// Turns what thunks name into what a command buffer takes, and refuses what is
// not part of the program.
class RecordContext {
 public:
  // The bindings of a program's command buffer. The results follow the
  // arguments.
  static constexpr int64_t kConstantsBinding = 0;
  static constexpr int64_t kTemporariesBinding = 1;
  static constexpr int64_t kFirstArgumentBinding = 2;

  // `kernels` is parallel to `program.kernels`.
  RecordContext(const Program& program, std::span<const KernelHandle> kernels)
      : program_(program), kernels_(kernels) {}

  absl::StatusOr<KernelHandle> FindKernel(int64_t index) const;
  absl::StatusOr<BoundAddress> Bind(const BufferUse& use) const;

 private:
  const Program& program_;
  std::span<const KernelHandle> kernels_;
};

// Records `thunks` with the edges that their uses call for.
absl::Status RecordThunks(const ThunkSequence& thunks,
                          const RecordContext& context,
                          CommandBuffer& commands);

}  // namespace xla_gpu

#endif  // XLA_GPU_THUNKS_RECORDING_H_
