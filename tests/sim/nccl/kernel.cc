#include "tests/sim/nccl/kernel.h"

#include <cstddef>
#include <memory>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"

namespace xla_gpu::sim::nccl {
namespace {

using Kind = Operation::Kind;

absl::Status CheckSame(const Operation& ours, const Operation& theirs) {
  const bool is_same = ours.is_collective()
                           ? ours.Describe() == theirs.Describe()
                           : ours.piece_bytes() == theirs.piece_bytes();
  if (!is_same) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "ranks must launch the same collectives in the same order, but %s "
        "meets %s.",
        ours.Describe(), theirs.Describe()));
  }
  if (ours.capture == theirs.capture) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "ranks must capture the same collectives and launch the same captures, "
      "but those of %s differ.",
      ours.Describe()));
}

}  // namespace

LibraryKernel Kernel::ForDriver() {
  const std::shared_ptr<Kernel> self = shared_from_this();
  const auto run = [self](KernelContext& context) {
    return Locked([&](Library& nccl) { return self->Start(nccl, context); });
  };
  const auto has_ended = [self](KernelContext& context) {
    absl::StatusOr<bool> ended;
    Locked([&](Library& nccl) {
      ended = self->TryToEnd(nccl, context);
      if (ended.value_or(true)) nccl.waiting_kernels.erase(self.get());
      return absl::OkStatus();
    }).IgnoreError();
    return ended;
  };
  return {"nccl", run, has_ended};
}

absl::Status Kernel::Start(Library& nccl, KernelContext& context) {
  if (comm_->is_aborted) return absl::OkStatus();
  for (const auto& [key, other] : nccl.waiting_kernels) {
    const std::shared_ptr<Kernel> kernel = other.lock();
    if (kernel == nullptr || kernel->comm_ != comm_) continue;
    return absl::FailedPreconditionError(
        "two kernels of one communicator run at once. Order them.");
  }
  meetings_.clear();
  for (const Operation& operation : operations_) {
    RETURN_IF_ERROR(Arrive(operation, context));
  }
  nccl.unhurried_runs += !context.is_most_urgent();
  nccl.waiting_kernels[this] = weak_from_this();
  deadline_ = std::chrono::steady_clock::now() +
              std::chrono::milliseconds(nccl.settings.patience_ms);
  return absl::OkStatus();
}

absl::Status Kernel::Arrive(const Operation& operation,
                            KernelContext& context) {
  for (const auto& [range, mapping] : {operation.input, operation.output}) {
    const std::optional<MappingInfo> now = context.FindMapping(range.start);
    if (range.bytes == 0 || (now && now->serial == mapping)) continue;
    return absl::FailedPreconditionError(
        "a buffer was freed or remapped after the call. Peers keep the pages "
        "that it had then.");
  }
  Clique& clique = *comm_->clique;
  const bool receives = operation.kind == Kind::kRecv;
  int from = -1;
  int to = -1;
  if (!operation.is_collective()) {
    from = receives ? operation.peer : comm_->rank;
    to = receives ? comm_->rank : operation.peer;
  }
  const std::tuple key(from, to, comm_->meetings[{receives, from, to}]++);
  std::shared_ptr<Meeting>& entry = clique.meetings[key];
  if (entry == nullptr) {
    entry = std::make_shared<Meeting>();
    for (const int device :
         from < 0 ? clique.devices
                  : std::vector{clique.devices[from], clique.devices[to]}) {
      entry->seats.push_back({device});
    }
  }
  Meeting& meeting = *meetings_.emplace_back(entry);
  for (const Meeting::Seat& seat : meeting.seats) {
    if (seat.operation) RETURN_IF_ERROR(CheckSame(operation, *seat.operation));
  }
  Meeting::Seat& seat = meeting.seats[from < 0 ? comm_->rank : receives];
  const Range& input = operation.input.range;
  ASSIGN_OR_RETURN(seat.input, context.Read(input.start, input.bytes));
  seat.operation = operation;
  if (meeting.is_full()) clique.meetings.erase(key);
  return absl::OkStatus();
}

absl::StatusOr<bool> Kernel::TryToEnd(Library& nccl, KernelContext& context) {
  if (comm_->is_aborted) return true;
  if (!MissingDevices().empty()) {
    RETURN_IF_ERROR(CheckForDeadlock(nccl));
    return false;
  }
  for (size_t i = 0; i < operations_.size(); ++i) {
    RETURN_IF_ERROR(
        context.Write(operations_[i].output.range.start,
                      OutputOf(operations_[i], *meetings_[i], comm_->rank)));
  }
  meetings_.clear();
  return true;
}

std::set<int> Kernel::MissingDevices() const {
  std::set<int> missing;
  if (comm_->is_aborted) return missing;
  for (const auto& meeting : meetings_) {
    for (const Meeting::Seat& seat : meeting->seats) {
      if (!seat.operation) missing.insert(seat.device);
    }
  }
  return missing;
}

// A waiting kernel may fill its GPU, so no other is counted on to run there.
absl::Status Kernel::CheckForDeadlock(const Library& nccl) const {
  const std::set<int> missing = MissingDevices();
  std::set<int> needed = missing;
  for (size_t known = 0; known != needed.size();) {
    known = needed.size();
    for (const auto& [key, other] : nccl.waiting_kernels) {
      const std::shared_ptr<Kernel> kernel = other.lock();
      if (kernel != nullptr && needed.contains(kernel->comm_->device)) {
        needed.merge(kernel->MissingDevices());
      }
    }
  }
  const bool is_cycle = needed.contains(comm_->device);
  if (!is_cycle && std::chrono::steady_clock::now() < deadline_) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(absl::StrFormat(
      "deadlock: at %s, GPU %d waits for {%s}, %s.", operations_[0].Describe(),
      comm_->device, absl::StrJoin(missing, ","),
      is_cycle ? "and is itself waited for" : "and nothing comes"));
}

}  // namespace xla_gpu::sim::nccl
