// Top-k: radix selection cuts each row down to a few candidates, which keep
// their order, and a stable sort finishes.
//
// If k is well below a tile, each block selects the best k of its own tile in
// shared memory, so that the input is read once. The same is done to the
// candidates until few are left. For a larger k, all blocks of a row select
// together.

#include "codegen/emitters/sorting/top_k.h"

#include <algorithm>
#include <vector>

#include "base/integer_math.h"
#include "codegen/emitters/sorting/candidates.h"
#include "codegen/emitters/sorting/row_selection.h"
#include "codegen/emitters/sorting/selection_tile.h"
#include "codegen/emitters/sorting/sort_problem.h"

namespace xla_gpu {
namespace {

using enum ElementType;

constexpr int kDigitBitsInTile = 8;
constexpr int64_t kSmallestTile = 2048;
// A tile is at least this many times k, so that candidates soon become few.
constexpr int64_t kLeastReduction = 4;
// Rows this short are sorted sooner than another kernel starts.
constexpr int64_t kShortRow = 1024;
// The same for a block of one thread, unless there are enough rows to repay it.
constexpr int64_t kShortSerialRow = 64;
constexpr int64_t kFewSerialElements = 32768;

// Each slot has a key, and up to a quarter of them are listed.
int64_t LargestOwnTile(const Target& target, const SortKey& key) {
  return TileThatFits(target,
                      4 * ByteWidth(OrderedKeyType(key)) + ByteWidth(kU16));
}

void SelectInTile(const RowPiece& piece, int lanes, const SortProblem& to,
                  const Index& first_kept) {
  KernelBuilder& b = piece.kernel.b;
  const SortKey& key = to.keys[0];
  const Value count = piece.WholeCount();
  SelectionTile tile = piece.Load(count, lanes);
  const Array words = b.Shared(OrderedKeyType(key), Threshold::kWords);
  Histogram histogram{.counts = b.Shared(kU32, 1 << kDigitBitsInTile),
                      .digit_bits = kDigitBitsInTile};
  histogram.Clear(b);
  b.If(b.InRange(b.thread(), 1), [&] {
    Threshold::Initial(b, words.type, Min(count, to.kept)).Store(b, words, 0);
  });
  b.Barrier();
  b.For(CeilDiv(key.bits, kDigitBitsInTile), [&](const Index& digit) {
    const Threshold threshold = Threshold::Load(b, words, 0);
    b.If(threshold.is_settled == 0, [&] {
      histogram.shift = ShiftOf(b.Compute(digit), kDigitBitsInTile, key);
      tile.CountTies(threshold, histogram);
      b.Barrier();
      histogram.Narrow(b, threshold, words, 0);
      b.Barrier();
    });
  });
  const Threshold threshold = Threshold::Load(b, words, 0);
  tile.Compact(
      threshold, to.kept,
      [&](const Value&, const Value&) { return threshold.wanted; },
      [&](const Index& number, const Index& slot, const Value& ordered) {
        piece.Keep(to, first_kept + number, slot, ordered);
      });
}

// Turns `problem` into that of the best k of each tile.
EmitKernels PlanSelectionInTiles(FusionEmitter& fusion, SortProblem& problem) {
  const Target& target = fusion.target();
  const SortProblem from = problem;
  const int64_t k = from.kept;
  // Small tiles fill the device, and large ones may save a level.
  const int64_t wanted = std::min(
      LargestOwnTile(target, from.keys[0]),
      std::max({kSmallestTile, 2 * kLeastReduction * k,
                from.rows * from.length / target.blocks_to_fill,
                CeilDiv(from.length, std::max<int64_t>(kShortRow / k, 1))}));
  const int64_t tile =
      RoundUp(CeilDiv(from.length, CeilDiv(from.length, wanted)),
              std::max(target.threads_per_block, target.vector_bytes));
  const int64_t tiles = CeilDiv(from.length, tile);
  problem = Candidates(
      fusion, from,
      (tiles - 1) * k + std::min(k, from.length - (tiles - 1) * tile));
  return [&fusion, from, to = problem, tile, tiles] {
    fusion.Launch(fusion.AddKernel(
        from.rows * tiles, fusion.target().threads_per_block,
        [&](FusionKernel& kernel) {
          const Index number = kernel.b.block() % tiles;
          SelectInTile(
              RowPiece(kernel, from, kernel.b.block() / tiles, number, tile),
              LanesForKeys(fusion, from, tile), to, number * to.kept);
        }));
  };
}

SortProblem AsSortProblem(const Instruction& top_k) {
  const Shape& shape = top_k.operand(0)->shape();
  const auto& attrs = top_k.attrs<TopKAttrs>();
  SortColumn values = SortColumn::Of(*top_k.operand(0));
  values.is_compared = true;
  values.result = {FusionArray::Kind::kOutput, kValues};
  return {.rows = shape.element_count() / shape.dims().back(),
          .length = shape.dims().back(),
          .kept = attrs.k,
          .columns = {values,
                      {.type = kS32,
                       .is_place = true,
                       .result = {FusionArray::Kind::kOutput, kPlaces}}},
          .keys = {{.operand = kValues,
                    .type = shape.type(),
                    .bits = shape.type() == kPred ? 1 : BitWidth(shape.type()),
                    .descending = attrs.largest}}};
}

}  // namespace

void EmitTopK(FusionEmitter& fusion, const Instruction& top_k) {
  const Target& target = fusion.target();
  SortProblem problem = AsSortProblem(top_k);
  const int64_t k = problem.kept;
  const int64_t short_row =
      target.threads_per_block == 1 &&
              problem.rows * problem.length > kFewSerialElements
          ? kShortSerialRow
          : kShortRow;
  std::vector<EmitKernels> steps;
  if (problem.length > std::max(short_row, 2 * k)) {
    if (k * kLeastReduction <= LargestOwnTile(target, problem.keys[0])) {
      while (problem.length > std::max(short_row, k)) {
        steps.push_back(PlanSelectionInTiles(fusion, problem));
      }
    } else {
      steps.push_back(PlanSelectionInRows(fusion, problem));
    }
  }
  steps.push_back(PlanSort(fusion, problem));
  for (const EmitKernels& step : steps) step();
}

}  // namespace xla_gpu
