#include "runtime/host/thread_pool.h"

#include <algorithm>
#include <atomic>

#include "base/integer_math.h"

namespace xla_gpu {
namespace {

// Enough to even out blocks of unequal cost, and threads that start late.
constexpr int kRangesPerThread = 16;

}  // namespace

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
