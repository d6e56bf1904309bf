#include "runtime/host/kernel_thread.h"

#include <cstddef>
#include <cstdint>

#include "runtime/host/host_code.h"

namespace xla_gpu {
namespace {

// The lowest address of the calling thread's stack, or 0 if it is unknown.
uintptr_t FindStackEnd() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* end = nullptr;
  size_t bytes = 0;
  pthread_attr_getstack(&attributes, &end, &bytes);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(end);
}

}  // namespace

std::unique_ptr<KernelThread> KernelThread::Start(
    std::function<void()> function) {
  std::unique_ptr<KernelThread> thread(new KernelThread(std::move(function)));
  const auto run = [](void* self) -> void* {
    static_cast<KernelThread*>(self)->function_();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 4 * HostKernel::kStackBytes);
  thread->started_ =
      pthread_create(&thread->thread_, &attributes, run, thread.get()) == 0;
  pthread_attr_destroy(&attributes);
  return thread->started_ ? std::move(thread) : nullptr;
}

KernelThread::~KernelThread() {
  if (started_) pthread_join(thread_, nullptr);
}

bool HasStackForKernels() {
  thread_local const uintptr_t end = FindStackEnd();
  const auto here = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
  return end != 0 && here > end + HostKernel::kStackBytes;
}

}  // namespace xla_gpu
