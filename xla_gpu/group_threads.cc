#include "xla_gpu/group_threads.h"

#include <utility>

#include "base/status_macros.h"
#include "runtime/threads.h"
#include "xla_gpu/exceptions.h"

namespace xla_gpu {
namespace {

thread_local bool is_in_task = false;

absl::Status RunTask(RankThreads::Task task, int64_t index) {
  is_in_task = true;
  absl::Status outcome = CatchExceptions([&] { return task(index); });
  is_in_task = false;
  return outcome;
}

}  // namespace

absl::StatusOr<std::unique_ptr<RankThreads>> RankThreads::Start(int64_t count) {
  std::unique_ptr<RankThreads> threads(new RankThreads(count));
  threads->threads_.reserve(count);
  for (int64_t index = 1; index < count; ++index) {
    ASSIGN_OR_RETURN(
        std::thread thread,
        StartThread("for each device of a group",
                    [self = threads.get(), index] { self->Work(index); }));
    threads->threads_.push_back(std::move(thread));
  }
  return threads;
}

RankThreads::~RankThreads() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  has_task_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool RankThreads::IsInTask() { return is_in_task; }

std::vector<absl::Status> RankThreads::Run(Task task) {
  std::unique_lock lock(mutex_);
  task_ = &task;
  running_ = std::ssize(threads_);
  ++round_;
  lock.unlock();
  has_task_.notify_all();
  outcomes_[0] = RunTask(task, 0);
  lock.lock();
  task_ended_.wait(lock, [&] { return running_ == 0; });
  task_ = nullptr;
  return outcomes_;
}

void RankThreads::Work(int64_t index) {
  std::unique_lock lock(mutex_);
  for (int64_t round = 1;; ++round) {
    has_task_.wait(lock, [&] { return is_stopping_ || round_ == round; });
    if (is_stopping_) return;
    lock.unlock();
    outcomes_[index] = RunTask(*task_, index);
    lock.lock();
    if (--running_ == 0) task_ended_.notify_one();
  }
}

absl::Status Ballot::Vote(int64_t index, absl::Status vote, Judge judge) {
  std::unique_lock lock(mutex_);
  votes_[index] = std::move(vote);
  if (--missing_ == 0) {
    verdict_ = judge(std::move(votes_));
    decided_.notify_all();
  }
  decided_.wait(lock, [&] { return missing_ == 0; });
  return verdict_;
}

}  // namespace xla_gpu
