#ifndef XLA_GPU_XLA_GPU_COMPILER_PROGRAM_BUILDER_H_
#define XLA_GPU_XLA_GPU_COMPILER_PROGRAM_BUILDER_H_

#include <span>
#include <string>
#include <vector>

#include "codegen/kernel_compiler.h"
#include "hlo/module.h"
#include "passes/loops/slice_offset.h"
#include "passes/loops/sliced_call.h"
#include "passes/side_effects.h"
#include "thunks/program.h"
#include "xla_gpu/compiler/buffer_assignment.h"
#include "xla_gpu/compiler/constant_pool.h"
#include "xla_gpu/compiler/custom_calls.h"
#include "xla_gpu/compiler/fusion_calls.h"
#include "xla_gpu/compiler/routine_frame.h"

namespace xla_gpu {

// Turns an optimised module into a program, in two steps with the compilation
// of its kernels between them: kernels must know which buffers are shared, and
// the temporaries' places depend on the scratch space that kernels want.
class ProgramBuilder {
 public:
  ProgramBuilder(const Module& module, const Target& target,
                 int64_t concurrency_budget);

  std::span<const FusionRequest> requests() const {
    return fusions_.requests();
  }

  // `compiled` answers `requests()`. Call once.
  absl::StatusOr<Program> Build(CompiledFusions compiled);

  // After `Build`.
  std::string BuffersToString() const;
  const ModuleBuffers& buffers() const { return buffers_; }

 private:
  BytesBySpace WorkspaceBytes(const Instruction& instruction) const;
  RoutineFrame EntryFrame();
  RoutineFrame FrameOf(const Computation* routine,
                       std::vector<BufferSlice> inputs,
                       std::vector<BufferSlice> outputs,
                       const BytesBySpace& temporaries);

  ThunkSequence EmitRoutine(const RoutineFrame& frame);
  void EmitCustomCall(const RoutineFrame& frame, const Instruction& call,
                      ThunkSequence& thunks);
  void EmitSlicedCall(const RoutineFrame& frame, const Instruction& fusion,
                      const SlicedCall& sliced, ThunkSequence& thunks);
  void EmitTransfer(const RoutineFrame& frame, const Instruction& transfer,
                    ThunkSequence& thunks);
  void EmitWhile(const RoutineFrame& frame, const Instruction& loop,
                 ThunkSequence& thunks);
  void EmitConditional(const RoutineFrame& frame,
                       const Instruction& conditional, ThunkSequence& thunks);

  const Module& module_;
  const SideEffects side_effects_;
  std::vector<Routine> routines_;
  ModuleBuffers buffers_;
  Program program_;
  ConstantPool constants_{program_};
  FusionCalls fusions_{program_};
  CustomCallEmitter custom_calls_{program_};
};

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_COMPILER_PROGRAM_BUILDER_H_
