#include "hlo/evaluator/devices.h"

#include <algorithm>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "hlo/collectives.h"
#include "hlo/evaluator/collective.h"

namespace xla_gpu {
namespace {

using evaluator::Contributions;
using evaluator::Values;

// Each takes a thread.
constexpr int64_t kMaxEvaluatedDevices = 1024;

bool Matches(const Instruction& a, const Instruction& b) {
  return Synchronous(a.opcode()) == Synchronous(b.opcode()) &&
         SynchronousShape(a) == SynchronousShape(b) &&
         std::ranges::equal(a.operands(), b.operands(), {}, &Instruction::shape,
                            &Instruction::shape);
}

// Where the devices meet. The first error of any ends all waits.
class Rendezvous {
 public:
  explicit Rendezvous(int64_t devices) : running_(devices) {}

  absl::StatusOr<Contributions> Meet(const Instruction& op, const Dims& group,
                                     int64_t rank, Values operands) {
    std::unique_lock lock(mutex_);
    RETURN_IF_ERROR(status_);
    std::shared_ptr<Meeting>& open = meetings_[group];
    if (open == nullptr) {
      open = std::make_shared<Meeting>(&op, Contributions(group.size()), group);
    }
    const std::shared_ptr<Meeting> meeting = open;
    if (!Matches(*meeting->op, op)) {
      return ErrorAt(op, absl::StrCat("rank ", rank, " reaches %", op.name(),
                                      " while its group is at %",
                                      meeting->op->name(), kRemedy));
    }
    meeting->operands[std::ranges::find(group, rank) - group.begin()].assign(
        operands.begin(), operands.end());
    std::erase(meeting->absent, rank);
    if (meeting->absent.empty()) {
      meetings_.erase(group);
      running_ += std::ssize(group) - 1;
      changed_.notify_all();
    } else {
      StopRunning();
      changed_.wait(lock,
                    [&] { return meeting->absent.empty() || !status_.ok(); });
    }
    RETURN_IF_ERROR(status_);
    return meeting->operands;
  }

  void Leave(const absl::Status& status) {
    const std::lock_guard lock(mutex_);
    status_.Update(status);
    StopRunning();
  }

  // Once all have left.
  const absl::Status& status() const { return status_; }

 private:
  static constexpr char kRemedy[] =
      ". All members of a group must run its collectives, in one order.";

  struct Meeting {
    const Instruction* op;
    Contributions operands;
    Dims absent;
  };

  void StopRunning() {
    if (--running_ == 0 && !meetings_.empty()) {
      const Meeting& stuck = *meetings_.begin()->second;
      status_.Update(ErrorAt(
          *stuck.op,
          absl::StrCat("%", stuck.op->name(), " waits forever for rank ",
                       absl::StrJoin(stuck.absent, ", "), kRemedy)));
    }
    if (!status_.ok()) changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Dims, std::shared_ptr<Meeting>> meetings_;  // By group.
  int64_t running_;  // The devices that neither wait nor have left.
  absl::Status status_;
};

class Member final : public evaluator::Device {
 public:
  Member(Rendezvous& rendezvous, int64_t rank)
      : rendezvous_(rendezvous), rank_(rank) {}

  int64_t rank() const override { return rank_; }
  absl::StatusOr<Contributions> Meet(const Instruction& op, const Dims& group,
                                     Values operands) override {
    return rendezvous_.Meet(op, group, rank_, operands);
  }

 private:
  Rendezvous& rendezvous_;
  int64_t rank_;
};

}  // namespace

absl::StatusOr<std::vector<Literal>> EvaluateOnDevices(
    const Module& module, std::span<const std::vector<Literal>> arguments) {
  const int64_t count = module.device_count();
  if (count > kMaxEvaluatedDevices) {
    return absl::InvalidArgumentError(absl::StrCat(
        module.name(), " is for ", count,
        " devices, and the evaluator takes at most ", kMaxEvaluatedDevices));
  }
  if (std::ssize(arguments) != count) {
    return absl::InvalidArgumentError(
        absl::StrCat(module.name(), " is for ", count,
                     " devices, but got arguments for ", arguments.size()));
  }
  Rendezvous rendezvous(count);
  std::vector<Literal> results(count);
  std::vector<std::thread> threads;
  threads.reserve(count);
  for (int64_t rank = 0; rank < count; ++rank) {
    threads.emplace_back([&, rank] {
      Member member(rendezvous, rank);
      absl::StatusOr<Literal> result =
          evaluator::CallEntry(module, arguments[rank], &member);
      if (result.ok()) results[rank] = *result;
      rendezvous.Leave(result.status());
    });
  }
  for (std::thread& thread : threads) thread.join();
  RETURN_IF_ERROR(rendezvous.status());
  return results;
}

}  // namespace xla_gpu
