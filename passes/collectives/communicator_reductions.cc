#include "passes/collectives/communicator_reductions.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "hlo/collectives.h"
#include "hlo/math/array.h"
#include "hlo/patterns/heroes.h"
#include "passes/collectives/rebuild.h"
#include "passes/inlining.h"

namespace xla_gpu {
namespace {

using enum ElementType;
using enum Opcode;
using math::Array;

// More rows than this are first combined in pairs, which keeps the code short.
constexpr int64_t kMostRowsInTurn = 16;

const std::vector<Dims>& GroupsOf(const Instruction& op) {
  return op.attrs<CollectiveAttrs>().replica_groups.lists;
}

// Turns the bits of a float into an integer of the same order, and back.
Array FlipIfNegative(const Array& bits) {
  const int64_t highest =
      std::numeric_limits<int64_t>::max() >> (64 - BitWidth(bits.type()));
  return Select(bits < 0, bits ^ highest, bits);
}

// The extreme keys are those of NaNs.
Array ExtremeOfFloats(const Instruction& op, const Array& narrow,
                      Opcode combiner) {
  const Array x = Convert(narrow, narrow.type() == kF64 ? kF64 : kF32);
  const int bits = BitWidth(x.type());
  const int64_t highest = std::numeric_limits<int64_t>::max() >> (64 - bits);
  const Array keys =
      Select(IsNan(x), combiner == kMaximum ? highest : ~highest,
             FlipIfNegative(Bitcast(x, IntegerType(bits, /*is_signed=*/true))));
  return Bitcast(FlipIfNegative(Rebuild(op, keys, combiner)), x.type());
}

// `op` by way of one that a communicator runs, in some type; `op` itself if it
// is such a one; or nothing.
std::optional<Array> ByCommunicator(Instruction& op, const Array& x,
                                    Opcode combiner) {
  const ElementType type = x.type();
  const bool is_extreme = combiner == kMaximum || combiner == kMinimum;
  if (type == kPred) {
    if (combiner == kAdd || combiner == kXor) return std::nullopt;
    const bool is_any = combiner == kOr || combiner == kMaximum;
    return Rebuild(op, Convert(x, kU8), is_any ? kMaximum : kMinimum);
  }
  if (!is_extreme && combiner != kAdd && combiner != kMultiply) {
    return std::nullopt;
  }
  if (IsComplex(type)) {
    if (combiner != kAdd) return std::nullopt;
    return x.With(RebuildOnParts(op, kAdd));
  }
  const int bits = BitWidth(type);
  if (IsFloat(type)) {
    if (is_extreme) return ExtremeOfFloats(op, x, combiner);
    if (bits < 16) return std::nullopt;
  } else if (bits < 8 || bits == 16) {
    const ElementType wide =
        IntegerType(bits < 8 ? 8 : 32, IsSignedInteger(type));
    return Rebuild(op, Convert(x, wide), combiner);
  }
  return x.With(&op);
}

Array Combine(const Computation& combiner, const Array& a, const Array& b) {
  HloBuilder builder = a.builder();
  return a.With(
      ApplyToArrays(builder, combiner, math::InstructionsOf({a, b}), a.dims()));
}

Array CombineRows(const Computation& combiner, Array rows) {
  while (rows.dim(0) > kMostRowsInTurn && rows.dim(0) % 2 == 0) {
    Dims dims = rows.dims();
    dims[0] /= 2;
    dims.insert(dims.begin() + 1, 2);
    const Array pairs = Reshape(rows, dims);
    const Array left = Element(pairs, 1, 0);
    rows = Combine(combiner, left, Element(pairs, 1, 1));
  }
  Array total = Element(rows, 0, 0);
  for (int64_t i = 1; i < rows.dim(0); ++i) {
    total = Combine(combiner, total, Element(rows, 0, i));
  }
  return total;
}

// What each member of the group has for this one, a row for each.
Array FetchRows(const Instruction& op, const Array& x) {
  const Dims rows = Join({std::ssize(GroupsOf(op)[0])}, op.shape().dims());
  const bool gathers = op.opcode() == kAllReduce;
  const Array sent = Reshape(x, gathers ? Join({1}, x.dims()) : rows);
  return x.With(x.builder().Add(gathers ? kAllGather : kAllToAll,
                                Shape(x.type(), rows), {sent.instruction()},
                                AmongRanks(GroupsOf(op), {0})));
}

// An all-gather needs groups of one size. So the members broadcast in turn, and
// a group that has run out sits the round out and gets zeros.
Array CombineInTurn(const Instruction& op, const Array& x) {
  std::vector<Dims> groups = GroupsOf(op);
  HloBuilder builder(op);
  const auto from_first = [&](const Array& sent) {
    return sent.With(builder.Add(kCollectiveBroadcast, sent.shape(),
                                 {sent.instruction()}, AmongRanks(groups)));
  };
  const Array yes = x.With(builder.Constant(Literal::IntScalar(kPred, 1)));
  Array total = from_first(x);
  for (size_t turn = 1;; ++turn) {
    std::erase_if(groups,
                  [&](const Dims& ranks) { return ranks.size() <= turn; });
    if (groups.empty()) return total;
    for (Dims& ranks : groups) std::swap(ranks[0], ranks[turn]);
    const Array takes_part = from_first(yes);
    total =
        Select(takes_part, Combine(*op.callee(), total, from_first(x)), total);
  }
}

}  // namespace

absl::StatusOr<Instruction*> ToCommunicatorReduction(Instruction& op,
                                                     PassContext& context) {
  const Computation& combiner = *op.callee();
  const Array x = math::OperandsOf(op)[0];
  const ElementType type = combiner.root()->shape().type();
  if (x.type() != type || op.shape().type() != type) {
    return Convert(Rebuild(op, Convert(x, type)), op.shape().type())
        .instruction();
  }
  if (const std::optional<Opcode> plain = PlainCombiner(combiner)) {
    if (const std::optional<Array> result = ByCommunicator(op, x, *plain)) {
      return result->instruction() == &op
                 ? nullptr
                 : Convert(*result, type).instruction();
    }
  }
  if (!IsScalarFunction(combiner)) {
    return ErrorAt(
        op,
        absl::StrCat("cannot compile ", OpcodeName(op.opcode()), " %",
                     op.name(), ": %", combiner.name(),
                     " does more than element-wise work on scalars. Use an "
                     "all-gather, and combine its rows."),
        absl::StatusCode::kUnimplemented);
  }
  context.remarks.push_back(
      {op.location(),
       absl::StrCat("each device fetches all the operands of this ",
                    OpcodeName(op.opcode()), ": a communicator cannot combine ",
                    ElementTypeName(type), " as %", combiner.name(), " does")});
  const bool are_even =
      std::ranges::all_of(GroupsOf(op), [&](const Dims& ranks) {
        return ranks.size() == GroupsOf(op)[0].size();
      });
  return (are_even ? CombineRows(combiner, FetchRows(op, x))
                   : CombineInTurn(op, x))
      .instruction();
}

}  // namespace xla_gpu
