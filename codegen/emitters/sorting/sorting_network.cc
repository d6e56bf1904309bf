// Short rows, sorted by a bitonic network in registers.
//
// An entry packs an element's keys above its place in the row, so no two are
// equal and the sort is stable. Each thread holds a run of entries. Steps
// within a run need no memory, those within a warp are shuffles, and only the
// few others go through shared memory. The columns follow their places at the
// end.

#include <algorithm>
#include <utility>
#include <vector>

#include "base/integer_math.h"
#include "codegen/emitters/sorting/block_tools.h"
#include "codegen/emitters/sorting/sort_problem.h"
#include "codegen/kernel/float_formats.h"

namespace xla_gpu {
namespace {

using enum ElementType;

constexpr int kLimbBits = 32;
constexpr int kLimbBytes = kLimbBits / 8;
constexpr int64_t kFewestEntriesPerThread = 4;
constexpr int64_t kMostEntriesPerThread = 16;
// Shorter rows lie in so few cache lines that staging them gains nothing.
constexpr int64_t kShortestStagedRow = 64;

int LimbsFor(const SortProblem& problem, int64_t padded_length) {
  return CeilDiv(TotalBits(problem.keys) + Log2(padded_length), kLimbBits);
}

// Shared memory holds the lowest limbs, and then this many bytes: first the
// other limbs, and later one column at a time.
int64_t SpareBytes(const SortProblem& problem, int limbs, int64_t tile) {
  int64_t bytes = (limbs - 1) * SkewedSize(tile) * kLimbBytes;
  for (const SortColumn& column : problem.columns) {
    bytes = std::max(bytes, tile * ByteWidth(column.type));
  }
  return bytes;
}

struct NetworkShape {
  NetworkShape(const Target& target, const SortProblem& problem)
      : padded(PowerOfTwoAtLeast(std::max<int64_t>(problem.length, 2))),
        limbs(LimbsFor(problem, padded)) {
    const int64_t block = target.threads_per_block;
    const int64_t total = problem.rows * padded;
    // Long runs save shuffles, but leave a small problem with few threads.
    const int64_t to_fill =
        std::clamp(PowerOfTwoAtMost(total / (block * target.blocks_to_fill)),
                   kFewestEntriesPerThread, kMostEntriesPerThread);
    tile = std::min(std::max(padded, block * std::min(to_fill, padded)),
                    LongestRowForNetwork(target, problem));
    run = CeilDiv(tile, block);
    tile = std::clamp(PowerOfTwoAtLeast(total), run * target.warp_size, tile);
  }

  int64_t padded;  // A row's length, as a power of two.
  int limbs;       // Of an entry.
  int64_t tile;    // Entries of a block, which are whole rows.
  int64_t run;     // Entries of a thread.
};

// Its 32-bit limbs, the lowest first.
using Entry = Values;

Value IsBelow(const Entry& a, const Entry& b) {
  const auto words = [](const Entry& entry) {
    Values joined;
    if (entry.size() % 2 == 1) joined.push_back(entry.back());
    for (size_t pair = entry.size() / 2; pair-- > 0;) {
      joined.push_back(Cast(entry[2 * pair + 1], kU64) << kLimbBits |
                       Cast(entry[2 * pair], kU64));
    }
    return joined;
  };
  return IsLexicographicallyLess(words(a), words(b));
}

void PutInOrder(Entry& low, Entry& high) {
  const Value stays = IsBelow(low, high);
  Entry least = Select(stays, low, high);
  high = Select(stays, high, low);
  low = std::move(least);
}

class NetworkKernel {
 public:
  NetworkKernel(FusionKernel& kernel, const SortProblem& problem,
                const NetworkShape& shape)
      : kernel_(kernel),
        b_(kernel.b),
        problem_(problem),
        shape_(shape),
        lowest_(b_.Shared(kU32, SkewedSize(shape.tile))),
        spare_(b_.Shared(kU32,
                         CeilDiv(SpareBytes(problem, shape.limbs, shape.tile),
                                 kLimbBytes))) {}

