#include "codegen/emitters/sorting/merge_tile.h"

#include <algorithm>

#include "codegen/emitters/sorting/block_tools.h"
#include "codegen/kernel/float_formats.h"

namespace xla_gpu {

using enum ElementType;

std::vector<ElementType> MergeOrder::EntryTypes() const {
  std::vector<ElementType> types(problem_.keys.size());
  std::ranges::transform(problem_.keys, types.begin(), OrderedKeyType);
  if (!types.empty()) return types;
  for (const SortColumn& column : problem_.columns) {
    if (column.is_compared) types.push_back(BitsType(column.type));
  }
  return types;
}

Values MergeOrder::EntryOf(KernelBuilder& b, Values compared) const {
  if (problem_.keys.empty()) {
    std::erase_if(compared, [](const Value& x) { return x.empty(); });
    return compared;
  }
  Values keys(problem_.keys.size());
  for (size_t number = 0; number < keys.size(); ++number) {
    keys[number] = problem_.OrderedKey(b, number, compared);
  }
  return keys;
}

Value MergeOrder::Precedes(KernelBuilder& b, const Values& first,
                           const Values& second) const {
  if (!problem_.keys.empty()) return IsLexicographicallyLess(first, second);
  const Value forward = problem_.Compare(b, first, second);
  return forward & ~problem_.Compare(b, second, first);
}

Value MergeOrder::Split(
    KernelBuilder& b, const Value& count, const Value& middle, const Value& end,
    absl::FunctionRef<Values(const Value&)> entry_at) const {
  Variables range({Max(count - (end - middle), 0), Min(count, middle)});
  b.While([&] { return range.Get()[0] < range.Get()[1]; },
          [&] {
            const Values now = range.Get();
            const Value probe = now[0] + ((now[1] - now[0]) >> 1);
            const Values left = entry_at(probe);
            const Values right = entry_at(middle + (count - 1 - probe));
            range.Set(Select(Precedes(b, right, left), Values{now[0], probe},
                             Values{probe + 1, now[1]}));
          });
  return range.Get()[0];
}

int64_t MergeTile::SharedBytes(const MergeOrder& order, int64_t slots,
                               int threads) {
  int64_t bytes = 2 * (SkewedSize(slots) + threads) * ByteWidth(kS32) +
                  3 * OpWriter::kBufferAlignment;
  for (const ElementType type : order.EntryTypes()) {
    bytes += slots * ByteWidth(type) + OpWriter::kBufferAlignment;
  }
  return bytes;
}

MergeTile::MergeTile(KernelBuilder& b, const MergeOrder& order, int64_t slots)
    : b_(b),
      order_(order),
      slots_(slots),
      share_(slots / b.threads()),
      lists_(b.Shared(kS32, 2 * SkewedSize(slots))) {
  for (const ElementType type : order.EntryTypes()) {
    entries_.push_back(b.Shared(type, slots));
  }
}

Index MergeTile::ListIndex(const Value& level, const Value& place) const {
  return b_.AsIndex(level & 1, 2) * SkewedSize(slots_) +
         Skewed(b_, b_.AsIndex(place, slots_));
}

Values MergeTile::EntryIn(const Value& slot) const {
  return b_.LoadEach(entries_, b_.AsIndex(slot, slots_));
}

void MergeTile::Fill(const Index& slot, const Values& entry) {
  b_.StoreEach(entries_, slot, entry);
  b_.Store(lists_, Skewed(b_, slot), b_.Compute(slot));
}

Index MergeTile::SlotAt(const Index& place) const {
  return b_.AsIndex(
      b_.Load(lists_, Skewed(b_, place) + levels_ % 2 * SkewedSize(slots_)),
      slots_);
}

void MergeTile::SortSegments(int64_t segment, const Value& count) {
  const Value first = b_.Compute(b_.thread() * share_);
  const auto runs_around = [&](const Value& place, const Value& level) {
    const Value length = b_.Int(kS32, 1) << level;
    const Value begin = place & -(length * 2);
    const Value limit = Max((place & -segment) + count, begin);
    return Runs{begin, Min(begin + length, limit),
                Min(begin + length * 2, limit)};
  };
  levels_ = Log2(segment);
  const int own_levels = std::min(levels_, Log2(share_));
  b_.For(own_levels, [&](const Index& own_level) {
    const Value level = b_.Compute(own_level);
    const Value merges = b_.Int(kS32, share_ / 2) >> level;
    b_.For(b_.AsIndex(merges, share_ / 2 + 1), [&](const Index& merge) {
      const Runs runs =
          runs_around(first + (b_.Compute(merge * 2) << level), level);
      MergeAlone(level, runs.begin, runs.middle, runs.middle, runs.end,
                 runs.begin);
    });
  });
  b_.Barrier();
  b_.For(levels_ - own_levels, [&](const Index& later) {
    const Value level = b_.Compute(later + own_levels);
    MergeTogether(level, runs_around(first, level));
  });
}

void MergeTile::MergeTwoRuns(const Value& middle, const Value& end) {
  const Value zero = b_.Int(kS32, 0);
  levels_ = 1;
  if (b_.threads() == 1) {
    return MergeAlone(zero, zero, middle, middle, end, zero);
  }
  MergeTogether(zero, {zero, middle, end});
}

void MergeTile::MergeTogether(const Value& level, const Runs& runs) {
  const Value left_count = runs.middle - runs.begin;
  const Value total = runs.end - runs.begin;
  const Value from = Min(b_.Compute(b_.thread() * share_) - runs.begin, total);
  const Value to = Min(from + share_, total);
  const Value own_split =
      order_.Split(b_, from, left_count, total, [&](const Value& i) {
        return EntryIn(b_.Load(lists_, ListIndex(level, runs.begin + i)));
      });
  const Array splits = b_.Shared(kS32, b_.threads());
  const Array crossed = b_.Shared(kS32, b_.threads());
  b_.Store(splits, b_.thread(), own_split);
  b_.Store(crossed, b_.thread(), b_.Int(kS32, 0));
  b_.Barrier();

  const Value next_split = Select(
      to < total, b_.Load(splits, Confine(b_.thread() + 1, b_.threads())),
      left_count);
  const Index leader = b_.AsIndex(runs.begin / share_, b_.threads());
  b_.If((next_split < own_split) | (next_split - own_split > to - from),
        [&] { b_.AtomicStore(crossed, leader, b_.Int(kS32, 1)); });
  b_.Barrier();

  const Values left =
      Select(b_.Load(crossed, leader) == 0, Values{own_split, next_split},
             Values{Min(from, left_count), Min(to, left_count)});
  MergeAlone(level, runs.begin + left[0], runs.begin + left[1],
             runs.middle + (from - left[0]), runs.middle + (to - left[1]),
             runs.begin + from);
  b_.Barrier();
}

void MergeTile::MergeAlone(const Value& level, const Value& left,
                           const Value& left_end, const Value& right,
                           const Value& right_end, const Value& to) {
  Variables heads({left, right});
  const Value count = (left_end - left) + (right_end - right);
  b_.For(b_.AsIndex(count, share_ + 1), [&](const Index& step) {
    const Values at = heads.Get();
    const Value has_right = at[1] < right_end;
    // Once a run is spent, some slot that exists stands in for its head.
    const Value left_slot = b_.Load(lists_, ListIndex(level, at[0]));
    const Value right_slot =
        b_.Load(lists_, ListIndex(level, Select(has_right, at[1], at[0])));
    const Values left_entry = EntryIn(left_slot);
    const Value overtakes =
        order_.Precedes(b_, EntryIn(right_slot), left_entry);
    const Value takes_right = has_right & (overtakes | (at[0] >= left_end));
    b_.Store(lists_, ListIndex(level + 1, to + b_.Compute(step)),
             Select(takes_right, right_slot, left_slot));
    heads.Set(
        {at[0] + Cast(~takes_right, kS32), at[1] + Cast(takes_right, kS32)});
  });
}

}  // namespace xla_gpu
