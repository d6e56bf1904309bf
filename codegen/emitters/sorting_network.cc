#include "codegen/emitters/sorting_network.h"

#include <algorithm>
#include <bit>
#include <span>

#include "base/integer_math.h"

namespace xla_gpu {
namespace {

constexpr int64_t kLargestTile = 2048;

int Log2(int64_t power_of_two) {
  return std::countr_zero(static_cast<uint64_t>(power_of_two));
}

// An entry is the keys and then the original place, an array for each.
Values LoadEntry(KernelBuilder& b, std::span<const Array> arrays,
                 const Index& at) {
  Values entry;
  for (const Array& array : arrays) entry.push_back(b.Load(array, at));
  return entry;
}

void StoreEntry(KernelBuilder& b, std::span<const Array> arrays,
                const Index& at, const Values& entry) {
  for (size_t i = 0; i < arrays.size(); ++i) b.Store(arrays[i], at, entry[i]);
}

// Rows are padded to a power of two. Every comparison of this network puts the
// lesser entry first, so padding, which counts as greatest, never moves and
// need not exist.
class SortingNetwork {
 public:
  SortingNetwork(FusionEmitter& fusion, const SortProblem& problem)
      : fusion_(fusion),
        problem_(problem),
        padded_(PowerOfTwoAtLeast(problem.length)),
        types_(problem.key_types) {
    types_.push_back(TypeToCount(padded_));
    int64_t entry_bytes = 0;
    for (const ElementType type : types_) entry_bytes += ByteWidth(type);
    const Target& target = fusion.target();
    // Short rows share a tile, so that every thread has a pair.
    const int64_t wanted = std::clamp<int64_t>(
        padded_, 2 * target.threads_per_block, kLargestTile);
    tile_ = std::max<int64_t>(
        2, std::min(wanted, PowerOfTwoAtMost(target.shared_bytes_per_block /
                                             entry_bytes)));
  }

  void Emit() {
    if (padded_ <= tile_) {
      return fusion_.Launch(AddTileKernel(/*is_first=*/true, /*is_last=*/true));
    }
    for (const ElementType type : types_) {
      fusion_.AddScratch(type, problem_.rows * problem_.length);
    }
    fusion_.Launch(AddTileKernel(/*is_first=*/true, /*is_last=*/false));
    const int across_tiles = AddExchangeKernel();
    const int within_tiles =
        padded_ > 2 * tile_
            ? AddTileKernel(/*is_first=*/false, /*is_last=*/false)
            : -1;
    for (int64_t run = tile_; run < padded_; run *= 2) {
      for (int64_t distance = run; distance >= tile_; distance /= 2) {
        fusion_.Launch(across_tiles,
                       {distance, distance == run ? 2 * run - 1 : distance});
      }
      fusion_.Launch(2 * run < padded_
                         ? within_tiles
                         : AddTileKernel(/*is_first=*/false, /*is_last=*/true));
    }
  }

 private:
  std::span<const Array> Scratch(const FusionKernel& kernel) const {
    return std::span(kernel.scratch).last(types_.size());
  }

  // The lower place of `pair`, whose places differ in the bit `distance`.
  static Value LowerPlace(const Value& pair, const Value& distance) {
    return pair + (pair & -distance);
  }

  void Order(KernelBuilder& b, std::span<const Array> arrays, const Index& low,
             const Index& high) const {
    const Values first = LoadEntry(b, arrays, low);
    const Values second = LoadEntry(b, arrays, high);
    const Value in_order = problem_.precedes(b, first, second);
    const Value out_of_order = problem_.precedes(b, second, first);
    const Value swaps = Select(in_order != out_of_order, out_of_order,
                               second.back() < first.back());
    StoreEntry(b, arrays, low, Select(swaps, second, first));
    StoreEntry(b, arrays, high, Select(swaps, first, second));
  }