  void Emit() {
    b_.ForAcrossBlock(shape_.tile, 1, [&](const Index& slot) {
      StoreEntry(Skewed(b_, slot), MakeEntry(slot));
    });
    b_.Barrier();
    const auto own_slot = [&](int64_t j) {
      return Skewed(b_, b_.thread() * shape_.run + j);
    };
    std::vector<Entry> run(shape_.run);
    for (int64_t j = 0; j < shape_.run; ++j) run[j] = LoadEntry(own_slot(j));
    run = Sort(std::move(run));
    b_.Barrier();
    for (int64_t j = 0; j < shape_.run; ++j) {
      b_.Store(lowest_, own_slot(j), run[j][0]);
    }
    b_.Barrier();
    for (const SortColumn& column : problem_.columns) WriteColumn(column);
  }

 private:
  Index RowOf(const Index& slot) const {
    return (b_.block() * shape_.tile + slot) / shape_.padded;
  }

  // Padding is all ones, and so stays behind the row's elements.
  Entry MakeEntry(const Index& slot) {
    const Index i = slot % shape_.padded;
    const Values compared = problem_.LoadCompared(
        kernel_, Confine(RowOf(slot), problem_.rows) * problem_.length,
        Confine(i, problem_.length));
    Entry entry(shape_.limbs, b_.Int(kU32, 0));
    entry[0] = Cast(b_.Compute(i), kU32);
    int offset = Log2(shape_.padded);
    for (size_t number = problem_.keys.size(); number-- > 0;) {
      const Value key = problem_.OrderedKey(b_, number, compared);
      const int end = offset + problem_.keys[number].bits;
      for (int limb = offset / kLimbBits; limb * kLimbBits < end; ++limb) {
        const int shift = offset - limb * kLimbBits;
        entry[limb] =
            entry[limb] | Cast(shift >= 0 ? key << shift : key >> -shift, kU32);
      }
      offset = end;
    }
    return Select(b_.InRange(i, problem_.length), entry,
                  Entry(shape_.limbs, b_.Int(kU32, -1)));
  }

  void StoreEntry(const Index& at, const Entry& entry) {
    b_.Store(lowest_, at, entry[0]);
    for (int limb = 1; limb < shape_.limbs; ++limb) {
      b_.Store(spare_, at + (limb - 1) * SkewedSize(shape_.tile), entry[limb]);
    }
  }

  Entry LoadEntry(const Index& at) {
    Entry entry = {b_.Load(lowest_, at)};
    for (int limb = 1; limb < shape_.limbs; ++limb) {
      entry.push_back(
          b_.Load(spare_, at + (limb - 1) * SkewedSize(shape_.tile)));
    }
    return entry;
  }

  // Half of each level's sequences must descend. Their threads hold them with
  // all bits flipped, so that every step puts the lesser entry first.
  std::vector<Entry> Sort(std::vector<Entry> run) {
    const int64_t sharers = shape_.padded / shape_.run;
    const Value thread = b_.Compute(b_.thread() % sharers);
    Flip(run, thread & 1);
    for (int64_t size = 2; size <= shape_.run; size *= 2) MergeInRun(run, size);

    std::vector<Variables> held(run.begin(), run.end());
    const auto update = [&](absl::FunctionRef<void()> change) {
      std::ranges::transform(held, run.begin(), &Variables::Get);
      change();
      for (size_t j = 0; j < run.size(); ++j) held[j].Set(run[j]);
    };
    const int levels = Log2(sharers);
    const int in_warp = std::min(levels, Log2(b_.target().warp_size));
    b_.For(levels, [&](const Index& level) {
      const Value top = b_.Compute(level);
      const auto steps = [&](const Value& count, int most, bool by_shuffle,
                             const Value& first) {
        b_.For(b_.AsIndex(count, most + 1), [&](const Index& step) {
          const Value distance = b_.Int(kS32, 1) << (first - b_.Compute(step));
          update([&] { MeetPartner(run, distance, by_shuffle); });
        });
      };
      update([&] { Flip(run, ((thread ^ (thread >> 1)) >> top) & 1); });
      const Value shuffles = Min(top + 1, in_warp);
      steps(top + 1 - shuffles, levels - in_warp, /*by_shuffle=*/false, top);
      steps(shuffles, in_warp, /*by_shuffle=*/true, shuffles - 1);
      update([&] { MergeInRun(run, shape_.run); });
    });
    std::ranges::transform(held, run.begin(), &Variables::Get);
    return run;
  }

