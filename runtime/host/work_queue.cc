#include "runtime/host/work_queue.h"

#include <chrono>
#include <utility>

namespace xla_gpu {
namespace {

// The longest that a task lies in the queue if nobody waits for it.
constexpr std::chrono::milliseconds kPollInterval(1);

}  // namespace

std::shared_ptr<WorkQueue> WorkQueue::Start() {
  auto queue = std::make_shared<WorkQueue>();
  queue->worker_ = KernelThread::Start([self = queue.get()] { self->Work(); });
  return queue->worker_ != nullptr ? queue : nullptr;
}

WorkQueue::~WorkQueue() {
  WaitUntilFinished(pushed());
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_worker_.notify_one();
  worker_.reset();
}

void WorkQueue::Push(std::function<void()> task) {
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
  ++pushed_;
  if (std::exchange(worker_sleeps_, false)) wake_worker_.notify_one();
}

int64_t WorkQueue::pushed() const {
  const std::lock_guard lock(mutex_);
  return pushed_;
}

int64_t WorkQueue::finished() const {
  const std::lock_guard lock(mutex_);
  return finished_;
}

void WorkQueue::WaitUntilFinished(int64_t count) {
  const bool can_run_tasks = HasStackForKernels();
  std::unique_lock lock(mutex_);
  while (finished_ < count) {
    if (running_a_task_) {
      task_finished_.wait(lock);
    } else if (can_run_tasks) {
      RunNext(lock);
    } else {
      wake_worker_.notify_one();
      task_finished_.wait(lock);
    }
  }
}

void WorkQueue::Work() {
  std::unique_lock lock(mutex_);
  int64_t pushed_at_last_look = 0;
  while (!stopping_) {
    if (!tasks_.empty() && !running_a_task_) {
      RunNext(lock);
    } else if (tasks_.empty() && pushed_ == pushed_at_last_look) {
      worker_sleeps_ = true;
      wake_worker_.wait(lock);
    } else {
      pushed_at_last_look = pushed_;
      wake_worker_.wait_for(lock, kPollInterval);
    }
  }
}

void WorkQueue::RunNext(std::unique_lock<std::mutex>& lock) {
  std::function<void()> task = std::move(tasks_.front());
  tasks_.pop_front();
  running_a_task_ = true;
  lock.unlock();
  task();
  task = nullptr;
  lock.lock();
  running_a_task_ = false;
  ++finished_;
  task_finished_.notify_all();
}

}  // namespace xla_gpu
