#include "runtime/collectives/nccl_communicator.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "runtime/byte_size.h"
#include "runtime/collectives/nccl_calls.h"
#include "runtime/gpu/call_captured_once.h"

// No communicator blocks. A call may leave one in progress, and it is then
// polled, so that an abort or the time limit can end any wait.

namespace xla_gpu {
namespace {

using Clock = std::chrono::steady_clock;
using Groups = std::vector<std::vector<int64_t>>;

// How long leaving waits for the other ranks, which may be gone.
constexpr std::chrono::seconds kLeavingTime(2);

ncclConfig_t NonBlockingConfig() {
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = 0;
  return config;
}

class NcclCommunicator;

class NcclMemory final : public CollectiveMemory {
 public:
  NcclMemory(NcclCommunicator& owner, int64_t bytes)
      : owner(owner), bytes(bytes) {}
  ~NcclMemory() override;

  DeviceAddress address() const override {
    return reinterpret_cast<DeviceAddress>(start);
  }

  NcclCommunicator& owner;
  const int64_t bytes;
  void* start = nullptr;
  std::map<ncclComm_t, void*> registrations;
  // Here, since they must go before the communicator, and calls need not.
  CallCapturedOnce::Captures captures;
};

class NcclCall final : public CallCapturedOnce {
 public:
  NcclCall(NcclMemory& memory, NcclCalls calls,
           std::shared_ptr<const FirstFailure> failure)
      : memory_(memory),
        calls_(std::move(calls)),
        failure_(std::move(failure)) {}

  absl::Status Issue(void* stream,
                     std::span<const DeviceAddress> buffers) const override;
  absl::Status CheckHealth() const override { return failure_->Get(); }
  bool is_collective() const override { return true; }
  Captures& captures() const override { return memory_.captures; }

 private:
  NcclMemory& memory_;
  const NcclCalls calls_;
  const std::shared_ptr<const FirstFailure> failure_;
};

class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(const NcclApi& api, const GroupMember& member)
      : api_(api), member_(member) {}

  ~NcclCommunicator() override {
    StartLeaving();
    if (CheckHealth().ok()) FinishLeaving();
    for (std::thread& thread : aborts_) thread.join();
    if (being_split_ != nullptr) not_yet_aborted_.push_back(being_split_);
    for (ncclComm_t comm : not_yet_aborted_) Release(&NcclApi::CommAbort, comm);
    zeros_.reset();
    for (void* start : not_yet_freed_) Release(&NcclApi::MemFree, start);
  }

  absl::StatusOr<std::string> Invite() override {
    ncclUniqueId id = {};
    RETURN_IF_ERROR(Call(&NcclApi::GetUniqueId, &id));
    return std::string(id.internal, sizeof(id.internal));
  }

  absl::Status Join(std::string_view invitation) override {
    ncclUniqueId id = {};
    invitation.copy(id.internal, sizeof(id.internal));
    ASSIGN_OR_RETURN(zeros_, Allocate(NcclCalls::kZeroBytes));
    RETURN_IF_ERROR(member_.stream->Enqueue(
        FillOperation{zeros_->address(), NcclCalls::kZeroBytes}));
    ncclConfig_t config = NonBlockingConfig();
    RETURN_IF_ERROR(Call(&NcclApi::CommInitRankConfig, &world_, member_.size,
                         id, member_.rank, &config));
    return Await(world_, "connecting the ranks", Deadline());
  }

  absl::StatusOr<std::unique_ptr<CollectiveMemory>> Allocate(
      int64_t bytes) override {
    auto memory = std::make_unique<NcclMemory>(*this, bytes);
    if (bytes == 0) return memory;
    RETURN_IF_ERROR(member_.allocator->WithRoomFor([&] {
      absl::Status made = Call(&NcclApi::MemAlloc, &memory->start, bytes);
      if (made.ok() || !CheckHealth().ok()) return made;
      // The library has no code of its own for this.
      return absl::ResourceExhaustedError(absl::StrFormat(
          "out of memory for the %s that collectives need. Free some buffers "
          "or executables. %s",
          ReadableBytes(bytes), made.message()));
    }));
    return memory;
  }

