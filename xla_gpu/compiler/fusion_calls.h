#ifndef XLA_GPU_XLA_GPU_COMPILER_FUSION_CALLS_H_
#define XLA_GPU_XLA_GPU_COMPILER_FUSION_CALLS_H_

#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "codegen/kernel_compiler.h"
#include "thunks/program.h"
#include "xla_gpu/compiler/buffer_assignment.h"
#include "xla_gpu/compiler/routine_frame.h"

namespace xla_gpu {

// Decides whether a fusion is generated kernels, a library's call or a fill,
// makes its thunks, and adds to a program the code and problems that they name.
// A fusion around a custom call is none of these. The steps come in this order.
class FusionCalls {
 public:
  explicit FusionCalls(Program& program) : program_(program) {}

  // Decides for each fusion of a routine.
  void Request(RoutineBuffers& buffers);
  std::span<const FusionRequest> requests() const { return requests_; }

  // `compiled` answers `requests()`.
  void Accept(CompiledFusions compiled);
  // What the kernels of `instruction` need while they run; 0 if it has none.
  int64_t ScratchBytes(const Instruction& instruction) const;

  // Once the program has the size of its temporaries.
  void Emit(const RoutineFrame& frame, const Instruction& fusion,
            ThunkSequence& thunks) const;

 private:
  void EmitKernels(const RoutineFrame& frame, const Instruction& fusion,
                   ThunkSequence& thunks) const;
  void EmitLibraryCall(const RoutineFrame& frame, const Instruction& fusion,
                       ThunkSequence& thunks) const;

  Program& program_;
  std::vector<FusionRequest> requests_;
  std::unordered_map<const Instruction*, int64_t> request_numbers_;
  // Among the program's library problems.
  std::unordered_map<const Instruction*, int64_t> problem_numbers_;
  CompiledFusions compiled_;
  // Among the program's kernels, for each distinct fusion.
  std::vector<int64_t> first_kernels_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_COMPILER_FUSION_CALLS_H_