  static void Flip(std::vector<Entry>& run, const Value& one_or_zero) {
    const Value mask = Cast(-one_or_zero, kU32);
    for (Entry& entry : run) {
      for (Value& limb : entry) limb = limb ^ mask;
    }
  }

  // Sorts bitonic sequences of `size`, every other one of them downward.
  static void MergeInRun(std::vector<Entry>& run, size_t size) {
    for (size_t distance = size / 2; distance > 0; distance /= 2) {
      for (size_t j = 0; j < run.size(); ++j) {
        if ((j & distance) != 0) continue;
        const size_t low = (j & size) == 0 ? j : j + distance;
        PutInOrder(run[low], run[low ^ distance]);
      }
    }
  }

  // Of each two entries, the lower of two threads keeps the lesser.
  void MeetPartner(std::vector<Entry>& run, const Value& distance,
                   bool by_shuffle) {
    const Value thread = b_.Compute(b_.thread());
    const Value partner = thread ^ distance;
    if (!by_shuffle) {
      b_.Barrier();
      for (int64_t j = 0; j < shape_.run; ++j) {
        StoreEntry(b_.thread() + j * b_.threads(), run[j]);
      }
      b_.Barrier();
    }
    const Value lane = partner & (b_.target().warp_size - 1);
    const Value is_lower = thread < partner;
    for (int64_t j = 0; j < shape_.run; ++j) {
      const Entry other =
          by_shuffle
              ? b_.Shuffle(run[j], lane)
              : LoadEntry(b_.AsIndex(partner, b_.threads()) + j * b_.threads());
      run[j] = Select(IsBelow(run[j], other) == is_lower, run[j], other);
    }
  }

  // Visits the first `count` places of each row, and says where its slots
  // start.
  void ForEachPlace(int64_t count,
                    absl::FunctionRef<void(const Index& row, const Index& i,
                                           const Index& first)>
                        visit) {
    b_.ForAcrossBlock(
        shape_.tile / shape_.padded * count, 1, [&](const Index& n) {
          const Index first = n / count * shape_.padded;
          b_.IfBelow(RowOf(first), problem_.rows,
                     [&](const Index& row) { visit(row, n % count, first); });
        });
  }

  void WriteColumn(const SortColumn& column) {
    const int64_t length = problem_.length;
    const Array staged{spare_.start, BitsType(column.type)};
    const bool stages = !column.is_place && length >= kShortestStagedRow &&
                        problem_.kept == length;
    if (stages) {
      ForEachPlace(
          length, [&](const Index& row, const Index& i, const Index& first) {
            b_.Store(staged, first + i, column.Load(kernel_, row * length, i));
          });
      b_.Barrier();
    }
    ForEachPlace(problem_.kept, [&](const Index& row, const Index& i,
                                    const Index& first) {
      const Index from = b_.AsIndex(
          b_.Load(lowest_, Skewed(b_, first + i)) & (shape_.padded - 1),
          length);
      b_.Store(column.result.In(kernel_), row * problem_.kept + i,
               stages ? b_.Load(staged, first + from)
                      : column.Load(kernel_, row * length, from));
    });
    if (stages) b_.Barrier();
  }

  FusionKernel& kernel_;
  KernelBuilder& b_;
  const SortProblem& problem_;
  const NetworkShape& shape_;
  Array lowest_;
  Array spare_;
};

}  // namespace

int64_t LongestRowForNetwork(const Target& target, const SortProblem& problem) {
  if (target.threads_per_block == 1 || problem.keys.empty() ||
      TotalBits(problem.keys) > kMostRadixKeyBits) {
    return 0;
  }
  int64_t tile = kMostEntriesPerThread * target.threads_per_block;
  while (SkewedSize(tile) * kLimbBytes +
             SpareBytes(problem, LimbsFor(problem, tile), tile) >
         target.shared_bytes_per_block) {
    tile /= 2;
  }
  return tile;
}

EmitKernels PlanSortingNetwork(FusionEmitter& fusion,
                               const SortProblem& problem) {
  return [&fusion, problem] {
    const NetworkShape shape(fusion.target(), problem);
    fusion.Launch(
        fusion.AddKernel(CeilDiv(problem.rows * shape.padded, shape.tile),
                         shape.tile / shape.run, [&](FusionKernel& kernel) {
                           NetworkKernel(kernel, problem, shape).Emit();
                         }));
  };
}

}  // namespace xla_gpu
