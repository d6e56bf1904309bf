#include "thunks/program_memory.h"

#include <memory>
#include <span>
#include <string>

#include "base/status_macros.h"
#include "thunks/recording.h"

namespace xla_gpu {

ProgramMemory::ProgramMemory(const Program& program, const RunContext& context,
                             int64_t workspace_bytes,
                             DeviceAddress group_memory)
    : program_(program),
      context_(context),
      temporary_bytes_(program.temporary_bytes -
                       program.library_workspace_bytes + workspace_bytes),
      group_memory_(group_memory),
      temporaries_label_(std::make_shared<Holder>(
          Holder{.maker = "the temporaries of " + program.name,
                 .parts = program.largest_temporaries})) {
  for (const Holder& holder : program.result_holders) {
    result_labels_.push_back(std::make_shared<Holder>(holder));
  }
  result_labels_.resize(program.results.size());
}

absl::Status ProgramMemory::Load(int64_t rank) {
  Stream& stream = context_.stream;
  if (calls_share()) RETURN_IF_ERROR(AllocateOtherSpaces(shared_));
  ASSIGN_OR_RETURN(constants_,
                   context_.allocator.Allocate(
                       program_.constants.size(), stream,
                       MakeLabel("the constants of " + program_.name)));
  RETURN_IF_ERROR(stream.QueueCopyToDevice(
      std::as_bytes(std::span(program_.constants)), constants_.address()));
  if (!program_.device_ids_offset) return absl::OkStatus();
  const uint64_t replica = rank / program_.partitions;
  const uint64_t partition = rank % program_.partitions;
  const DeviceAddress ids = constants_.address() + *program_.device_ids_offset;
  RETURN_IF_ERROR(stream.QueueWrite({replica}, ids));
  return stream.QueueWrite({partition}, ids + Program::kDeviceIdBytes);
}

absl::StatusOr<Allocation> ProgramMemory::AllocateResult(int64_t result) const {
  return context_.AllocatorFor(program_.results[result].space)
      .Allocate(program_.results[result].bytes, context_.stream,
                result_labels_[result]);
}

void ProgramMemory::RelabelAsResult(const Allocation& donor,
                                    int64_t result) const {
  context_.AllocatorFor(program_.results[result].space)
      .Relabel(donor, result_labels_[result]);
}

absl::StatusOr<ProgramMemory::Temporaries> ProgramMemory::TakeTemporaries()
    const {
  // A host call may run other programs, so it leaves them the arena.
  const auto take =
      calls_share() ? &Allocator::BorrowArena : &Allocator::Allocate;
  Temporaries own;
  ASSIGN_OR_RETURN(own.device,
                   (context_.allocator.*take)(temporary_bytes_, context_.stream,
                                              temporaries_label_));
  if (!calls_share()) RETURN_IF_ERROR(AllocateOtherSpaces(own));
  return own;
}

std::vector<DeviceAddress> ProgramMemory::Bindings(
    const Temporaries& temporaries) const {
  const Temporaries& others = calls_share() ? shared_ : temporaries;
  std::vector<DeviceAddress> bindings(RecordContext::kFirstArgumentBinding);
  bindings[RecordContext::kConstantsBinding] = constants_.address();
  bindings[RecordContext::kTemporariesBinding] = temporaries.device.address();
  bindings[RecordContext::kCollectiveBinding] =
      group_memory_ != 0 ? group_memory_ : others.collective.address();
  bindings[RecordContext::kPinnedHostBinding] = others.pinned_host.address();
  return bindings;
}

absl::Status ProgramMemory::AllocateOtherSpaces(
    Temporaries& temporaries) const {
  const auto allocate = [&](int64_t bytes, MemorySpace space,
                            const std::string& what) {
    return context_.AllocatorFor(space).Allocate(
        bytes, context_.stream, MakeLabel(what + " of " + program_.name));
  };
  ASSIGN_OR_RETURN(
      temporaries.pinned_host,
      allocate(program_.pinned_host_bytes, MemorySpace::kPinnedHost,
               "the offloaded temporaries"));
  ASSIGN_OR_RETURN(temporaries.collective,
                   allocate(group_memory_ == 0 ? program_.collective_bytes : 0,
                            MemorySpace::kCollective, "the collective memory"));
  return absl::OkStatus();
}

}  // namespace xla_gpu
