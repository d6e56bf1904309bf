#include "passes/libraries/arrange.h"

#include <algorithm>

#include "base/integer_math.h"
#include "hlo/builder.h"
#include "hlo/patterns/contraction.h"
#include "passes/libraries/convolution_form.h"
#include "target/libraries/support.h"

namespace xla_gpu {
namespace {

// Rows of this many results stay aligned when they are narrowed to 16 bits.
constexpr int64_t kResultColumnMultiple = kLibraryRowAlignment / 2;

Instruction* ArrangeDot(Instruction& dot) {
  Instruction* left = dot.operand(0);
  Instruction* right = dot.operand(1);
  const ElementType factors = left->shape().type();
  if (!NeedsRowsAlongK(factors) ||
      !LibraryMultiplies(factors, right->shape().type()) ||
      IsFloat(factors) != IsFloat(dot.shape().type()) ||
      BitWidth(dot.shape().type()) > 32 || !IsMatrixDot(dot)) {
    return nullptr;
  }
  const int64_t batch = dot.shape().dim(0);
  const int64_t m = dot.shape().dim(1);
  const int64_t columns = dot.shape().dim(2);
  const int64_t n = columns % kResultColumnMultiple == 0
                        ? columns
                        : RoundUp(columns, kLibraryRowAlignment);
  const int64_t k = RoundUp(left->shape().dim(2), kLibraryRowAlignment);
  const Dims swapped = {0, 2, 1};

  HloBuilder builder(dot);
  left = builder.PadTo(left, {batch, m, k});
  right = builder.PadTo(right, {batch, k, n});
  right = builder.Transpose(builder.Transpose(right, swapped), swapped);
  // The library would saturate an FP8 result, which a dot does not.
  ElementType sums = dot.shape().type();
  if (BitWidth(sums) < 16 || !IsFloat(sums)) {
    sums = IsFloat(sums) ? ElementType::kF32 : ElementType::kS32;
  }
  Instruction* arranged = builder.Add(Opcode::kDot, Shape(sums, {batch, m, n}),
                                      {left, right}, dot.attributes());
  dot.parent()->ReplaceUses(
      &dot, builder.Convert(builder.SliceInDim(arranged, 2, 0, columns),
                            dot.shape().type()));
  return arranged;
}

Instruction* ThroughChannelsLast(HloBuilder& builder, Instruction* x,
                                 const ConvolutionForm::Role& role) {
  const auto reverse = [&](Instruction* y) {
    return role.reversed.empty()
               ? y
               : builder.Add(Opcode::kReverse, y->shape(), {y},
                             DimensionsAttrs{role.reversed});
  };
  Dims order = role.order;
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return reverse(builder.Transpose(builder.Transpose(reverse(x), order),
                                   InversePermutation(order)));
}

Instruction* ArrangeConvolution(Instruction& convolution) {
  const absl::StatusOr<ConvolutionForm> form = FormOf(convolution);
  if (!form.ok()) return nullptr;
  HloBuilder builder(convolution);
  const auto& [lhs, rhs, result] = form->roles;
  Instruction* arranged =
      builder.Add(Opcode::kConvolution, convolution.shape(),
                  {ThroughChannelsLast(builder, convolution.operand(0), lhs),
                   ThroughChannelsLast(builder, convolution.operand(1), rhs)},
                  convolution.attributes());
  convolution.parent()->ReplaceUses(
      &convolution, ThroughChannelsLast(builder, arranged, result));
  return arranged;
}

}  // namespace

Instruction* ArrangeForLibrary(Instruction& product) {
  return product.opcode() == Opcode::kDot ? ArrangeDot(product)
                                          : ArrangeConvolution(product);
}

}  // namespace xla_gpu
