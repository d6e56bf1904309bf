#include "base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <system_error>
#include <thread>
#include <vector>

namespace xla_gpu {

int AvailableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) {
    return CPU_COUNT(&cores);
  }
  return std::max<int>(1, std::thread::hardware_concurrency());
}

void ParallelFor(int64_t count, const std::function<void(int64_t)>& task) {
  std::atomic<int64_t> next = 0;
  const auto drain = [&] {
    for (int64_t i = next++; i < count; i = next++) task(i);
  };
  std::vector<std::jthread> helpers(
      std::clamp<int64_t>(count, 1, AvailableCores()) - 1);
  for (std::jthread& helper : helpers) {
    try {
      helper = std::jthread(drain);
    } catch (const std::system_error&) {
      break;  // The process is at a limit, so those that started do the work.
    }
  }
  drain();
}

}  // namespace xla_gpu
