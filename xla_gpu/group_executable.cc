#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "xla_gpu/exceptions.h"
#include "xla_gpu/executable_file.h"
#include "xla_gpu/group_states.h"

namespace xla_gpu {

absl::Status GroupExecutable::State::CheckLists(size_t arguments,
                                                size_t options) const {
  const size_t clients = group->clients.size();
  if (arguments == clients && (options == 0 || options == clients)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(absl::StrFormat(
      "%s runs on %d clients, but got %d lists of arguments and %d sets of "
      "options. Pass a list for each client, and options for each or none.",
      info.name, clients, arguments, options));
}

absl::Status GroupExecutable::State::Recover() {
  if (loaded != nullptr &&
      (loaded->session == nullptr || loaded->session->CheckHealth().ok())) {
    return absl::OkStatus();
  }
  loaded.reset();
  ASSIGN_OR_RETURN(loaded, group->Load(compilation));
  return absl::OkStatus();
}

// Asking other processes takes longer than many a program, so only the first
// run does. After that they launch regardless, and a refusal fails the group.
absl::Status GroupExecutable::State::Admit(
    std::span<const absl::Status> votes) {
  absl::Status own = FirstFailureOf(group->members, votes);
  GroupSession* session = loaded->session.get();
  if (session == nullptr || !group->peers.exist()) return own;
  if (loaded->has_run) {
    if (!own.ok()) session->Fail(own);
    return own;
  }
  RETURN_IF_ERROR(session->Agree(
      absl::StrCat("running ", IdentifyProgram(compilation->program)), own));
  loaded->has_run = true;
  return absl::OkStatus();
}

const Executable::Info& GroupExecutable::info() const { return state_->info; }

absl::StatusOr<std::vector<std::vector<Buffer>>> GroupExecutable::Run(
    const std::vector<std::vector<Buffer>>& arguments,
    std::span<const RunOptions> options) const {
  // A custom call may drop the caller's handle.
  const std::shared_ptr<State> state = state_;
  const std::span<const GroupMember> members = state->group->members;
  ASSIGN_OR_RETURN(const auto turn, state->group->TakeTurn());
  RETURN_IF_ERROR(state->Recover());
  if (absl::Status lists = state->CheckLists(arguments.size(), options.size());
      !lists.ok()) {
    state->Admit(std::vector(members.size(), lists)).IgnoreError();
    return lists;
  }
  GroupSession* session = state->loaded->session.get();
  Ballot ballot(members.size());
  const auto judge = [&](const auto& votes) { return state->Admit(votes); };
  std::vector<std::vector<Buffer>> results(members.size());
  const auto run = [&](int64_t index) {
    RunOptions own = options.empty() ? RunOptions() : options[index];
    Completion done;
    if (own.done == nullptr) own.done = &done;
    bool has_voted = false;
    const auto gate = [&] {
      has_voted = true;
      RETURN_IF_ERROR(ballot.Vote(index, absl::OkStatus(), judge));
      return session == nullptr ? absl::OkStatus() : session->Begin(index);
    };
    // The other ranks must hear of a failure of any kind.
    auto ran = CatchExceptions([&] {
      return state->loaded->executables[index]->state_->Run(arguments[index],
                                                            own, gate);
    });
    if (!has_voted) return ballot.Vote(index, ran.status(), judge);
    RETURN_IF_ERROR(ballot.verdict());
    if (ran.ok()) results[index] = std::move(*ran);
    if (session == nullptr)
      return FailureOfRank(members[index].rank, ran.status());
    return session->End(index, ran.status(), *own.done);
  };
  for (const absl::Status& outcome : state->group->threads->Run(run)) {
    RETURN_IF_ERROR(outcome);
  }
  return results;
}

std::string GroupExecutable::OptimizedHlo() const {
  return state_->compilation->optimized_hlo();
}

absl::StatusOr<std::string> GroupExecutable::Serialize() const {
  return WriteExecutableFile(*state_->compilation);
}

}  // namespace xla_gpu
