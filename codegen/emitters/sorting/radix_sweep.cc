// One sweep of a radix sort over one tile, by a block of whole warps.
//
// Each warp holds a contiguous share in registers, and ranks it by ballots,
// which cost the same whatever the digits are. The elements then go through
// shared memory in their new order, so that each digit's run is written
// contiguously.
//
// There the runs lie in groups of 8 slots, each of which stands for one aligned
// group of the destination. A table says where each group goes and which of its
// slots are filled. So no store of a warp splits a sector with another, and the
// stores need no digits and serve every column alike.

#include <algorithm>
#include <vector>

#include "base/integer_math.h"
#include "codegen/emitters/sorting/radix_sort.h"
#include "codegen/kernel/float_formats.h"

namespace xla_gpu {
namespace {

using enum ElementType;

// While one block waits for its predecessors, the other works.
constexpr int kResidentBlocks = 2;
constexpr int kGroupShift = 3;
constexpr int kGroup = 1 << kGroupShift;
// An element's digit is kept above its rank, in one register.
constexpr int kRankBits = 16;
// For the ticket and the sums across the block.
constexpr int64_t kSmallArraysBytes = 512;

int64_t SharedBudget(const Target& target) {
  const int64_t share = target.multiprocessor.shared_bytes / kResidentBlocks;
  return share == 0 ? target.shared_bytes_per_block
                    : std::min(share, target.shared_bytes_per_block);
}

class WarpSweep {
 public:
  WarpSweep(FusionKernel& kernel, const RadixPlan& plan)
      : b_(kernel.b),
        plan_(plan),
        problem_(plan.problem),
        tile_(kernel, plan),
        warp_size_(b_.target().warp_size),
        warps_(plan.threads / warp_size_),
        total_(problem_.rows * problem_.length),
        most_slots_(RoundUp(plan.tile() + 2 * (kGroup - 1) * plan.radix(),
                            plan.threads)),
        first_slot_(b_.thread() / warp_size_ * (warp_size_ * plan.items) +
                    b_.thread() % warp_size_) {
    AllocateShared();
  }

  void Emit() {
    b_.SetResidentBlocks(kResidentBlocks);
    std::vector<Values> columns(problem_.columns.size());
    for (size_t c = 0; c < columns.size(); ++c) {
      if (problem_.columns[c].is_compared) columns[c] = LoadItems(c);
    }
    Values slots = RankInWarp(Digits(columns));
    b_.Barrier();
    const Value groups = PlaceRuns();
    b_.Barrier();
    for (Value& slot : slots) {
      const Index digit =
          b_.AsIndex(Cast(slot, kU32) >> kRankBits, plan_.radix());
      slot = b_.Pin(
          (slot & ((1 << kRankBits) - 1)) +
          b_.Load(counters_, CounterOf(b_.thread() / warp_size_, digit)));
    }
    FillTable(groups);
    // The compared columns go first, which frees their registers.
    for (const bool compared : {true, false}) {
      for (size_t c = 0; c < columns.size(); ++c) {
        if (problem_.columns[c].is_compared != compared) continue;
        Move(c, compared ? columns[c] : LoadItems(c), slots, groups * kGroup);
      }
    }
  }

 private:
  void AllocateShared() {
    const ElementType place_type = TypeToCount(total_ + most_slots_);
    const ElementType entry_type =
        total_ <= int64_t{kGroup} << (32 - kGroup) ? kU32 : kU64;
    const int64_t entries = RoundUp(most_slots_ / kGroup, plan_.threads);
    first_groups_ = b_.Shared(kS32, plan_.radix());
    run_bounds_ = b_.Shared(place_type, 2 * plan_.radix());
    table_ = b_.Shared(entry_type, entries);
    int64_t needed = warps_ * plan_.radix() * ByteWidth(kS32);
    exchange_bytes_ =
        SharedBudget(b_.target()) - kSmallArraysBytes -
        plan_.radix() * (ByteWidth(kS32) + 2 * ByteWidth(place_type)) -
        entries * ByteWidth(entry_type);
    for (const SortColumn& column : problem_.columns) {
      needed =
          std::max(needed, SlotsPerRound(column.type) * ByteWidth(column.type));
    }
    counters_ = b_.Shared(kS32, CeilDiv(needed, ByteWidth(kS32)));
  }

  // A tile that does not fit shared memory goes through it in rounds.
  int64_t SlotsPerRound(ElementType type) const {
    return std::min(most_slots_, exchange_bytes_ / ByteWidth(type) /
                                     plan_.threads * plan_.threads);
  }

  Index CounterOf(const Index& warp, const Index& digit) const {
    return warp * plan_.radix() + digit;
  }

