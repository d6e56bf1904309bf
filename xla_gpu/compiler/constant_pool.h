#ifndef XLA_GPU_XLA_GPU_COMPILER_CONSTANT_POOL_H_
#define XLA_GPU_XLA_GPU_COMPILER_CONSTANT_POOL_H_

#include <cstdint>
#include <map>

#include "hlo/opcode.h"
#include "thunks/program.h"
#include "xla_gpu/compiler/buffer_assignment.h"

namespace xla_gpu {

// Adds each constant to those of a program when a thunk first names it.
class ConstantPool {
 public:
  explicit ConstantPool(Program& program) : program_(program) {}

  // `buffer` is a literal, or one of the ids that a device gets at loading.
  BufferSlice SliceOf(const AssignedBuffer& buffer);

 private:
  BufferSlice LiteralSlice(const AssignedBuffer& buffer);
  BufferSlice DeviceIdSlice(Opcode id);

  Program& program_;
  std::map<const AssignedBuffer*, int64_t> offsets_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_COMPILER_CONSTANT_POOL_H_
