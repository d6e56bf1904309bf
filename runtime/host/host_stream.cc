#include "runtime/host/host_stream.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "runtime/host/executor.h"
#include "runtime/host/work_queue.h"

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

class HostGraph final : public Graph {
 public:
  HostGraph(WorkQueue& queue, HostExecutor& executor)
      : queue_(queue), executor_(executor) {}

  // Queued launches still need the nodes, so those go in the stream's order.
  ~HostGraph() override {
    queue_.Push([nodes = std::move(nodes_)] {});
  }

  absl::Status AddNode(const Operation& operation,
                       std::span<const int64_t> after) override {
    for (int64_t earlier : after) {
      (*nodes_)[earlier].successors.push_back(nodes_->size());
    }
    nodes_->push_back({operation, std::ssize(after)});
    return absl::OkStatus();
  }

  absl::Status Instantiate() override { return absl::OkStatus(); }

  absl::Status UpdateNode(int64_t node, const Operation& operation) override {
    updates_.emplace_back(node, operation);
    return absl::OkStatus();
  }

  absl::Status Launch() override {
    if (!updates_.empty()) {
      queue_.Push([nodes = nodes_.get(),
                   updates = std::exchange(updates_, {})]() mutable {
        for (auto& [node, operation] : updates) {
          (*nodes)[node].operation = std::move(operation);
        }
      });
    }
    queue_.Push([executor = &executor_, nodes = nodes_.get()] {
      executor->RunGraph(*nodes);
    });
    return absl::OkStatus();
  }

 private:
  WorkQueue& queue_;
  HostExecutor& executor_;
  // After the first launch, only the queue's tasks touch these.
  std::shared_ptr<std::vector<HostNode>> nodes_ =
      std::make_shared<std::vector<HostNode>>();
  std::vector<std::pair<int64_t, Operation>> updates_;
};

class HostStream final : public Stream {
 public:
  HostStream(std::shared_ptr<WorkQueue> queue, const HostExecutor& executor)
      : executor_(executor), queue_(std::move(queue)) {}
  ~HostStream() override { Drain(); }

  absl::Status Enqueue(const Operation& operation) override {
    queue_->Push([this, operation] { executor_.Run(operation); });
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Graph>> CreateGraph() override {
    return std::make_unique<HostGraph>(*queue_, executor_);
  }

  absl::Status CopyToDevice(std::span<const std::byte> from,
                            DeviceAddress to) override {
    Drain();
    std::ranges::copy(from, reinterpret_cast<std::byte*>(to));
    return absl::OkStatus();
  }

  absl::Status CopyToHost(DeviceAddress from,
                          std::span<std::byte> to) override {
    Drain();
    std::copy_n(reinterpret_cast<const std::byte*>(from), to.size(), to.data());
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Event>> RecordEvent() override {
    return std::make_unique<HostEvent>(queue_);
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

  HostExecutor executor_;
  const std::shared_ptr<WorkQueue> queue_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Stream>> CreateHostStream(
    ThreadPool& pool, std::optional<uint64_t> shuffle_seed) {
  std::shared_ptr<WorkQueue> queue = WorkQueue::Start();
  if (queue == nullptr) {
    return absl::ResourceExhaustedError(
        "cannot start a thread for a stream. Raise the limit on processes "
        "(`ulimit -u`) or on address space (`ulimit -v`).");
  }
  return std::make_unique<HostStream>(std::move(queue),
                                      HostExecutor(pool, shuffle_seed));
}

}  // namespace xla_gpu
