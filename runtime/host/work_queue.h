#ifndef XLA_GPU_RUNTIME_HOST_WORK_QUEUE_H_
#define XLA_GPU_RUNTIME_HOST_WORK_QUEUE_H_

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

#include "runtime/host/kernel_thread.h"

namespace xla_gpu {

// Runs tasks one at a time, in order, while the caller goes on. Thread-safe.
//
// Waking a thread costs far more than a small kernel. So a thread that waits
// for tasks runs them itself, and for as long as tasks keep coming the queue's
// own thread looks for them at intervals instead of being woken.
class WorkQueue {
 public:
  // Null if the system has no thread to spare.
  static std::shared_ptr<WorkQueue> Start();
  // Finishes the tasks first.
  ~WorkQueue();

  void Push(std::function<void()> task);

  // The number of tasks pushed so far, and of those that have finished.
  int64_t pushed() const;
  int64_t finished() const;
  void WaitUntilFinished(int64_t count);

 private:
  void Work();
  void RunNext(std::unique_lock<std::mutex>& lock);

  mutable std::mutex mutex_;
  std::condition_variable wake_worker_;
  std::condition_variable task_finished_;
  std::deque<std::function<void()>> tasks_;
  int64_t pushed_ = 0;
  int64_t finished_ = 0;
  bool running_a_task_ = false;
  bool worker_sleeps_ = false;
  bool stopping_ = false;
  std::unique_ptr<KernelThread> worker_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_HOST_WORK_QUEUE_H_
