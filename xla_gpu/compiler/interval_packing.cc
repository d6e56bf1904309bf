#include "xla_gpu/compiler/interval_packing.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>

#include "runtime/free_list.h"

namespace xla_gpu {
namespace {

// A best-fit heap that grows at its end.
class Heap {
 public:
  int64_t size() const { return size_; }

  int64_t Allocate(int64_t bytes) {
    if (const std::optional<uint64_t> fit = holes_.Take(bytes)) return *fit;
    // The new range merges with a hole at the end, so some may be left over.
    holes_.Add(size_, bytes);
    const int64_t offset = *holes_.Take(bytes);
    if (offset < size_) holes_.Remove(offset + bytes);
    size_ = offset + bytes;
    return offset;
  }

  void Free(int64_t offset, int64_t bytes) { holes_.Add(offset, bytes); }

 private:
  FreeList holes_;
  int64_t size_ = 0;
};

// Replays allocations and frees in order of time, or against it.
Packing Replay(std::span<const Lifetime> lifetimes, bool backwards) {
  // At one time, allocations come before frees, and the longest-lived first.
  std::vector<std::tuple<int64_t, bool, int64_t, size_t>> events;
  for (size_t i = 0; i < lifetimes.size(); ++i) {
    const auto [start, end, bytes] = lifetimes[i];
    if (bytes == 0) continue;
    events.emplace_back(backwards ? -end : start, false, start - end, i);
    events.emplace_back(backwards ? -start : end, true, 0, i);
  }
  std::ranges::sort(events);
  Heap heap;
  std::vector<int64_t> offsets(lifetimes.size());
  for (const auto& [time, is_free, priority, i] : events) {
    if (is_free) {
      heap.Free(offsets[i], lifetimes[i].bytes);
    } else {
      offsets[i] = heap.Allocate(lifetimes[i].bytes);
    }
  }
  return {std::move(offsets), heap.size()};
}

}  // namespace

Packing PackLifetimes(std::span<const Lifetime> lifetimes) {
  return std::ranges::min({Replay(lifetimes, false), Replay(lifetimes, true)},
                          {}, &Packing::total_bytes);
}

}  // namespace xla_gpu