  // One step for all pairs: the scalars are the distance and the partner's
  // mask.
  int AddExchangeKernel() {
    return fusion_.AddLoopKernel(
        problem_.rows * padded_ / 2, 1,
        [&](FusionKernel& kernel, const Index& pair) {
          KernelBuilder& b = kernel.b;
          const ElementType type = types_.back();
          const Value low =
              LowerPlace(Cast(b.Compute(pair % (padded_ / 2)), type),
                         Cast(b.ScalarArgument(0), type));
          const Value high = low ^ Cast(b.ScalarArgument(1), type);
          const Index row = pair / (padded_ / 2) * problem_.length;
          b.If(high < problem_.length, [&] {
            Order(b, Scratch(kernel), row + b.AsIndex(low, problem_.length),
                  row + b.AsIndex(high, problem_.length));
          });
        },
        /*scalar_count=*/2);
  }

  // The first kernel sorts each tile. Later ones finish a merge within it.
  int AddTileKernel(bool is_first, bool is_last) {
    const int threads =
        std::min<int64_t>(fusion_.target().threads_per_block, tile_ / 2);
    return fusion_.AddKernel(
        CeilDiv(problem_.rows * padded_, tile_), threads,
        [&](FusionKernel& kernel) {
          KernelBuilder& b = kernel.b;
          std::vector<Array> tile;
          tile.reserve(types_.size());
          for (const ElementType type : types_) {
            tile.push_back(b.Shared(type, tile_));
          }

          ForEachEntry(
              b, [&](const Index& slot, const Index& row, const Index& i) {
                Values entry = is_first ? problem_.load(kernel, row, i)
                                        : LoadEntry(b, Scratch(kernel),
                                                    row * problem_.length + i);
                if (is_first) {
                  entry.push_back(Cast(b.Compute(i), types_.back()));
                }
                StoreEntry(b, tile, slot, entry);
              });
          b.Barrier();
          const int levels = Log2(std::min(tile_, padded_));
          if (is_first) {
            b.For(levels, [&](const Index& level) {
              Merge(b, tile, level, /*mirrors=*/true);
            });
          } else {
            Merge(b, tile, levels - 1, /*mirrors=*/false);
          }
          ForEachEntry(b, [&](const Index& slot, const Index& row,
                              const Index& i) {
            const Values entry = LoadEntry(b, tile, slot);
            if (is_last) {
              problem_.store(kernel, row, i, entry,
                             b.AsIndex(entry.back(), problem_.length));
            } else {
              StoreEntry(b, Scratch(kernel), row * problem_.length + i, entry);
            }
          });
        });
  }

  // Runs `visit` with the row and place of `slot`, unless that is padding.
  void IfReal(KernelBuilder& b, const Index& slot,
              absl::FunctionRef<void(const Index&, const Index&)> visit) const {
    const Index place = b.block() * tile_ + slot;
    b.IfBelow(place / padded_, problem_.rows, [&](const Index& row) {
      b.IfBelow(place % padded_, problem_.length,
                [&](const Index& i) { visit(row, i); });
    });
  }

  void ForEachEntry(
      KernelBuilder& b,
      absl::FunctionRef<void(const Index&, const Index&, const Index&)> visit)
      const {
    b.ForAcrossBlock(tile_, 1, [&](const Index& slot) {
      IfReal(b, slot,
             [&](const Index& row, const Index& i) { visit(slot, row, i); });
    });
  }

  // The steps at distances 2^level down to 1. When two sorted runs first meet,
  // each entry's partner is its mirror image.
  void Merge(KernelBuilder& b, std::span<const Array> tile, const Index& level,
             bool mirrors) const {
    b.For(level + 1, [&](const Index& step) {
      const Value distance = b.Int(ElementType::kS32, 1)
                             << b.Compute(level - step);
      const Value mask =
          mirrors ? Select(b.Compute(step) == 0, distance * 2 - 1, distance)
                  : distance;
      b.ForAcrossBlock(tile_ / 2, 1, [&](const Index& pair) {
        const Value low = LowerPlace(b.Compute(pair), distance);
        const Index high = b.AsIndex(low ^ mask, tile_);
        IfReal(b, high, [&](const Index&, const Index&) {
          Order(b, tile, b.AsIndex(low, tile_), high);
        });
      });
      b.Barrier();
    });
  }

  FusionEmitter& fusion_;
  const SortProblem& problem_;
  int64_t padded_;
  std::vector<ElementType> types_;
  int64_t tile_;
};

}  // namespace

void EmitSortingNetwork(FusionEmitter& fusion, const SortProblem& problem) {
  SortingNetwork(fusion, problem).Emit();
}

}  // namespace xla_gpu
