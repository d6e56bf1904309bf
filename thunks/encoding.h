#ifndef XLA_GPU_THUNKS_ENCODING_H_
#define XLA_GPU_THUNKS_ENCODING_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "base/byte_stream.h"
#include "thunks/basic_thunks.h"
#include "thunks/program.h"

namespace xla_gpu {

// Raise it with any change to what follows or to how kernels take arguments,
// and with any fix of wrong code. Programs that were stored with another are
// compiled again from their HLO.
inline constexpr int64_t kProgramLayout = 4;

// Everything but the target.
std::string EncodeProgram(const Program& program);
// Empty if `bytes` are malformed. Loading checks what they say.
std::optional<Program> DecodeProgram(std::string_view bytes);

inline auto Members(BufferSlice& x) {
  return std::tie(x.kind, x.index, x.offset, x.size);
}
inline auto Members(BufferUse& x) { return std::tie(x.slice, x.writes); }
inline auto Members(LaunchExtras& x) {
  return std::tie(x.blocks_y, x.blocks_z, x.threads_y, x.threads_z,
                  x.shared_bytes);
}
inline auto Members(KernelLaunch& x) {
  return std::tie(x.kernel, x.blocks, x.threads, x.buffers, x.scalars,
                  x.extras);
}
inline auto Members(DeviceCode& x) {
  return std::tie(x.image, x.portable_image);
}
inline auto Members(Program::Kernel& x) {
  return std::tie(x.code_object, x.symbol, x.follows_indirect);
}
inline auto Members(Program::HostCall& x) {
  return std::tie(x.target, x.backend_config, x.shapes, x.operand_count,
                  x.place);
}
inline auto Members(Holder& x) {
  return std::tie(x.bytes, x.shape, x.maker, x.source);
}
inline auto Members(Program::Result& x) {
  return std::tie(x.bytes, x.aliased_argument, x.space);
}
inline auto Members(Program::LibraryProblem& x) {
  return std::tie(x.library, x.bytes, x.summary);
}
inline auto Members(Program& x) {
  return std::tie(x.name, x.code_objects, x.kernels, x.argument_bytes,
                  x.results, x.constants, x.temporary_bytes, x.host_calls,
                  x.result_holders, x.largest_temporaries, x.collective_bytes,
                  x.pinned_host_bytes, x.argument_spaces, x.library_problems,
                  x.library_workspace_bytes, x.replicas, x.partitions,
                  x.device_ids_offset);
}

}  // namespace xla_gpu

#endif  // XLA_GPU_THUNKS_ENCODING_H_