  absl::StatusOr<std::unique_ptr<LibraryCall>> Plan(
      const Collective& collective, CollectiveMemory& memory) override {
    ASSIGN_OR_RETURN(ncclComm_t comm,
                     CommFor(GroupsToSplit(collective, member_.size)));
    auto& own = static_cast<NcclMemory&>(memory);
    RETURN_IF_ERROR(Register(own, comm));
    return std::make_unique<NcclCall>(
        own,
        NcclCalls{collective, RouteOf(collective, member_.rank), member_.rank,
                  comm, zeros_->address()},
        failure_);
  }

  absl::Status Issue(const NcclCalls& calls, void* stream,
                     std::span<const DeviceAddress> buffers) {
    RETURN_IF_ERROR(WhileHealthy([&] {
      return calls.Issue(api_, static_cast<cudaStream_t>(stream), buffers);
    }));
    // Only then is the work on the stream.
    return Await(calls.comm, "queuing a collective", Deadline());
  }

  void Free(const NcclMemory& memory) {
    for (const auto& [comm, handle] : memory.registrations) {
      Call(&NcclApi::CommDeregister, comm, handle).IgnoreError();
    }
    if (memory.start == nullptr) return;
    if (CheckHealth().ok()) return Release(&NcclApi::MemFree, memory.start);
    // It stays registered until the aborts have returned.
    const std::lock_guard lock(mutex_);
    not_yet_freed_.push_back(memory.start);
  }

  // The library's abort stops the kernels at once, but returns only when no
  // graph holds them. So each gets a thread.
  void Abort(const absl::Status& cause) override {
    const std::lock_guard lock(mutex_);
    if (!failure_->Set(cause)) return;
    for (ncclComm_t comm : Comms()) {
      try {
        aborts_.emplace_back(
            [this, comm] { Release(&NcclApi::CommAbort, comm); });
      } catch (const std::system_error&) {
        not_yet_aborted_.push_back(comm);
      }
    }
  }

  absl::Status CheckHealth() const override { return failure_->Get(); }
  bool needs_watching() const override { return true; }

  absl::Status CheckConnections() override {
    return WhileHealthy([&] {
      for (ncclComm_t comm : Comms()) {
        RETURN_IF_ERROR(IsInProgress(comm, "a connection").status());
      }
      return absl::OkStatus();
    });
  }

  void StartLeaving() override {
    if (leave_by_) return;
    leave_by_ = Clock::now() + kLeavingTime;
    for (ncclComm_t comm : Comms()) {
      const absl::Status status = Call(&NcclApi::CommFinalize, comm);
      if (!status.ok()) return Abort(status);
    }
  }

 private:
  Clock::time_point Deadline() const { return Clock::now() + member_.timeout; }

  // That of all ranks last, since the others were split from it.
  std::vector<ncclComm_t> Comms() const {
    std::vector<ncclComm_t> comms = {world_};
    for (const auto& [groups, comm] : splits_) comms.push_back(comm);
    std::erase(comms, nullptr);
    std::ranges::reverse(comms);
    return comms;
  }

  // An abort frees the communicators, so it must not come during a call.
  absl::Status WhileHealthy(absl::FunctionRef<absl::Status()> calls) {
    const std::lock_guard lock(mutex_);
    RETURN_IF_ERROR(CheckHealth());
    return member_.stream->WithDevice(calls);
  }

  template <typename Entry, typename... Arguments>
  absl::Status Call(Entry entry, Arguments... arguments) {
    return WhileHealthy([&] { return api_.Call(entry, arguments...); });
  }

  template <typename Entry, typename Handle>
  void Release(Entry entry, Handle handle) const {
    member_.stream->WithDevice([&] { return api_.Call(entry, handle); })
        .IgnoreError();
  }

  absl::StatusOr<bool> IsInProgress(ncclComm_t comm,
                                    std::string_view activity) const {
    ncclResult_t state = ncclSuccess;
    RETURN_IF_ERROR(api_.Call(&NcclApi::CommGetAsyncError, comm, &state));
    RETURN_IF_ERROR(api_.Check(activity, state));
    return state == ncclInProgress;
  }

  absl::Status Await(ncclComm_t comm, std::string_view activity,
                     Clock::time_point deadline) {
    return AwaitAlso(comm, activity, deadline, [] { return true; });
  }

