#ifndef XLA_GPU_TESTS_SIM_COMMON_WORK_QUEUE_H_
#define XLA_GPU_TESTS_SIM_COMMON_WORK_QUEUE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

namespace xla_gpu::sim {

// Names queued work. Later work has higher tickets, and 0 is always done.
using Ticket = uint64_t;

// The work of all streams. None of it runs until someone waits for it, and then
// only what the wait needs, in a random order that its dependencies allow. So a
// missing dependency or wait shows. Not thread-safe.
class WorkQueue {
 public:
  explicit WorkQueue(uint64_t seed) : random_state_(seed) {}

  // `run` must not add or wait for work.
  Ticket Add(const void* owner, std::vector<Ticket> after,
             std::function<void(Ticket)> run);
  Ticket newest() const { return newest_; }

  bool IsDone(Ticket ticket) const { return !pending_.contains(ticket); }
  // The same, except that asking a few times gets the work done.
  bool Poll(Ticket ticket);
  void Finish(std::vector<Ticket> tickets);
  void FinishAllOf(const void* owner);

  uint64_t Random();
  // A random order of 0, 1, ... in which each i follows those in `after[i]`.
  // Whatever is in or behind a cycle is left out.
  std::vector<int> RandomOrder(const std::vector<std::vector<int>>& after);

 private:
  struct Task {
    const void* owner;
    std::vector<Ticket> after;
    std::function<void(Ticket)> run;
    int polls = 0;
  };

  uint64_t random_state_;
  Ticket newest_ = 0;
  std::map<Ticket, Task> pending_;
};

}  // namespace xla_gpu::sim

#endif  // XLA_GPU_TESTS_SIM_COMMON_WORK_QUEUE_H_
