#include "passes/sort/sort_to_top_k.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "hlo/builder.h"
#include "hlo/patterns/sort_keys.h"
#include "passes/inlining.h"
#include "passes/sort/rows.h"

namespace xla_gpu {
namespace {

// Shorter rows are sorted in less time than it takes to gather their payloads.
constexpr int64_t kShortestRow = 256;

struct SliceOfResult {
  int64_t result;
  const Instruction* reverse;  // Between the two, or null.
  Instruction* slice;

  bool IsMirrored(int64_t dimension) const {
    return reverse != nullptr &&
           std::ranges::count(reverse->dimensions(), dimension) != 0;
  }
};

// All uses of `sort`; none if any is not a slice.
std::vector<SliceOfResult> SlicesOf(Instruction& sort) {
  std::vector<SliceOfResult> slices;
  bool are_all = true;
  const auto add = [&](int64_t result, const Instruction* reverse,
                       Instruction* user) {
    are_all &= user->opcode() == Opcode::kSlice;
    slices.push_back({result, reverse, user});
  };
  const Instruction* root = sort.parent()->root();
  const auto results = UsedResults(sort);
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    for (const Instruction* result : results[i]) {
      are_all &= result != root;
      for (Instruction* user : result->users()) {
        if (user->opcode() != Opcode::kReverse || user == root) {
          add(i, nullptr, user);
          continue;
        }
        for (Instruction* next : user->users()) add(i, user, next);
      }
    }
  }
  return are_all ? slices : std::vector<SliceOfResult>();
}

// Each element's `key`, for a comparison in total order.
Instruction* KeysOf(HloBuilder& b, const Instruction& sort,
                    const SortKey& key) {
  const Dims& dims = sort.operand(0)->shape().dims();
  const std::vector<Instruction*>& steps = sort.callee()->instructions();
  Computation* function =
      sort.parent()->parent()->CloneComputation(*sort.callee());
  function->set_root(
      function->instructions()[std::ranges::find(steps, key.value) -
                               steps.begin()]);
  std::vector<Instruction*> arguments;
  for (Instruction* operand : sort.operands()) {
    arguments.insert(arguments.end(), 2, operand);
  }
  Instruction* keys = ApplyToArrays(b, *function, arguments, dims);
  if (!key.is_partial_order) return keys;
  const auto splat = [&](double x) {
    return b.Splat(Literal::FloatScalar(key.type, x), dims);
  };
  return b.Select(
      b.Compare(Comparison::kNe, keys, keys),
      splat(std::numeric_limits<double>::quiet_NaN()),
      b.Select(b.Compare(Comparison::kEq, keys, splat(0)), splat(0), keys));
}

Instruction* Reverse(HloBuilder& b, Instruction* x, const Dims& dimensions) {
  return b.Add(Opcode::kReverse, x->shape(), {x}, DimensionsAttrs{dimensions});
}

// The first or the last `k` elements of each of the sort's results.
std::vector<Instruction*> SelectEnd(HloBuilder& b, const Instruction& sort,
                                    const SortKey& key, int64_t k, bool last) {
  const int64_t dimension = sort.attrs<SortAttrs>().dimensions[0];
  Instruction* keys = KeysOf(b, sort, key);
  Instruction* rows = ToMinor(b, keys, dimension);
  const int64_t length = rows->shape().dims().back();
  const auto oriented = [&](Instruction* x) {
    return last ? Reverse(b, x, {x->shape().rank() - 1}) : x;
  };
  Dims dims = rows->shape().dims();
  dims.back() = k;
  const std::vector<Instruction*> top = b.Leaves(b.Add(
      Opcode::kTopK,
      Shape::Tuple({Shape(key.type, dims), Shape(ElementType::kS32, dims)}),
      {oriented(rows)}, TopKAttrs{.k = k, .largest = key.descending != last}));
  Instruction* places = oriented(top[1]);
  if (last) {
    places = b.Binary(
        Opcode::kSubtract,
        b.Splat(Literal::IntScalar(ElementType::kS32, length - 1), dims),
        places);
  }
  std::vector<Instruction*> ends;
  for (Instruction* operand : sort.operands()) {
    Instruction* end =
        operand == keys ? oriented(top[0])
        : CountsAlong(*operand, dimension)
            ? b.Convert(places, operand->shape().type())
            : TakeAlongRows(b, ToMinor(b, operand, dimension), places);
    ends.push_back(FromMinor(b, end, dimension));
  }
  return ends;
}

bool ReplaceSlices(Instruction& sort) {
  const int64_t dimension = sort.attrs<SortAttrs>().dimensions[0];
  const int64_t length = sort.operand(0)->shape().dim(dimension);
  if (length < kShortestRow || PlaceType(length) != ElementType::kS32 ||
      sort.shape().byte_size() == 0 || !IsScalarFunction(*sort.callee())) {
    return false;
  }
  const std::vector<SliceOfResult> slices = SlicesOf(sort);
  int64_t first_count = 0;
  int64_t last_count = 0;
  for (const SliceOfResult& use : slices) {
    const SliceRange range = use.slice->attrs<SliceAttrs>().slice[dimension];
    const bool is_mirrored = use.IsMirrored(dimension);
    first_count =
        std::max(first_count, is_mirrored ? length - range.start : range.limit);
    last_count =
        std::max(last_count, is_mirrored ? range.limit : length - range.start);
  }
  const int64_t k = std::min(first_count, last_count);
  if (k == 0 || 2 * k > length) return false;
  const std::vector<SortKey> keys = MatchSortKeys(sort);
  if (keys.size() != 1) return false;

  HloBuilder b(sort);
  const bool last = last_count < first_count;
  const std::vector<Instruction*> ends = SelectEnd(b, sort, keys[0], k, last);
  for (const SliceOfResult& use : slices) {
    std::vector<SliceRange> ranges = use.slice->attrs<SliceAttrs>().slice;
    if (last != use.IsMirrored(dimension)) {
      ranges[dimension].start -= length - k;
      ranges[dimension].limit -= length - k;
    }
    Instruction* end = ends[use.result];
    if (use.reverse != nullptr) {
      end = Reverse(b, end, use.reverse->dimensions());
    }
    sort.parent()->ReplaceUses(use.slice, b.Slice(end, ranges));
  }
  return true;
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  bool changed = false;
  for (Computation* computation : module.Computations()) {
    for (Instruction* instruction : std::vector(computation->instructions())) {
      if (instruction->opcode() == Opcode::kSort) {
        changed |= ReplaceSlices(*instruction);
      }
    }
  }
  return changed;
}

}  // namespace

const Pass kSortToTopKPass = {
    "sort-to-top-k", "Turn a sort of which one end is used into topk", Run};

}  // namespace xla_gpu
