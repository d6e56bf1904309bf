#ifndef XLA_GPU_XLA_GPU_GROUP_SESSION_H_
#define XLA_GPU_XLA_GPU_GROUP_SESSION_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/collectives/communicator.h"
#include "xla_gpu/completion.h"
#include "xla_gpu/group_peers.h"
#include "xla_gpu/group_threads.h"
#include "xla_gpu/group_watchdog.h"

namespace xla_gpu {

// The first of `outcomes` that is a failure, naming the rank of its member.
absl::Status FirstFailureOf(std::span<const GroupMember> members,
                            std::span<const absl::Status> outcomes);

// The communicators of a group's members in this process, from connecting them
// until the first failure, which ends them all. Thread-safe. An `index` counts
// those members, which outlive it, as do the peers.
class GroupSession {
 public:
  static absl::StatusOr<std::unique_ptr<GroupSession>> Connect(
      std::span<const GroupMember> members, Peers& peers, RankThreads& threads);
  ~GroupSession();

  Communicator& communicator(int64_t index) { return *communicators_[index]; }
  absl::Status CheckHealth() const;

  // What a member does between these two may wait for other ranks, and they for
  // it. So if its `outcome` is a failure, the group fails. Returns the health.
  absl::Status Begin(int64_t index);
  absl::Status End(int64_t index, const absl::Status& outcome,
                   const Completion& done = {});
  // Runs `task` for every member between those two, and has all processes agree
  // on how that `step` ended.
  absl::Status RunStep(std::string_view step, RankThreads& threads,
                       RankThreads::Task task);

  // Gives `cause` to every rank, unless something else has failed first.
  void Fail(const absl::Status& cause);

  // `Peers::Exchange`, which fails the group if it loses touch with them.
  absl::Status Agree(std::string_view step, const absl::Status& vote);

 private:
  GroupSession(std::span<const GroupMember> members, Peers& peers)
      : members_(members), peers_(peers), unfinished_(members.size()) {}

  // Returns the invitation, if rank 0 is here.
  absl::StatusOr<std::string> Open();

  const std::span<const GroupMember> members_;
  Peers& peers_;
  std::vector<std::unique_ptr<Communicator>> communicators_;

  std::mutex mutex_;
  bool has_failed_ = false;
  std::vector<std::deque<Completion>> unfinished_;

  std::unique_ptr<Watchdog> watchdog_;  // Null if they need none.
};

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_GROUP_SESSION_H_
