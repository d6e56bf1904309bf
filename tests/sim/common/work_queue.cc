#include "tests/sim/common/work_queue.h"

#include <utility>

namespace xla_gpu::sim {

Ticket WorkQueue::Add(const void* owner, std::vector<Ticket> after,
                      std::function<void(Ticket)> run) {
  pending_.emplace(++newest_, Task{owner, std::move(after), std::move(run)});
  return newest_;
}

bool WorkQueue::Poll(Ticket ticket) {
  constexpr int kPollsInVain = 2;
  if (IsDone(ticket)) return true;
  if (++pending_.at(ticket).polls <= kPollsInVain) return false;
  Finish({ticket});
  return true;
}

void WorkQueue::Finish(std::vector<Ticket> tickets) {
  std::vector<Ticket> needed;
  std::map<Ticket, int> position;
  while (!tickets.empty()) {
    const Ticket ticket = tickets.back();
    tickets.pop_back();
    if (IsDone(ticket) || !position.emplace(ticket, needed.size()).second) {
      continue;
    }
    needed.push_back(ticket);
    for (Ticket earlier : pending_.at(ticket).after) tickets.push_back(earlier);
  }
  std::vector<std::vector<int>> after(needed.size());
  for (const auto& [ticket, index] : position) {
    for (Ticket earlier : pending_.at(ticket).after) {
      if (!IsDone(earlier)) after[index].push_back(position.at(earlier));
    }
  }
  for (int index : RandomOrder(after)) {
    pending_.extract(needed[index]).mapped().run(needed[index]);
  }
}

void WorkQueue::FinishAllOf(const void* owner) {
  std::vector<Ticket> tickets;
  for (const auto& [ticket, task] : pending_) {
    if (task.owner == owner) tickets.push_back(ticket);
  }
  Finish(std::move(tickets));
}

// SplitMix64, which is good from any seed.
uint64_t WorkQueue::Random() {
  uint64_t bits = random_state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

std::vector<int> WorkQueue::RandomOrder(
    const std::vector<std::vector<int>>& after) {
  std::vector<std::vector<int>> followers(after.size());
  std::vector<int> waits(after.size()), ready, order;
  for (int i = 0; i < after.size(); ++i) {
    for (int earlier : after[i]) followers[earlier].push_back(i);
    waits[i] = after[i].size();
    if (waits[i] == 0) ready.push_back(i);
  }
  while (!ready.empty()) {
    std::swap(ready[Random() % ready.size()], ready.back());
    order.push_back(ready.back());
    ready.pop_back();
    for (int follower : followers[order.back()]) {
      if (--waits[follower] == 0) ready.push_back(follower);
    }
  }
  return order;
}

}  // namespace xla_gpu::sim
