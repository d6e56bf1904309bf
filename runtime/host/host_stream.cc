#include "runtime/host/host_stream.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "runtime/host/executor.h"
#include "runtime/host/work_queue.h"
#include "runtime/threads.h"

namespace xla_gpu {
namespace {

class HostEvent final : public Event {
 public:
  explicit HostEvent(std::shared_ptr<WorkQueue> queue)
      : queue_(std::move(queue)), tasks_(queue_->pushed()) {}

  absl::StatusOr<bool> IsDone() const override {
    return queue_->finished() >= tasks_;
  }

  absl::Status Wait() const override {
    queue_->WaitUntilFinished(tasks_);
    return absl::OkStatus();
  }

 private:
  // Shared, because another stream may wait for this after its own has gone.
  std::shared_ptr<WorkQueue> queue_;
  int64_t tasks_;
};

class HostTimestamp final : public Timestamp {
 public:
  explicit HostTimestamp(WorkQueue& queue) : queue_(queue) {
    queue.Push([time = time_] { *time = Clock::now(); });
    tasks_ = queue.pushed();
  }

  absl::StatusOr<double> SecondsSince(const Timestamp& earlier) const override {
    queue_.WaitUntilFinished(tasks_);
    return std::chrono::duration<double>(
               *time_ - *static_cast<const HostTimestamp&>(earlier).time_)
        .count();
  }

 private:
  using Clock = std::chrono::steady_clock;

  WorkQueue& queue_;
  const std::shared_ptr<Clock::time_point> time_ =
      std::make_shared<Clock::time_point>();
  int64_t tasks_ = 0;
};

class HostGraph final : public Graph {
 public:
  HostGraph(WorkQueue& queue, HostExecutor& executor)
      : queue_(queue), executor_(executor) {}

  // Queued launches still need the plan, so that goes in the stream's order.
  ~HostGraph() override {
    queue_.Push([plan = std::move(plan_)] {});
  }

  absl::Status AddNode(const Operation& operation,
                       std::span<const int64_t> after, Body body) override {
    Add({operation}, after, body);
    return absl::OkStatus();
  }

  absl::StatusOr<Body> AddControl(const Control& control,
                                  std::span<const int64_t> after,
                                  Body body) override {
    const Body first = plan_->bodies.size();
    plan_->bodies.resize(first + control.bodies);
    Add({control, first}, after, body);
    return first;
  }

  absl::Status Instantiate() override { return absl::OkStatus(); }

  absl::Status UpdateNode(int64_t node, const Operation& operation) override {
    updates_.emplace_back(places_[node], operation);
    return absl::OkStatus();
  }

  absl::Status Launch() override {
    queue_.Push([executor = &executor_, plan = plan_.get(),
                 updates = std::exchange(updates_, {})]() mutable {
      for (auto& [place, operation] : updates) {
        plan->bodies[place.body][place.index].action = std::move(operation);
      }
      executor->RunGraph(*plan);
    });
    return absl::OkStatus();
  }

 private:
  struct Place {
    Body body = kRoot;
    int64_t index = 0;
  };

  void Add(HostPlan::Node node, std::span<const int64_t> after, Body body) {
    std::vector<HostPlan::Node>& nodes = plan_->bodies[body];
    for (int64_t earlier : after) {
      nodes[places_[earlier].index].successors.push_back(nodes.size());
    }
    node.predecessor_count = after.size();
    places_.push_back({body, std::ssize(nodes)});
    nodes.push_back(std::move(node));
  }

  WorkQueue& queue_;
  HostExecutor& executor_;
  // After the first launch, only the queue's tasks touch this.
  std::shared_ptr<HostPlan> plan_ = std::make_shared<HostPlan>();
  std::vector<Place> places_;  // By node.
  std::vector<std::pair<Place, Operation>> updates_;
};

class HostStream final : public Stream {
 public:
  HostStream(const Target& target, std::shared_ptr<WorkQueue> queue,
             const HostExecutor& executor)
      : target_(target), executor_(executor), queue_(std::move(queue)) {}
  ~HostStream() override { Drain(); }

  absl::Status Enqueue(const Operation& operation) override {
    queue_->Push([this, operation] { executor_.Run(operation); });
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Graph>> CreateGraph() override {
    return std::make_unique<HostGraph>(*queue_, executor_);
  }

  const Target& target() const override { return target_; }

  absl::Status QueueCopyToDevice(std::span<const std::byte> from,
                                 DeviceAddress to) override {
    return Copy(reinterpret_cast<DeviceAddress>(from.data()), to, from.size());
  }

  absl::Status QueueCopyToHost(DeviceAddress from,
                               std::span<std::byte> to) override {
    return Copy(from, reinterpret_cast<DeviceAddress>(to.data()), to.size());
  }

  absl::Status QueueWrite(std::vector<uint64_t> words,
                          DeviceAddress to) override {
    queue_->Push([words = std::move(words), to] {
      std::ranges::copy(words, reinterpret_cast<uint64_t*>(to));
    });
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Event>> RecordEvent() override {
    return std::make_unique<HostEvent>(queue_);
  }

  absl::StatusOr<std::unique_ptr<Timestamp>> RecordTime() override {
    return std::make_unique<HostTimestamp>(*queue_);
  }

  absl::Status WaitFor(const Event& event) override {
    ASSIGN_OR_RETURN(const bool is_done, event.IsDone());
    if (is_done) return absl::OkStatus();
    queue_->Push([copy = static_cast<const HostEvent&>(event)] {
      copy.Wait().IgnoreError();
    });
    return absl::OkStatus();
  }

  absl::Status Synchronize() override {
    Drain();
    return absl::OkStatus();
  }

 private:
  void Drain() { queue_->WaitUntilFinished(queue_->pushed()); }

  absl::Status Copy(DeviceAddress from, DeviceAddress to, int64_t bytes) {
    return bytes == 0 ? absl::OkStatus()
                      : Enqueue(CopyOperation{from, to, bytes});
  }

  const Target& target_;
  HostExecutor executor_;
  const std::shared_ptr<WorkQueue> queue_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Stream>> CreateHostStream(
    const Target& target, ThreadPool& pool,
    std::optional<uint64_t> shuffle_seed) {
  std::shared_ptr<WorkQueue> queue = WorkQueue::Start();
  if (queue == nullptr) return NoThreadError("for a stream");
  return std::make_unique<HostStream>(target, std::move(queue),
                                      HostExecutor(pool, shuffle_seed));
}

}  // namespace xla_gpu