  bool MayBePartial() const { return problem_.length % plan_.tile() != 0; }

  // Beyond the end of the row, items repeat its last element.
  Values LoadItems(size_t c) {
    std::vector<Index> slots(plan_.items);
    for (int64_t j = 0; j < plan_.items; ++j) {
      slots[j] = first_slot_ + j * warp_size_;
    }
    if (!MayBePartial()) return tile_.Load(c, slots);
    const Value count = tile_.Count();
    Variables items(
        Values(plan_.items, b_.Int(BitsType(problem_.columns[c].type), 0)));
    if (plan_.tiles > 1) {
      b_.If(count == plan_.tile(), [&] { items.Set(tile_.Load(c, slots)); });
    }
    b_.If(count != plan_.tile(), [&] {
      const int64_t last = problem_.length % plan_.tile() - 1;
      for (Index& slot : slots) slot = b_.Clamped(b_.Compute(slot), last);
      items.Set(tile_.Load(c, slots));
    });
    return items.Get();
  }

  // Items beyond the end get the highest digit, and so rank behind all others.
  Values Digits(const std::vector<Values>& columns) {
    const Value own_count = tile_.Count() - b_.Compute(first_slot_);
    Values digits(plan_.items);
    for (int64_t j = 0; j < plan_.items; ++j) {
      Values compared(columns.size());
      for (size_t c = 0; c < columns.size(); ++c) {
        if (!columns[c].empty()) compared[c] = columns[c][j];
      }
      digits[j] = Select(MayBePartial() ? own_count > j * warp_size_ : Value(),
                         tile_.Digit(compared), plan_.radix() - 1);
    }
    return digits;
  }

  // Gives each digit how many equal ones come before it in the warp's share,
  // and leaves the warp's totals in its counters.
  Values RankInWarp(Values digits) {
    b_.ForAcrossBlock(warps_ * plan_.radix(), 1, [&](const Index& counter) {
      b_.Store(counters_, counter, b_.Int(kS32, 0));
    });
    b_.Barrier();
    const Value lane = b_.Compute(b_.thread() % warp_size_);
    for (Value& digit : digits) {
      const Value peers = b_.Match(digit, plan_.digit_bits);
      const Value lower_lanes =
          (b_.Int(peers.type, 1) << Cast(lane, peers.type)) - 1;
      const Value before = Cast(Math("ctpop", peers & lower_lanes), kS32);
      // The last of the peers counts for them all.
      const Value last = Cast(Math("ctlz", peers), kS32) ^ (warp_size_ - 1);
      Variables earlier({before});
      b_.If(lane == last, [&] {
        earlier.Set(
            {b_.AtomicUpdate(Atomic::kAdd, counters_,
                             CounterOf(b_.thread() / warp_size_,
                                       b_.AsIndex(digit, plan_.radix())),
                             before + 1)});
      });
      digit = b_.Pin((digit << kRankBits) + before +
                     b_.Shuffle(earlier.Get(), last)[0]);
    }
    return digits;
  }

  // A thread for each digit finds where its run goes, and turns its counters
  // into the first slot of each warp. Returns how many groups the runs take.
  Value PlaceRuns() {
    const auto for_own_digit = [&](absl::FunctionRef<void(const Index&)> body) {
      b_.IfBelow(b_.thread(), plan_.radix(), body);
    };
    const Value zero = b_.Int(run_bounds_.type, 0);
    Variables count({zero});
    for_own_digit([&](const Index& digit) {
      Value sum = Select(b_.Compute(digit) == plan_.radix() - 1,
                         tile_.Count() - plan_.tile(), 0);
      for (int warp = 0; warp < warps_; ++warp) {
        sum = sum + b_.Load(counters_, CounterOf(warp, digit));
      }
      tile_.look_back().Publish(digit, sum);
      count.Set({Cast(sum, zero.type)});
    });

    Variables start({zero});
    b_.If(b_.Compute(tile_.number()) == 0, [&] {
      for_own_digit([&](const Index& digit) {
        start.Set({Cast(tile_.CountInRow(digit), zero.type)});
      });
      start.Set({SumAcrossBlock(b_, start.Get()[0]).before});
    });
    for_own_digit([&](const Index& digit) {
      const Value in_row =
          tile_.look_back().SumBefore(digit, count.Get()[0], start.Get()[0]);
      start.Set({Cast(in_row, zero.type) +
                 Cast(b_.Compute(tile_.row() * problem_.length), zero.type)});
    });

    const Value begin = start.Get()[0];
    const Value length = count.Get()[0];
    const Value lead = Cast(begin, kS32) & (kGroup - 1);
    const PrefixSum groups = SumAcrossBlock(
        b_,
        Select(length > 0,
               (lead + Cast(length, kS32) + (kGroup - 1)) >> kGroupShift, 0));
    for_own_digit([&](const Index& digit) {
      b_.Store(first_groups_, digit, groups.before);
      b_.Store(run_bounds_, digit, begin);
      b_.Store(run_bounds_, digit + plan_.radix(), begin + length);
      Value slot = groups.before * kGroup + lead;
      for (int warp = 0; warp < warps_; ++warp) {
        const Value in_warp = b_.Load(counters_, CounterOf(warp, digit));
        b_.Store(counters_, CounterOf(warp, digit), slot);
        slot = slot + in_warp;
      }
    });
    return groups.total;
  }

