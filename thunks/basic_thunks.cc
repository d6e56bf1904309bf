#include "thunks/basic_thunks.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "thunks/encoding.h"
#include "thunks/recording.h"

namespace xla_gpu {
namespace {

using Uses = std::vector<BufferUse>;

bool Overlap(const BufferSlice& a, const BufferSlice& b) {
  return a.kind == b.kind && a.index == b.index &&
         a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

}  // namespace

KernelThunk::KernelThunk(std::string name, KernelLaunch launch)
    : Thunk(std::move(name), launch.blocks == 0 ? Uses() : launch.buffers),
      launch_(std::move(launch)) {}

std::string KernelThunk::Describe() const {
  std::string text = absl::StrFormat(
      "kernel %d <<<%d, %d>>>(%s", launch_.kernel, launch_.blocks,
      launch_.threads, UsesToString(launch_.buffers));
  for (int64_t scalar : launch_.scalars) absl::StrAppend(&text, ", ", scalar);
  return text + ")";
}

void KernelThunk::Encode(ByteWriter& out) const {
  out.Write("kernel", launch_);
}

Thunk::Recorded KernelThunk::Record(const RecordContext& context, After after,
                                    CommandBuffer& commands) const {
  if (launch_.blocks <= 0 || launch_.threads <= 0) {
    return absl::InternalError("blocks and threads must be positive");
  }
  ASSIGN_OR_RETURN(const auto kernel, context.FindKernel(launch_.kernel));
  ASSIGN_OR_RETURN(std::vector<BoundAddress> buffers,
                   context.BindAll(launch_.buffers, kernel.reach));
  return commands.Launch(kernel.handle, launch_.blocks, launch_.threads,
                         std::move(buffers), launch_.scalars, after,
                         launch_.extras);
}

CopyThunk::CopyThunk(std::string name, BufferSlice from, BufferSlice to)
    : Thunk(std::move(name), from == to ? Uses() : Uses{{from}, {to, true}}),
      from_(from),
      to_(to) {}

std::string CopyThunk::Describe() const {
  return absl::StrCat("copy ", SliceToString(from_), " to ",
                      SliceToString(to_));
}

void CopyThunk::Encode(ByteWriter& out) const { out.Write("copy", from_, to_); }

Thunk::Recorded CopyThunk::Record(const RecordContext& context, After after,
                                  CommandBuffer& commands) const {
  if (from_.size != to_.size || Overlap(from_, to_)) {
    return absl::InternalError("the slices must be disjoint and of one size");
  }
  ASSIGN_OR_RETURN(const BoundAddress from, context.Bind({from_}));
  ASSIGN_OR_RETURN(const BoundAddress to, context.Bind({to_, true}));
  return commands.Copy(from, to, to_.size, after,
                       context.IsOnHost(from_) || context.IsOnHost(to_));
}

FillThunk::FillThunk(std::string name, BufferSlice to, uint32_t pattern,
                     int pattern_bytes)
    : Thunk(std::move(name), {{to, true}}),
      to_(to),
      pattern_(pattern),
      pattern_bytes_(pattern_bytes) {}

std::string FillThunk::Describe() const {
  return absl::StrFormat("fill %s with 0x%0*x", SliceToString(to_),
                         2 * pattern_bytes_, pattern_);
}

void FillThunk::Encode(ByteWriter& out) const {
  out.Write("fill", to_, pattern_, pattern_bytes_);
}

Thunk::Recorded FillThunk::Record(const RecordContext& context, After after,
                                  CommandBuffer& commands) const {
  if ((pattern_bytes_ != 1 && pattern_bytes_ != 2 && pattern_bytes_ != 4) ||
      to_.offset % pattern_bytes_ != 0 || to_.size % pattern_bytes_ != 0) {
    return absl::InternalError(
        "the slice must be made of aligned patterns of 1, 2 or 4 bytes");
  }
  ASSIGN_OR_RETURN(const BoundAddress to, context.Bind({to_, true}));
  return commands.Fill(to, to_.size, pattern_, pattern_bytes_, after);
}

HostCallThunk::HostCallThunk(std::string name, int64_t call,
                             std::vector<BufferUse> buffers)
    : Thunk(std::move(name), buffers),
      call_(call),
      buffers_(std::move(buffers)) {}

std::string HostCallThunk::Describe() const {
  return absl::StrFormat("host call %d(%s)", call_, UsesToString(buffers_));
}

void HostCallThunk::Encode(ByteWriter& out) const {
  out.Write("host call", call_, buffers_);
}

Thunk::Recorded HostCallThunk::Record(const RecordContext& context, After,
                                      CommandBuffer& commands) const {
  ASSIGN_OR_RETURN(HostFunction function, context.FindFunction(call_));
  ASSIGN_OR_RETURN(std::vector<BoundAddress> buffers,
                   context.BindAll(buffers_, Reach::kFromHost));
  return commands.Call(std::move(function), std::move(buffers));
}

}  // namespace xla_gpu
