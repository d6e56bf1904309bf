#ifndef XLA_GPU_XLA_GPU_COMPILER_ROUTINE_FRAME_H_
#define XLA_GPU_XLA_GPU_COMPILER_ROUTINE_FRAME_H_

#include <cstdint>
#include <vector>

#include "passes/loops/slice_offset.h"
#include "thunks/buffer_slice.h"
#include "xla_gpu/compiler/buffer_assignment.h"
#include "xla_gpu/compiler/constant_pool.h"

namespace xla_gpu {

BufferSlice TemporarySlice(int64_t offset, int64_t bytes,
                           MemorySpace space = MemorySpace::kDevice);

// Where a routine's buffers are in the program, for one of its callers.
struct RoutineFrame {
  BufferSlice SliceOf(const Instruction& instruction, int64_t leaf = 0) const;
  // One for each leaf.
  std::vector<BufferSlice> SlicesOf(const Instruction& instruction) const;
  // Where the workspace of `instruction` starts.
  BytesBySpace WorkspaceOf(const Instruction& instruction) const;

  const RoutineBuffers& buffers;
  ConstantPool& constants;
  std::vector<BufferSlice> inputs;
  std::vector<BufferSlice> outputs;
  BytesBySpace temporaries;  // The offset of its first.
  Trip trip;  // Set where each trip of a loop has thunks of its own.
};

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_COMPILER_ROUTINE_FRAME_H_
