#ifndef XLA_GPU_XLA_GPU_GROUP_STATES_H_
#define XLA_GPU_XLA_GPU_GROUP_STATES_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "xla_gpu/group.h"
#include "xla_gpu/group_session.h"
#include "xla_gpu/handle_states.h"

// What the handles of group.h refer to.

namespace xla_gpu {

// A program on each of a group's devices in this process. The executables hold
// the graphs, and must be the first to go.
struct GroupProgram {
  std::shared_ptr<GroupSession> session;  // Null if it has no collectives.
  std::vector<std::unique_ptr<CollectiveMemory>> memories;
  std::vector<std::optional<Executable>> executables;
  bool has_run = false;
};

// Tells apart programs that would not meet in the same collectives.
std::string IdentifyProgram(const Program& program);

struct Group::State {
  using Turn = std::vector<std::unique_lock<std::mutex>>;

  State(std::vector<Client> clients, const GroupOptions& options,
        std::chrono::milliseconds timeout);

  static absl::StatusOr<std::chrono::milliseconds> CheckClients(
      std::span<const Client> clients);

  Client::State& client(int64_t index) const { return *clients[index].state_; }
  int64_t size() const { return members[0].size; }
  absl::Status CheckDeviceCount(std::string_view name, int64_t count) const;

  // Waits until no other call of any group is queuing work on the clients.
  absl::StatusOr<Turn> TakeTurn() const;

  absl::StatusOr<Compilation> Compile(const Module& module,
                                      const Options& options) const;
  absl::StatusOr<Compilation> Read(std::string_view contents,
                                   std::string_view file_name) const;
  // Takes a failure too, since the other processes must hear of it.
  static absl::StatusOr<GroupExecutable> Install(
      const std::shared_ptr<State>& group,
      absl::StatusOr<Compilation> compiled);
  // The rest need the turn.
  absl::Status Connect();
  absl::StatusOr<std::unique_ptr<GroupProgram>> Load(
      const std::shared_ptr<const Compilation>& compilation);
  absl::Status LoadOn(int64_t index,
                      const std::shared_ptr<const Compilation>& compilation,
                      GroupProgram& loaded) const;

  const std::vector<Client> clients;
  std::vector<GroupMember> members;
  Peers peers;
  std::unique_ptr<RankThreads> threads;
  // Made for the first program that has collectives.
  std::shared_ptr<GroupSession> session;
};

struct GroupExecutable::State {
  absl::Status CheckLists(size_t arguments, size_t options) const;
  // These two need the group's turn.
  absl::Status Recover();
  absl::Status Admit(std::span<const absl::Status> votes);

  std::shared_ptr<Group::State> group;
  std::shared_ptr<const Compilation> compilation;
  Executable::Info info;
  std::unique_ptr<GroupProgram> loaded;  // Null if loading it again has failed.
};

}  // namespace xla_gpu

#endif  // XLA_GPU_XLA_GPU_GROUP_STATES_H_