  absl::Status AwaitAlso(ncclComm_t comm, std::string_view activity,
                         Clock::time_point deadline,
                         absl::FunctionRef<bool()> has_come) {
    constexpr std::chrono::microseconds kLongestPause(2000);
    for (std::chrono::microseconds pause(10);;
         pause = std::min(2 * pause, kLongestPause)) {
      bool is_in_progress = false;
      RETURN_IF_ERROR(WhileHealthy([&]() -> absl::Status {
        ASSIGN_OR_RETURN(is_in_progress, IsInProgress(comm, activity));
        return absl::OkStatus();
      }));
      if (!is_in_progress && has_come()) return absl::OkStatus();
      if (Clock::now() >= deadline) break;
      std::this_thread::sleep_for(pause);
    }
    return absl::DeadlineExceededError(absl::StrFormat(
        "%s took %s more than %d ms. Check the network with NCCL_DEBUG=INFO, "
        "or raise 'collective_timeout_ms'.",
        activity, api_.name, member_.timeout.count()));
  }

  absl::StatusOr<ncclComm_t> CommFor(const Groups& groups) {
    if (groups.empty()) return world_;
    if (!splits_.contains(groups)) RETURN_IF_ERROR(Split(groups));
    ncclComm_t comm = splits_.at(groups);
    return comm == nullptr ? world_ : comm;
  }

  absl::Status Split(const Groups& groups) {
    const CollectiveRoute route = RouteOf({.groups = groups}, member_.rank);
    const int color = route.group == CollectiveRoute::kNoGroup
                          ? NCCL_SPLIT_NOCOLOR
                          : route.group;
    ncclConfig_t config = NonBlockingConfig();
    RETURN_IF_ERROR(Call(&NcclApi::CommSplit, world_, color, route.position,
                         &being_split_, &config));
    // The parent may be ready before the handle is written. Null would then
    // pass for "in no group", and the collective would run among all ranks.
    RETURN_IF_ERROR(
        AwaitAlso(world_, "connecting a group of ranks", Deadline(), [&] {
          return color == NCCL_SPLIT_NOCOLOR ||
                 std::atomic_ref(being_split_).load() != nullptr;
        }));
    ncclComm_t comm = std::exchange(being_split_, nullptr);
    std::unique_lock lock(mutex_);
    splits_[groups] = comm;
    if (comm == nullptr) return absl::OkStatus();
    if (!CheckHealth().ok()) not_yet_aborted_.push_back(comm);
    lock.unlock();
    return Await(comm, "connecting a group of ranks", Deadline());
  }

  absl::Status Register(NcclMemory& memory, ncclComm_t comm) {
    if (memory.bytes == 0 || memory.registrations.contains(comm)) {
      return absl::OkStatus();
    }
    void* handle = nullptr;
    RETURN_IF_ERROR(Call(&NcclApi::CommRegister, comm, memory.start,
                         memory.bytes, &handle));
    memory.registrations[comm] = handle;
    return absl::OkStatus();
  }

  void FinishLeaving() {
    for (ncclComm_t comm : Comms()) {
      const absl::Status status =
          Await(comm, "leaving", leave_by_.value_or(Clock::now()));
      if (!status.ok()) return Abort(status);
    }
    for (ncclComm_t comm : Comms()) Release(&NcclApi::CommDestroy, comm);
  }

  const NcclApi api_;
  const GroupMember member_;
  const std::shared_ptr<FirstFailure> failure_ =
      std::make_shared<FirstFailure>();
  std::unique_ptr<CollectiveMemory> zeros_;
  // The library writes this from a thread of its own, even after a failed wait.
  ncclComm_t being_split_ = nullptr;
  std::optional<Clock::time_point> leave_by_;

  std::mutex mutex_;
  ncclComm_t world_ = nullptr;
  std::map<Groups, ncclComm_t> splits_;  // Null where this rank is in no group.
  std::vector<std::thread> aborts_;
  std::vector<ncclComm_t> not_yet_aborted_;
  std::vector<void*> not_yet_freed_;
};

NcclMemory::~NcclMemory() {
  captures.clear();
  owner.Free(*this);
}

absl::Status NcclCall::Issue(void* stream,
                             std::span<const DeviceAddress> buffers) const {
  return memory_.owner.Issue(calls_, stream, buffers);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Communicator>> CreateNcclCommunicator(
    const GroupMember& member) {
  ASSIGN_OR_RETURN(const NcclApi api, NcclApi::Open(member.stream->target()));
  return std::make_unique<NcclCommunicator>(api, member);
}

}  // namespace xla_gpu
