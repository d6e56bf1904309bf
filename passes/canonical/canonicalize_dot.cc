#include "passes/canonical/canonicalize_dot.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "hlo/patterns/contraction.h"
#include "hlo/patterns/dot_side.h"
#include "hlo/patterns/problems.h"
#include "passes/rewrite.h"
#include "target/contraction_tiles.h"

namespace xla_gpu {
namespace {

// A reduction reads the larger operand once for each of these rows, which is
// cheap as long as that stays in the cache.
constexpr int64_t kFewRows = 4;
constexpr int64_t kCachedBytes = 8 << 20;
constexpr int64_t kShortestSharedSum = 64;

// With an array of the class of the result's type.
DotSide SideOf(HloBuilder& builder, const Instruction& dot, int64_t which) {
  DotSide side(dot, which);
  side.array = ConvertToClassOf(builder, side.array, dot.shape().type());
  return side;
}

Instruction* AsMatrices(HloBuilder& builder, const DotSide& side,
                        const Dims& rows, const Dims& columns) {
  return builder.Reshape(
      builder.Transpose(side.array, Join(side.batch, rows, columns)),
      {side.SizeOf(side.batch), side.SizeOf(rows), side.SizeOf(columns)});
}

// The same side, read from before a transpose, which a convert may follow.
DotSide Untransposed(HloBuilder& builder, DotSide side) {
  const Instruction* source = side.array;
  if (source->opcode() == Opcode::kConvert) source = source->operand(0);
  if (source->opcode() != Opcode::kTranspose) return side;
  side.array = builder.Convert(source->operand(0), side.array->shape().type());
  for (Dims* dims : {&side.batch, &side.contracting, &side.free}) {
    *dims = Pick(source->dimensions(), *dims);
  }
  return side;
}

// Numbers the loops of a dot: those over the result's dimensions, and then the
// contracted ones. Gives the loop of each dimension of `side`.
Dims LoopsOf(const DotSide& side, int64_t first_free, int64_t result_rank) {
  Dims loops(side.array->shape().rank());
  for (size_t i = 0; i < side.batch.size(); ++i) loops[side.batch[i]] = i;
  for (size_t i = 0; i < side.free.size(); ++i) {
    loops[side.free[i]] = first_free + i;
  }
  for (size_t i = 0; i < side.contracting.size(); ++i) {
    loops[side.contracting[i]] = result_rank + i;
  }
  return loops;
}

Instruction* MultiplyAndReduce(HloBuilder& builder, const Shape& result,
                               const DotSide& lhs, const DotSide& rhs) {
  const int64_t rank = result.rank();
  const Dims lhs_loops = LoopsOf(lhs, lhs.batch.size(), rank);
  const Dims rhs_loops = LoopsOf(rhs, lhs.batch.size() + lhs.free.size(), rank);
  const Dims loop_sizes =
      Join(result.dims(), Pick(lhs.array->shape().dims(), lhs.contracting));

  // The product's dimensions, as loops. They follow the largest array, so that
  // it is not transposed: the result if nothing is summed, else an operand.
  Dims order = AllDims(loop_sizes.size());
  if (lhs.SizeOf(lhs.contracting) > 1) {
    const Dims& larger =
        lhs.SizeOf(lhs.free) >= rhs.SizeOf(rhs.free) ? lhs_loops : rhs_loops;
    order = Join(OtherDims(loop_sizes.size(), larger), larger);
  }
  const Dims position = InversePermutation(order);

  ElementType type = AccumulatorType(result.type());
  if (lhs.array->shape().type() == ElementType::kF64 ||
      rhs.array->shape().type() == ElementType::kF64) {
    type = ElementType::kF64;
  }
  const auto spread = [&](const DotSide& side, const Dims& loops) {
    // A broadcast keeps the order of dimensions, so a transpose comes first.
    Dims mapping = Pick(position, loops);
    Dims ascending = AllDims(mapping.size());
    std::ranges::sort(ascending, {}, [&](int64_t d) { return mapping[d]; });
    return builder.Broadcast(
        builder.Transpose(builder.Convert(side.array, type), ascending),
        Pick(loop_sizes, order), Pick(mapping, ascending));
  };
  const bool is_pred = type == ElementType::kPred;
  Instruction* x = spread(lhs, lhs_loops);
  Instruction* y = spread(rhs, rhs_loops);
  Instruction* product =
      builder.Binary(is_pred ? Opcode::kAnd : Opcode::kMultiply, x, y);

  Dims reduced;
  Dims kept_loops;
  for (size_t d = 0; d < order.size(); ++d) {
    if (order[d] >= rank) {
      reduced.push_back(d);
    } else {
      kept_loops.push_back(order[d]);
    }
  }
  Instruction* sum = builder.Reduce(
      {product}, {builder.Constant(Literal(Shape::Scalar(type)))}, reduced,
      builder.BinaryComputation(is_pred ? Opcode::kOr : Opcode::kAdd, type));
  return builder.Transpose(builder.Convert(sum, result.type()),
                           InversePermutation(kept_loops));
}

// Whether tiles would leave most of their threads idle.
bool SuitsReduction(const Instruction& dot, const DotSide& lhs,
                    const DotSide& rhs, const Target& target) {
  const KernelProblem problem{.left = lhs.array->shape().type(),
                              .right = rhs.array->shape().type(),
                              .result = dot.shape().type(),
                              .m = lhs.SizeOf(lhs.free),
                              .n = rhs.SizeOf(rhs.free),
                              .k = lhs.SizeOf(lhs.contracting)};
  if (problem.k <= 1 || problem.result == ElementType::kPred) return true;
  if (!ConfigTextOf(dot).empty()) return false;
  if (problem.m == 1 || problem.n == 1) return true;
  return target.warp_size > 1 && std::min(problem.m, problem.n) <= kFewRows &&
         problem.k >= kShortestSharedSum &&
         std::max(lhs.array->shape().byte_size(),
                  rhs.array->shape().byte_size()) <= kCachedBytes &&
         PreferredIntrinsic(problem, target) == nullptr;
}

// An algorithm that is finer than TF32 asks for the highest precision.
std::vector<Precision> PrecisionOf(const Instruction& dot) {
  const std::string_view algorithm = dot.annotation(kAlgorithmAnnotation);
  if (algorithm.empty() || algorithm == "unset" ||
      algorithm == "dot_tf32_tf32_f32" || RoundingTypeOf(dot)) {
    return dot.attrs<DotAttrs>().operand_precision;
  }
  return {Precision::kHighest, Precision::kHighest};
}

Instruction* Canonicalize(Instruction& dot, const Target& target) {
  if (dot.opcode() != Opcode::kDot) return nullptr;
  HloBuilder builder(dot);
  const auto& attrs = dot.attrs<DotAttrs>();
  const ElementType type = dot.shape().type();
  const DotSide lhs = SideOf(builder, dot, 0);
  const DotSide rhs = SideOf(builder, dot, 1);
  if (SuitsReduction(dot, lhs, rhs, target)) {
    return MultiplyAndReduce(builder, dot.shape(), Untransposed(builder, lhs),
                             Untransposed(builder, rhs));
  }
  const DotAttrs canonical = {{0}, {2}, {0}, {1}, PrecisionOf(dot)};
  Instruction* a = AsMatrices(builder, lhs, lhs.free, lhs.contracting);
  Instruction* b = AsMatrices(builder, rhs, rhs.contracting, rhs.free);
  if (attrs == canonical && a == dot.operand(0) && b == dot.operand(1)) {
    return nullptr;
  }
  const Dims sizes = {lhs.SizeOf(lhs.batch), lhs.SizeOf(lhs.free),
                      rhs.SizeOf(rhs.free)};
  Instruction* product =
      builder.Add(Opcode::kDot, Shape(type, sizes), {a, b}, canonical);
  product->SetAnnotation(kAlgorithmAnnotation,
                         std::string(dot.annotation(kAlgorithmAnnotation)));
  return builder.Reshape(product, dot.shape().dims());
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  return RewriteInstructions(module, [&](Instruction& dot) {
    return Canonicalize(dot, context.target);
  });
}

}  // namespace

bool BecomesReduction(const Instruction& dot, const Target& target) {
  return SuitsReduction(dot, DotSide(dot, 0), DotSide(dot, 1), target);
}

const Pass kCanonicalizeDotPass = {
    "canonicalize-dot",
    "Turn each dot into a batch of matrix products, or a reduction", Run};

}  // namespace xla_gpu