  // An entry is the number of the destination's group, above a bit for each of
  // its elements. Entries up to the next multiple of the threads are empty.
  void FillTable(const Value& groups) {
    ForRounds(groups, most_slots_ / kGroup, [&](const Index& group) {
      const Value number = b_.Compute(group);
      // The last digit whose run starts no later.
      Value found = b_.Int(kS32, 0);
      for (int64_t step = plan_.radix() / 2; step > 0; step /= 2) {
        const Value first =
            b_.Load(first_groups_, b_.AsIndex(found + step, plan_.radix()));
        found = Select(first <= number, found + step, found);
      }
      const Index digit = b_.AsIndex(found, plan_.radix());
      const Value begin = b_.Load(run_bounds_, digit);
      const Value target =
          (begin >> kGroupShift) +
          Cast(number - b_.Load(first_groups_, digit), begin.type);
      const auto bits_before = [&](const Value& place) {
        return b_.Int(table_.type, 1) << Cast(
                   Min(Max(place - target * kGroup, 0), kGroup), table_.type);
      };
      const Value filled =
          bits_before(b_.Load(run_bounds_, digit + plan_.radix())) -
          bits_before(begin);
      b_.Store(table_, group, Cast(target, table_.type) << kGroup | filled);
    });
  }

  // Spreads [0, count), rounded up to a multiple of the threads, over them.
  void ForRounds(const Value& count, int64_t most,
                 absl::FunctionRef<void(const Index&)> body) {
    const Value rounds =
        Cast(count + (plan_.threads - 1), kU32) / plan_.threads;
    b_.For(
        b_.AsIndex(rounds, CeilDiv(most, plan_.threads) + 1),
        [&](const Index& round) { body(round * plan_.threads + b_.thread()); });
  }

  // The counters are spent, so their memory takes the elements.
  void Move(size_t c, const Values& items, const Values& slots,
            const Value& used_slots) {
    const Array exchange{counters_.start, items[0].type};
    const Array destination = tile_.Destination(c);
    const int64_t size = SlotsPerRound(exchange.type);
    const int64_t most_rounds = CeilDiv(most_slots_, size);
    const Index rounds =
        most_rounds == 1
            ? 1
            : b_.AsIndex((used_slots + (size - 1)) / size, most_rounds + 1);
    b_.For(rounds, [&](const Index& round) {
      const Value first = b_.Compute(round * size);
      b_.Barrier();
      for (size_t j = 0; j < items.size(); ++j) {
        const Value slot = Cast(slots[j] - first, kU32);
        b_.If(most_rounds == 1 ? Value() : slot < size,
              [&] { b_.Store(exchange, b_.AsIndex(slot, size), items[j]); });
      }
      b_.Barrier();
      const Value in_group =
          Cast(b_.Compute(b_.thread() % kGroup), table_.type);
      const Value own_bit = b_.Int(table_.type, 1) << in_group;
      ForRounds(Min(used_slots - first, size), size, [&](const Index& slot) {
        const Value entry = b_.Load(table_, (round * size + slot) / kGroup);
        b_.If((entry & own_bit) != 0, [&] {
          b_.Store(destination,
                   b_.AsIndex((entry >> kGroup) * kGroup + in_group, total_),
                   b_.Load(exchange, slot));
        });
      });
    });
  }

  KernelBuilder& b_;
  const RadixPlan& plan_;
  const SortProblem& problem_;
  SweepTile tile_;
  int64_t warp_size_;
  int64_t warps_;
  int64_t total_;       // Elements of all rows.
  int64_t most_slots_;  // With the gaps at both ends of every run.
  Index first_slot_;    // Of this thread's items in the tile, before the sweep.
  int64_t exchange_bytes_ = 0;
  Array counters_;
  Array first_groups_;
  Array run_bounds_;  // In the destination: all beginnings, then all ends.
  Array table_;
};

}  // namespace

void EmitWarpSweep(FusionKernel& kernel, const RadixPlan& plan) {
  WarpSweep(kernel, plan).Emit();
}

}  // namespace xla_gpu
