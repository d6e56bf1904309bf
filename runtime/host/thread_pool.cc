#include "runtime/host/thread_pool.h"

#include <algorithm>
#include <atomic>

#include "base/integer_math.h"
#include "runtime/host/host_code.h"

namespace xla_gpu {
namespace {

// Enough to even out blocks of unequal cost, and threads that start late.
constexpr int kRangesPerThread = 16;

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

struct ThreadPool::Job {
  const Task& task;
  const int64_t count;
  const int64_t step;
  std::atomic<int64_t> next = 0;
  int helpers = 0;  // Guarded by the pool's mutex.

  void Drain() {
    for (int64_t begin = next.fetch_add(step); begin < count;
         begin = next.fetch_add(step)) {
      task(begin, std::min(begin + step, count));
    }
  }
};

ThreadPool::ThreadPool(int width) {
  while (this->width() < width) {
    std::unique_ptr<KernelThread> worker =
        KernelThread::Start([this] { Work(); });
    if (worker == nullptr) break;
    workers_.push_back(std::move(worker));
  }
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  job_posted_.notify_all();
  workers_.clear();
}

void ThreadPool::Run(int64_t count, const Task& task) {
  Job job{task, count, CeilDiv(count, kRangesPerThread * width())};
  std::unique_lock lock(mutex_);
  jobs_.push_back(&job);
  lock.unlock();
  job_posted_.notify_all();
  job.Drain();
  lock.lock();
  std::erase(jobs_, &job);
  helper_left_.wait(lock, [&] { return job.helpers == 0; });
}

void ThreadPool::Work() {
  std::unique_lock lock(mutex_);
  while (true) {
    job_posted_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
    if (stopping_) return;
    Job* job = jobs_.front();
    ++job->helpers;
    lock.unlock();
    job->Drain();
    lock.lock();
    std::erase(jobs_, job);
    if (--job->helpers == 0) helper_left_.notify_all();
  }
}

}  // namespace xla_gpu
