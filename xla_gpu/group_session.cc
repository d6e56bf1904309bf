#include "xla_gpu/group_session.h"

#include <utility>

#include "base/status_macros.h"
#include "xla_gpu/exceptions.h"

namespace xla_gpu {
namespace {

// A completion that is once seen to have ended well stays so, whatever happens
// to the group later.
void SettleFinished(std::deque<Completion>& completions) {
  while (!completions.empty() && completions.front().IsReady()) {
    completions.front().Wait().IgnoreError();
    completions.pop_front();
  }
}

}  // namespace

absl::Status FirstFailureOf(std::span<const GroupMember> members,
                            std::span<const absl::Status> outcomes) {
  for (size_t i = 0; i < members.size(); ++i) {
    RETURN_IF_ERROR(FailureOfRank(members[i].rank, outcomes[i]));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<GroupSession>> GroupSession::Connect(
    std::span<const GroupMember> members, Peers& peers, RankThreads& threads) {
  std::unique_ptr<GroupSession> session(new GroupSession(members, peers));
  ASSIGN_OR_RETURN(const std::string invitation,
                   peers.Exchange("connecting", session->Open()));
  RETURN_IF_ERROR(session->RunStep("connected", threads, [&](int64_t index) {
    return session->communicator(index).Join(invitation);
  }));
  return session;
}

absl::StatusOr<std::string> GroupSession::Open() {
  std::string invitation;
  std::vector<Watchdog::Subject> subjects;
  for (const GroupMember& member : members_) {
    auto made = CreateCommunicator(member);
    RETURN_IF_ERROR(FailureOfRank(member.rank, made.status()));
    Communicator& communicator = *communicators_.emplace_back(*std::move(made));
    if (communicator.needs_watching()) {
      subjects.push_back({member, &communicator});
    }
    if (member.rank != 0) continue;
    absl::StatusOr<std::string> invited = communicator.Invite();
    RETURN_IF_ERROR(FailureOfRank(member.rank, invited.status()));
    invitation = *std::move(invited);
  }
  if (subjects.empty()) return invitation;
  ASSIGN_OR_RETURN(watchdog_,
                   Watchdog::Start(subjects, peers_,
                                   [this](const auto& cause) { Fail(cause); }));
  return invitation;
}

GroupSession::~GroupSession() {
  watchdog_.reset();
  for (const auto& communicator : communicators_) communicator->StartLeaving();
}

absl::Status GroupSession::CheckHealth() const {
  for (const auto& communicator : communicators_) {
    RETURN_IF_ERROR(communicator->CheckHealth());
  }
  return absl::OkStatus();
}

absl::Status GroupSession::Begin(int64_t index) {
  return watchdog_ == nullptr ? absl::OkStatus() : watchdog_->Begin(index);
}

absl::Status GroupSession::End(int64_t index, const absl::Status& outcome,
                               const Completion& done) {
  absl::Status status = outcome;
  if (watchdog_ != nullptr) status.Update(watchdog_->End(index));
  if (status.ok()) {
    const std::lock_guard lock(mutex_);
    SettleFinished(unfinished_[index]);
    unfinished_[index].push_back(done);
  } else {
    Fail(FailureOfRank(members_[index].rank, status));
  }
  return CheckHealth();
}

absl::Status GroupSession::RunStep(std::string_view step, RankThreads& threads,
                                   RankThreads::Task task) {
  threads.Run([&](int64_t index) {
    absl::Status status = Begin(index);
    // The other ranks must hear of a failure of any kind.
    if (status.ok()) status = CatchExceptions([&] { return task(index); });
    return End(index, status);
  });
  return Agree(step, CheckHealth());
}

void GroupSession::Fail(const absl::Status& cause) {
  std::unique_lock lock(mutex_);
  if (std::exchange(has_failed_, true)) return;
  for (std::deque<Completion>& completions : unfinished_) {
    SettleFinished(completions);
  }
  absl::Status first = CheckHealth();
  first.Update(cause);
  for (const auto& communicator : communicators_) communicator->Abort(first);
  lock.unlock();
  peers_.Raise({first});
}

absl::Status GroupSession::Agree(std::string_view step,
                                 const absl::Status& vote) {
  const absl::Status verdict =
      (vote.ok() ? peers_.Exchange(step, "") : peers_.Exchange(step, vote))
          .status();
  if (const absl::Status lost = peers_.CheckHealth(); !lost.ok()) Fail(lost);
  return verdict;
}

}  // namespace xla_gpu
