#include "runtime/collectives/host_communicator.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "base/integer_math.h"
#include "base/status_macros.h"
#include "runtime/collectives/host_reduction.h"
#include "runtime/collectives/mailboxes.h"
#include "runtime/collectives/route.h"

namespace xla_gpu {
namespace {

constexpr int64_t kWidestElementBytes = 16;

// Some bytes of each piece of an array, and their place in a lane of a box.
struct Segment {
  int64_t array = 0;
  int64_t offset = 0;
  int64_t bytes = 0;
  int64_t place = 0;
};

// What goes through the boxes at one time.
using Round = std::vector<Segment>;

std::vector<Round> SplitIntoRounds(const Collective& collective,
                                   int64_t lane_bytes) {
  std::vector<Round> rounds;
  int64_t place = lane_bytes;
  for (int64_t array = 0; array < collective.arrays.size(); ++array) {
    const int64_t total = collective.PieceBytes(array);
    for (int64_t offset = 0; offset < total;) {
      if (place == lane_bytes) {
        rounds.emplace_back();
        place = 0;
      }
      const int64_t bytes = std::min(total - offset, lane_bytes - place);
      rounds.back().push_back({array, offset, bytes, place});
      offset += bytes;
      place += RoundUp(bytes, kWidestElementBytes);
    }
  }
  return rounds;
}

// Where each reader gets a piece of its own, a box has a lane for each.
class HostCall final : public LibraryCall {
 public:
  HostCall(std::shared_ptr<Mailboxes> boxes, const Collective& collective,
           int64_t rank)
      : boxes_(std::move(boxes)),
        collective_(collective),
        summary_(SummarizeCollective(collective)),
        subject_{std::hash<std::string>()(EncodeCollective(collective)),
                 summary_},
        route_(RouteOf(collective, rank)),
        lanes_(collective.splits_operands() ? route_.targets.size() : 1),
        lane_bytes_(Mailboxes::kBoxBytes / kWidestElementBytes / lanes_ *
                    kWidestElementBytes),
        rounds_(SplitIntoRounds(collective, lane_bytes_)) {
    if (collective.reduces()) std::ranges::sort(route_.sources);
  }

  absl::Status Issue(void* stream,
                     std::span<const DeviceAddress> buffers) const override {
    RETURN_IF_ERROR(CheckHealth());
    const size_t arrays = collective_.arrays.size();
    for (const Round& round : rounds_) {
      RETURN_IF_ERROR(Send(round, buffers.first(arrays)));
      RETURN_IF_ERROR(Receive(round, buffers.last(arrays)));
    }
    return absl::OkStatus();
  }

  absl::Status CheckHealth() const override { return boxes_->CheckHealth(); }
  bool is_collective() const override { return true; }

 private:
  std::byte* Find(std::span<const DeviceAddress> buffers,
                  const Segment& segment, int64_t piece) const {
    return reinterpret_cast<std::byte*>(buffers[segment.array]) +
           piece * collective_.PieceBytes(segment.array) + segment.offset;
  }

