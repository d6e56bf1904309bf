#ifndef XLA_GPU_RUNTIME_HOST_THREAD_POOL_H_
#define XLA_GPU_RUNTIME_HOST_THREAD_POOL_H_

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "runtime/host/kernel_thread.h"

namespace xla_gpu {

// Threads that share out the blocks of a grid. Thread-safe.
class ThreadPool {
 public:
  using Task = std::function<void(int64_t begin, int64_t end)>;

  // `width` counts the caller of `Run`.
  explicit ThreadPool(int width);
  ~ThreadPool();

  int width() const { return workers_.size() + 1; }

  // Calls `task` on ranges that cover [0, count), and returns when all have
  // finished. The caller takes part, and never waits for a thread to wake.
  void Run(int64_t count, const Task& task);

 private:
  struct Job;

  void Work();

  std::mutex mutex_;
  std::condition_variable job_posted_;
  std::condition_variable helper_left_;
  std::vector<Job*> jobs_;
  bool stopping_ = false;
  std::vector<std::unique_ptr<KernelThread>> workers_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_HOST_THREAD_POOL_H_
