#include "codegen/emitters/sorting/candidates.h"

#include <algorithm>
#include <numeric>

namespace xla_gpu {
namespace {

// A tile's counts must fit 16 bits.
constexpr int64_t kLargestTile = 32768;
// Shared memory for what does not grow with the tile.
constexpr int64_t kSmallArraysBytes = 2048;

}  // namespace

int64_t TileThatFits(const Target& target, int64_t quarter_bytes) {
  const int64_t slots =
      4 * (target.shared_bytes_per_block - kSmallArraysBytes) / quarter_bytes;
  return std::min(kLargestTile, slots) / target.threads_per_block *
         target.threads_per_block;
}

int LanesForKeys(const FusionEmitter& fusion, const SortProblem& from,
                 int64_t tile) {
  const int most =
      fusion.target().vector_bytes / ByteWidth(OrderedKeyType(from.keys[0]));
  return fusion.LanesFor(std::gcd(std::gcd(from.length, tile), most));
}

Value ShiftOf(const Value& digit, int digit_bits, const SortKey& key) {
  return Max(-(digit + 1) * digit_bits + key.bits, 0);
}

SortProblem Candidates(FusionEmitter& fusion, SortProblem problem,
                       int64_t length) {
  problem.length = length;
  for (SortColumn& column : problem.columns) {
    column = {.type = column.type,
              .stored = FusionArray::NewScratch(fusion, column.type,
                                                problem.rows * length),
              .is_compared = column.is_compared,
              .result = column.result};
  }
  return problem;
}

Value RowPiece::WholeCount() const {
  return Min(kernel.b.Compute(from.length - first), size);
}

SelectionTile RowPiece::Load(const Value& count, int lanes) const {
  const SortKey& key = from.keys[0];
  SelectionTile tile(kernel.b, OrderedKeyType(key), size, count);
  tile.Fill(lanes, [&](const Index& slot) {
    return ToOrderedKey(key, from.columns[kValues].Load(
                                 kernel, row * from.length, first + slot));
  });
  return tile;
}

void RowPiece::Keep(const SortProblem& to, const Index& i, const Index& slot,
                    const Value& key) const {
  const Index at = row * to.length + i;
  kernel.b.Store(to.columns[kValues].stored.In(kernel), at,
                 FromOrderedKey(from.keys[0], key));
  kernel.b.Store(
      to.columns[kPlaces].stored.In(kernel), at,
      from.columns[kPlaces].Load(kernel, row * from.length, first + slot));
}

}  // namespace xla_gpu
