#include "xla_gpu/compiler/routine_frame.h"

namespace xla_gpu {

BufferSlice TemporarySlice(int64_t offset, int64_t bytes, MemorySpace space) {
  using enum BufferSlice::Kind;
  return {space == MemorySpace::kDevice       ? kTemporaries
          : space == MemorySpace::kCollective ? kCollective
                                              : kPinnedHost,
          0, offset, bytes};
}

BufferSlice RoutineFrame::SliceOf(const Instruction& instruction,
                                  int64_t leaf) const {
  const AssignedBuffer& buffer = buffers.BufferOf(instruction, leaf);
  if (buffer.bytes == 0) return {};
  switch (buffer.kind) {
    case AssignedBuffer::Kind::kInput:
      return inputs[buffer.index];
    case AssignedBuffer::Kind::kOutput:
      return outputs[buffer.index];
    case AssignedBuffer::Kind::kConstant:
      return constants.SliceOf(buffer);
    case AssignedBuffer::Kind::kTemporary:
      break;
  }
  return TemporarySlice(temporaries[buffer.space] + buffer.offset, buffer.bytes,
                        buffer.space);
}

std::vector<BufferSlice> RoutineFrame::SlicesOf(
    const Instruction& instruction) const {
  std::vector<BufferSlice> slices(instruction.shape().leaf_count());
  for (size_t leaf = 0; leaf < slices.size(); ++leaf) {
    slices[leaf] = SliceOf(instruction, leaf);
  }
  return slices;
}

BytesBySpace RoutineFrame::WorkspaceOf(const Instruction& instruction) const {
  BytesBySpace offsets = temporaries;
  for (const MemorySpace space : kMemorySpaces) {
    offsets[space] += buffers.WorkspaceOffset(instruction, space);
  }
  return offsets;
}

}  // namespace xla_gpu