  absl::Status Send(const Round& round,
                    std::span<const DeviceAddress> operands) const {
    if (route_.targets.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(std::byte * box, boxes_->AwaitOwnBox(subject_));
    for (int64_t lane = 0; lane < lanes_; ++lane) {
      for (const Segment& segment : round) {
        std::memcpy(box + lane * lane_bytes_ + segment.place,
                    Find(operands, segment, lane), segment.bytes);
      }
    }
    boxes_->Post(subject_, route_.targets);
    return absl::OkStatus();
  }

  absl::Status Receive(const Round& round,
                       std::span<const DeviceAddress> results) const {
    const int64_t lane = collective_.splits_operands() ? route_.position : 0;
    std::vector<const std::byte*> inputs(route_.sources.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      ASSIGN_OR_RETURN(inputs[i],
                       boxes_->AwaitBox(subject_, route_.sources[i]));
      inputs[i] += lane * lane_bytes_;
    }
    for (const Segment& segment : round) Deliver(segment, inputs, results);
    for (const int64_t source : route_.sources) boxes_->Release(source);
    return absl::OkStatus();
  }

  void Deliver(const Segment& segment, std::vector<const std::byte*> inputs,
               std::span<const DeviceAddress> results) const {
    for (const std::byte*& input : inputs) input += segment.place;
    if (collective_.reduces()) {
      const ElementType type = collective_.arrays[segment.array].type;
      return ReduceOnHost(collective_.reduction, type, inputs,
                          segment.bytes / ByteWidth(type),
                          Find(results, segment, 0));
    }
    if (inputs.empty())
      std::memset(Find(results, segment, 0), 0, segment.bytes);
    for (size_t piece = 0; piece < inputs.size(); ++piece) {
      std::memcpy(Find(results, segment, piece), inputs[piece], segment.bytes);
    }
  }

  const std::shared_ptr<Mailboxes> boxes_;
  const Collective collective_;
  const std::string summary_;
  const Mailboxes::Subject subject_;
  CollectiveRoute route_;
  const int64_t lanes_;
  const int64_t lane_bytes_;
  const std::vector<Round> rounds_;
};

// Data goes through the boxes, so any of the device's memory serves.
class HostMemory final : public CollectiveMemory {
 public:
  explicit HostMemory(Allocation allocation)
      : allocation_(std::move(allocation)) {}

  DeviceAddress address() const override { return allocation_.address(); }

 private:
  const Allocation allocation_;
};

class HostCommunicator final : public Communicator {
 public:
  explicit HostCommunicator(const GroupMember& member) : member_(member) {}
  ~HostCommunicator() override {
    if (boxes_ != nullptr) boxes_->Leave();
  }

  absl::StatusOr<std::string> Invite() override {
    ASSIGN_OR_RETURN(created_, InterprocessMemory::Create(
                                   Mailboxes::BytesFor(member_.size)));
    return created_->Locator();
  }

  absl::Status Join(std::string_view invitation) override {
    ASSIGN_OR_RETURN(std::unique_ptr<InterprocessMemory> memory,
                     InterprocessMemory::Open(
                         invitation, Mailboxes::BytesFor(member_.size)));
    const std::lock_guard lock(mutex_);
    RETURN_IF_ERROR(early_failure_);
    boxes_ = std::make_shared<Mailboxes>(std::move(memory), member_);
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<CollectiveMemory>> Allocate(
      int64_t bytes) override {
    ASSIGN_OR_RETURN(Allocation allocation,
                     member_.allocator->Allocate(
                         bytes, *member_.stream,
                         MakeLabel("the buffers of a program's collectives")));
    return std::make_unique<HostMemory>(std::move(allocation));
  }

  absl::StatusOr<std::unique_ptr<LibraryCall>> Plan(
      const Collective& collective, CollectiveMemory&) override {
    RETURN_IF_ERROR(CheckHealth());
    return std::make_unique<HostCall>(boxes_, collective, member_.rank);
  }

  void Abort(const absl::Status& cause) override {
    const std::lock_guard lock(mutex_);
    if (boxes_ == nullptr) return early_failure_.Update(cause);
    boxes_->Fail(cause).IgnoreError();
  }

  absl::Status CheckHealth() const override {
    const std::lock_guard lock(mutex_);
    return boxes_ == nullptr ? early_failure_ : boxes_->CheckHealth();
  }

  bool needs_watching() const override { return false; }

 private:
  const GroupMember member_;
  std::unique_ptr<InterprocessMemory> created_;

  mutable std::mutex mutex_;
  absl::Status early_failure_;  // From before there were boxes to put it in.
  std::shared_ptr<Mailboxes> boxes_;
};

}  // namespace

std::unique_ptr<Communicator> CreateHostCommunicator(
    const GroupMember& member) {
  return std::make_unique<HostCommunicator>(member);
}

}  // namespace xla_gpu
