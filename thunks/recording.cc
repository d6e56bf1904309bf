#include "thunks/recording.h"

#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "thunks/dependencies.h"

namespace xla_gpu {

absl::StatusOr<RecordContext::Kernel> RecordContext::FindKernel(
    int64_t index) const {
  if (index < 0 || index >= handles_.kernels.size()) {
    return absl::InternalError(absl::StrCat("there is no kernel ", index));
  }
  return Kernel{handles_.kernels[index],
                program_.kernels[index].follows_indirect ? Reach::kIndirect
                                                         : Reach::kDirect};
}

absl::StatusOr<HostFunction> RecordContext::FindFunction(int64_t index) const {
  if (index < 0 || index >= handles_.functions.size()) {
    return absl::InternalError(absl::StrCat("there is no host call ", index));
  }
  return handles_.functions[index];
}

absl::StatusOr<const LibraryCall*> RecordContext::FindLibraryCall(
    int64_t index) const {
  if (index < 0 || index >= handles_.library_calls.size() ||
      handles_.library_calls[index] == nullptr) {
    return absl::InternalError(
        absl::StrCat("there is no library call ", index));
  }
  return handles_.library_calls[index].get();
}

bool RecordContext::IsOnHost(const BufferSlice& slice) const {
  const size_t i = slice.index;
  if (slice.kind == BufferSlice::Kind::kArgument) {
    return i < program_.argument_spaces.size() &&
           program_.argument_spaces[i] == MemorySpace::kPinnedHost;
  }
  if (slice.kind == BufferSlice::Kind::kResult) {
    return i < program_.results.size() &&
           program_.results[i].space == MemorySpace::kPinnedHost;
  }
  return slice.kind == BufferSlice::Kind::kPinnedHost;
}

BoundAddress RecordContext::Route(BoundAddress address, Reach reach) const {
  if (uses_ == nullptr || address.binding < kFirstArgumentBinding) {
    return address;
  }
  if (reach == Reach::kDirect) uses_->direct_bindings.insert(address.binding);
  if (reach == Reach::kIndirect) {
    address.slot =
        uses_->slots
            .try_emplace({address.binding, address.offset}, uses_->slots.size())
            .first->second;
  }
  return address;
}

absl::StatusOr<std::vector<BoundAddress>> RecordContext::BindAll(
    std::span<const BufferUse> uses, Reach reach) const {
  std::vector<BoundAddress> addresses(uses.size());
  for (size_t i = 0; i < uses.size(); ++i) {
    ASSIGN_OR_RETURN(addresses[i], Bind(uses[i], reach));
  }
  return addresses;
}

absl::StatusOr<BoundAddress> RecordContext::Bind(const BufferUse& use,
                                                 Reach reach) const {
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
    case BufferSlice::Kind::kCollective:
      binding = kCollectiveBinding;
      bytes = program_.collective_bytes;
      writable = true;
      break;
    case BufferSlice::Kind::kPinnedHost:
      binding = kPinnedHostBinding;
      bytes = program_.pinned_host_bytes;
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
  return Route({binding, slice.offset}, reach);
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
    const Thunk::Recorded id = thunk.Record(context, after, commands);
    if (!id.ok()) {
      return absl::Status(
          id.status().code(),
          absl::StrCat("in thunk ", thunk.name(), " (", thunk.Describe(),
                       "): ", id.status().message()));
    }
    commands.NameLatest(thunk.name());
    ids[i] = *id;
  }
  return absl::OkStatus();
}

}  // namespace xla_gpu
