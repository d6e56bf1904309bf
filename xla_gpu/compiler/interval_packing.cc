#include "xla_gpu/compiler/interval_packing.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>

namespace xla_gpu {
namespace {

// A best-fit heap that grows at its end.
class Heap {
 public:
  int64_t size() const { return size_; }

  int64_t Allocate(int64_t bytes) {
    int64_t offset = size_;
    if (const auto fit = by_size_.lower_bound({bytes, 0});
        fit != by_size_.end()) {
      offset = fit->second;
    } else if (!holes_.empty() &&
               holes_.rbegin()->first + holes_.rbegin()->second == size_) {
      offset = holes_.rbegin()->first;
    }
    const int64_t available = offset < size_ ? Take(offset) : 0;
    if (available > bytes) Add(offset + bytes, available - bytes);
    size_ = std::max(size_, offset + bytes);
    return offset;
  }

  void Free(int64_t offset, int64_t bytes) {
    if (holes_.contains(offset + bytes)) bytes += Take(offset + bytes);
    if (const auto next = holes_.lower_bound(offset); next != holes_.begin()) {
      if (const auto [start, length] = *std::prev(next);
          start + length == offset) {
        offset = start;
        bytes += Take(start);
      }
    }
    Add(offset, bytes);
  }

 private:
  void Add(int64_t offset, int64_t bytes) {
    holes_[offset] = bytes;
    by_size_.insert({bytes, offset});
  }

  int64_t Take(int64_t offset) {
    const int64_t bytes = holes_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  std::map<int64_t, int64_t> holes_;  // Offset to size.
  std::set<std::pair<int64_t, int64_t>> by_size_;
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
