#include "thunks/recording.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "thunks/dependencies.h"

namespace xla_gpu {

absl::StatusOr<KernelHandle> RecordContext::FindKernel(int64_t index) const {
  if (index < 0 || index >= kernels_.size()) {
    return absl::InternalError(absl::StrCat("there is no kernel ", index));
  }
  return kernels_[index];
}

absl::StatusOr<BoundAddress> RecordContext::Bind(const BufferUse& use) const {
  const BufferSlice& slice = use.slice;
  // Nothing is accessed through it, so any address will do.
  if (slice.size == 0) return BoundAddress{kConstantsBinding, 0};

  const int64_t arguments = program_.argument_bytes.size();
  int64_t binding = 0;
  int64_t bytes = 0;
  bool writable = false;
  switch (slice.kind) {
    case BufferSlice::Kind::kArgument:
      if (slice.index < 0 || slice.index >= arguments) break;
      binding = kFirstArgumentBinding + slice.index;
      bytes = program_.argument_bytes[slice.index];
      break;
    case BufferSlice::Kind::kResult:
      if (slice.index < 0 || slice.index >= program_.results.size()) break;
      binding = kFirstArgumentBinding + arguments + slice.index;
      bytes = program_.results[slice.index].bytes;
      writable = true;
      break;
    case BufferSlice::Kind::kConstants:
      binding = kConstantsBinding;
      bytes = program_.constants.size();
      break;
    case BufferSlice::Kind::kTemporaries:
      binding = kTemporariesBinding;
      bytes = program_.temporary_bytes;
      writable = true;
      break;
  }
  if (slice.offset < 0 || slice.size < 0 || slice.size > bytes - slice.offset) {
    return absl::InternalError(absl::StrCat(SliceToString(slice),
                                            " lies outside its allocation of ",
                                            bytes, " bytes"));
  }
  if (use.writes && !writable) {
    return absl::InternalError(
        absl::StrCat(SliceToString(slice), " is read-only"));
  }
  return BoundAddress{binding, slice.offset};
}

absl::Status RecordThunks(const ThunkSequence& thunks,
                          const RecordContext& context,
                          CommandBuffer& commands) {
  std::vector<std::vector<int64_t>> dependencies = FindDependencies(thunks);
  std::vector<CommandBuffer::Id> ids(thunks.size());
  for (int64_t i = 0; i < thunks.size(); ++i) {
    const Thunk& thunk = *thunks[i];
    if (thunk.does_nothing()) continue;
    std::vector<CommandBuffer::Id>& after = dependencies[i];
    for (int64_t& earlier : after) earlier = ids[earlier];
    const absl::StatusOr<CommandBuffer::Id> id =
        thunk.Record(context, after, commands);
    if (!id.ok()) {
      return absl::Status(
          id.status().code(),
          absl::StrCat("in thunk ", thunk.name(), " (", thunk.Describe(),
                       "): ", id.status().message()));
    }
    ids[i] = *id;
  }
  return absl::OkStatus();
}

}  // namespace xla_gpu
