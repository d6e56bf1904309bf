#ifndef XLA_GPU_RUNTIME_HOST_KERNEL_THREAD_H_
#define XLA_GPU_RUNTIME_HOST_KERNEL_THREAD_H_

#include <pthread.h>

#include <functional>
#include <memory>
#include <utility>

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

}  // namespace xla_gpu

#endif  // XLA_GPU_RUNTIME_HOST_KERNEL_THREAD_H_
