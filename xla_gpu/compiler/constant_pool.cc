#include "xla_gpu/compiler/constant_pool.h"

#include <optional>
#include <string>

#include "base/integer_math.h"
#include "codegen/kernel/op_writer.h"
#include "hlo/collectives.h"

namespace xla_gpu {

BufferSlice ConstantPool::SliceOf(const AssignedBuffer& buffer) {
  const Opcode opcode = buffer.first_producer->opcode();
  return IsDeviceId(opcode) ? DeviceIdSlice(opcode) : LiteralSlice(buffer);
}

BufferSlice ConstantPool::LiteralSlice(const AssignedBuffer& buffer) {
  std::string& constants = program_.constants;
  const auto [entry, is_new] = offsets_.try_emplace(
      &buffer, RoundUp(constants.size(), OpWriter::kBufferAlignment));
  if (is_new) {
    const Literal value =
        buffer.first_producer->literal().Leaves()[buffer.index];
    constants.resize(entry->second);
    constants.append(reinterpret_cast<const char*>(value.bytes().data()),
                     value.bytes().size());
  }
  return {BufferSlice::Kind::kConstants, 0, entry->second, buffer.bytes};
}

BufferSlice ConstantPool::DeviceIdSlice(Opcode id) {
  static_assert(Program::kDeviceIdBytes % OpWriter::kBufferAlignment == 0);
  std::optional<int64_t>& offset = program_.device_ids_offset;
  if (!offset) {
    offset = RoundUp(program_.constants.size(), OpWriter::kBufferAlignment);
    program_.constants.resize(*offset + 2 * Program::kDeviceIdBytes);
  }
  return {BufferSlice::Kind::kConstants, 0,
          *offset + (id == Opcode::kPartitionId ? Program::kDeviceIdBytes : 0),
          sizeof(uint32_t)};
}

}  // namespace xla_gpu
