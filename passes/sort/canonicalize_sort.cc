#include "passes/sort/canonicalize_sort.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "hlo/patterns/sort_keys.h"
#include "passes/building.h"
#include "passes/inlining.h"
#include "passes/rewrite.h"
#include "passes/sort/rows.h"

namespace xla_gpu {
namespace {

constexpr size_t kMostCarriedPayloads = 2;

int64_t LengthOf(const Instruction& sort) {
  return sort.operand(0)->shape().dim(sort.attrs<SortAttrs>().dimensions[0]);
}

// The comparator of `sort` for `operands`, which start with those `carried`.
Computation* ComparatorFor(const Instruction& sort, const Dims& carried,
                           const std::vector<Instruction*>& operands) {
  const Computation& old = *sort.callee();
  Computation* comparator = AddComparator(sort, old.name(), operands);
  std::vector<Instruction*> arguments(old.parameters().size());
  for (size_t i = 0; i < 2 * carried.size(); ++i) {
    arguments[2 * carried[i / 2] + i % 2] = comparator->parameter(i);
  }
  comparator->set_root(InlineComputation(old, arguments, *comparator));
  return comparator;
}

// `x` with `dimension` last. An iota stays one, which a sort need not read.
Instruction* AsRows(HloBuilder& b, Instruction* x, int64_t dimension) {
  Instruction* rows = ToMinor(b, x, dimension);
  return CountsAlong(*x, dimension)
             ? b.Iota(rows->shape(), rows->shape().rank() - 1)
             : rows;
}

Instruction* Canonicalize(Instruction& sort) {
  if (sort.opcode() != Opcode::kSort) return nullptr;
  HloBuilder b(sort);
  std::vector<Instruction*> results(sort.operands().begin(),
                                    sort.operands().end());
  const int64_t dimension = sort.attrs<SortAttrs>().dimensions[0];
  const int64_t minor = results[0]->shape().rank() - 1;
  const auto used = UsedResults(sort);
  Dims carried;
  Dims payloads;
  for (int64_t i = 0; i < sort.operand_count(); ++i) {
    if (IsCompared(sort, i)) {
      carried.push_back(i);
    } else if (!used[i].empty()) {
      payloads.push_back(i);
    }
  }
  if (LengthOf(sort) <= 1 || carried.empty()) {
    return b.FromLeaves(sort.shape(), results);
  }
  if (LengthOf(sort) <= kLongestShortRow ||
      payloads.size() <= kMostCarriedPayloads) {
    carried = Join(carried, std::exchange(payloads, {}));
  }
  if (dimension == minor && carried.size() == results.size()) return nullptr;

  std::vector<Instruction*> operands;
  for (const int64_t i : carried) {
    operands.push_back(AsRows(b, results[i], dimension));
  }
  if (!payloads.empty()) {
    operands.push_back(b.Iota(
        operands[0]->shape().WithType(PlaceType(LengthOf(sort))), minor));
  }
  const std::vector<Instruction*> sorted =
      StableSort(b, operands, minor, ComparatorFor(sort, carried, operands));
  for (size_t i = 0; i < carried.size(); ++i) {
    results[carried[i]] = FromMinor(b, sorted[i], dimension);
  }
  for (const int64_t i : payloads) {
    results[i] = FromMinor(
        b, TakeAlongRows(b, AsRows(b, results[i], dimension), sorted.back()),
        dimension);
  }
  return b.FromLeaves(sort.shape(), results);
}

void RemarkIfMerged(const Instruction& sort, PassContext& context) {
  if (sort.opcode() != Opcode::kSort || LengthOf(sort) <= kLongestShortRow) {
    return;
  }
  const int bits = TotalBits(MatchSortKeys(sort));
  if (bits > 0 && bits <= kMostRadixKeyBits) return;
  context.remarks.push_back(
      {sort.location(),
       absl::StrCat(
           "this sort merges, which is slower than a radix sort, because ",
           bits == 0
               ? "its comparator does not order by keys. Compare f(a) with "
                 "f(b), and all floats but the last in total order."
               : absl::StrCat("its keys have ", bits, " bits. Use at most ",
                              kMostRadixKeyBits, "."))});
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  return RewriteInstructions(module, [&](Instruction& instruction) {
    Instruction* replacement = Canonicalize(instruction);
    if (replacement == nullptr) RemarkIfMerged(instruction, context);
    return replacement;
  });
}

}  // namespace

const Pass kCanonicalizeSortPass = {
    "canonicalize-sort", "Sort contiguous rows, and carry few payloads", Run};

}  // namespace xla_gpu
