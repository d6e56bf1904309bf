#include "xla_gpu/group.h"

#include <algorithm>
#include <chrono>
#include <functional>
#include <mutex>
#include <numeric>
#include <set>

#include "absl/strings/str_format.h"
#include "base/status_macros.h"
#include "xla_gpu/group_states.h"

namespace xla_gpu {
namespace {

absl::Status CheckOptions(const GroupOptions& options, int64_t clients) {
  constexpr int64_t kMostRanks = 1 << 14;
  const std::set<int64_t> ranks(options.ranks.begin(), options.ranks.end());
  if (options.size > kMostRanks || options.ranks.size() != clients ||
      ranks.size() != clients || *ranks.begin() < 0 ||
      *ranks.rbegin() >= options.size) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "%d clients cannot be %s of a group of %d. Give each a rank of its own "
        "below the size, which is at most %d.",
        clients, NameRanks(options.ranks), options.size, kMostRanks));
  }
  if (clients < options.size && options.store == nullptr) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "only %d of the group's %d ranks are in this process. Give it a store "
        "through which to find the others.",
        clients, options.size));
  }
  return absl::OkStatus();
}

}  // namespace

Group::State::State(std::vector<Client> clients, const GroupOptions& options,
                    std::chrono::milliseconds timeout)
    : clients(std::move(clients)), peers(options, timeout) {
  members.reserve(options.ranks.size());
  for (size_t i = 0; i < options.ranks.size(); ++i) {
    members.push_back({options.ranks[i], options.size, timeout,
                       client(i).stream.get(), client(i).allocator.get()});
  }
}

// Returns the shortest of their time limits.
absl::StatusOr<std::chrono::milliseconds> Group::State::CheckClients(
    std::span<const Client> clients) {
  if (clients.empty()) {
    return absl::InvalidArgumentError("a group needs at least one client.");
  }
  std::chrono::milliseconds timeout = std::chrono::years(1);
  std::set<const Client::State*> seen;
  std::set<int> gpus;
  for (size_t i = 0; i < clients.size(); ++i) {
    const auto refuse = [&](std::string_view problem) {
      return absl::InvalidArgumentError(
          absl::StrFormat("client %d of the group %s.", i, problem));
    };
    const Client::State* client = clients[i].state_.get();
    if (client == nullptr) return refuse("has been moved from");
    if (client->device->target() != clients[0].state_->device->target()) {
      return refuse(absl::StrFormat(
          "is on %s, but the first is on %s. Give it devices of one kind",
          clients[i].DescribeDevice(), clients[0].DescribeDevice()));
    }
    if (!seen.insert(client).second ||
        (clients[i].platform() != "host" &&
         !gpus.insert(client->options.device_index).second)) {
      return refuse(
          "is on the device of an earlier one. Open a client for each device");
    }
    const std::chrono::milliseconds limit(
        client->options.collective_timeout_ms);
    if (limit.count() <= 0) {
      return refuse("has no time to wait. Raise 'collective_timeout_ms'");
    }
    timeout = std::min(timeout, limit);
  }
  return timeout;
}

absl::StatusOr<Group::State::Turn> Group::State::TakeTurn() const {
  if (RankThreads::IsInTask()) {
    return absl::FailedPreconditionError(
        "a custom call in the program of a group cannot use a group, since the "
        "ranks would wait for each other. Do that after the program.");
  }
  // In the order of their addresses, which all groups share.
  std::set<std::mutex*> mutexes;
  for (const Client& each : clients) mutexes.insert(&each.state_->group_mutex);
  Turn turn;
  turn.reserve(mutexes.size());
  for (std::mutex* mutex : mutexes) turn.emplace_back(*mutex);
  return turn;
}

absl::StatusOr<Group> Group::Create(std::vector<Client> clients,
                                    const GroupOptions& options) {
  ASSIGN_OR_RETURN(const std::chrono::milliseconds timeout,
                   State::CheckClients(clients));
  GroupOptions whole = options;
  if (whole.size == 0) whole.size = std::ssize(clients);
  if (whole.ranks.empty() && whole.size == clients.size()) {
    whole.ranks.resize(whole.size);
    std::iota(whole.ranks.begin(), whole.ranks.end(), 0);
  }
  RETURN_IF_ERROR(CheckOptions(whole, std::ssize(clients)));
  auto state = std::make_shared<State>(std::move(clients), whole, timeout);
  ASSIGN_OR_RETURN(state->threads, RankThreads::Start(whole.ranks.size()));
  return Group(std::move(state));
}

int64_t Group::size() const { return state_->size(); }

std::span<const Client> Group::clients() const { return state_->clients; }

}  // namespace xla_gpu
