#ifndef XLA_GPU_RUNTIME_HOST_THREAD_POOL_H_
#define XLA_GPU_RUNTIME_HOST_THREAD_POOL_H_

#include <pthread.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace xla_gpu {

// A thread with enough stack for kernels, whatever the process's default is.
// Destroying it waits for its function to return.
class KernelThread {
 public:
  // Null if the system has no thread to spare.
  static std::unique_ptr<KernelThread> Start(std::function<void()> function);
  ~KernelThread();

 private:
  explicit KernelThread(std::function<void()> function)
      : function_(std::move(function)) {}

  std::function<void()> function_;
  pthread_t thread_{};
  bool started_ = false;
};

// Whether the calling thread has enough stack left to run a kernel.
bool HasStackForKernels();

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
