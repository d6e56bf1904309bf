#include <algorithm>
#include <cmath>
#include <vector>

#include "base/integer_math.h"
#include "tests/random_program/steps.h"
#include "tests/random_program/windows.h"

namespace xla_gpu::random_program {
namespace {

using enum ElementType;
using enum Opcode;

// Tames the factors of `terms` products, and returns a type that holds the sum.
ElementType PrepareProducts(Scope& scope, int64_t terms, Value& lhs,
                            Value& rhs) {
  ElementType type = lhs.type();
  if (!Rounds(type)) {
    return BitWidth(type) < 32 && scope.dice().Chance(50)
               ? IntegerType(32, IsSignedInteger(type))
               : type;
  }
  terms = std::max<int64_t>(terms, 1) * RealProducts(type);
  if (4 * terms > ExactLimit(type) || scope.dice().Chance(30)) {
    type = AccumulatorType(type);
  }
  // TF32 holds whole numbers up to this.
  constexpr double kLargestFactor = 2048;
  const double bound =
      std::min(std::sqrt(ExactLimit(type) / terms), kLargestFactor);
  lhs = scope.Tamed(lhs, bound);
  rhs = scope.Tamed(rhs, bound);
  return type;
}

void KeepProducts(Scope& scope, Instruction* sum, int64_t terms, Value lhs,
                  Value rhs) {
  scope.Keep(sum, Rounds(lhs.type())
                      ? terms * RealProducts(lhs.type()) * lhs.bound * rhs.bound
                      : kUnbounded);
}

std::vector<Precision> ChoosePrecisions(Dice& dice) {
  if (dice.Chance(70)) return {};
  return std::vector(2, dice.OneOf({Precision::kHigh, Precision::kHighest}));
}

bool AddsZeros(const WindowDim& w) {
  return w.pad_low > 0 || w.pad_high > 0 || w.lhs_dilate > 1;
}

}  // namespace

void AddDot(Scope& scope) {
  Dice& dice = scope.dice();
  Value lhs = scope.Any(1);
  if (lhs.type() == kPred) lhs = scope.Converted(lhs, dice.NumberType());
  const Dims order = dice.Shuffled(AllDims(lhs.rank()));
  const int64_t contracting =
      std::min<int64_t>(dice.OneOf({0, 1, 1, 1, 1, 1, 2}), lhs.rank());
  const int64_t batch =
      dice.Chance(35) ? dice.Between(0, lhs.rank() - contracting) : 0;
  DotAttrs a = {
      .lhs_batch_dims = Dims(order.begin(), order.begin() + batch),
      .lhs_contracting_dims = Dims(order.end() - contracting, order.end()),
      .operand_precision = ChoosePrecisions(dice)};
  const Dims batch_sizes = Pick(lhs.dims(), a.lhs_batch_dims);
  const Dims summed = Pick(lhs.dims(), a.lhs_contracting_dims);
  const Dims lhs_free = Pick(lhs.dims(), OtherDims(lhs.rank(), a.lhs_batch_dims,
                                                   a.lhs_contracting_dims));
  const int64_t terms = Product(summed);
  const int64_t largest = std::max<int64_t>(
      {Product(batch_sizes) * std::max(terms, Product(lhs_free)),
       lhs.shape().element_count() * kMaxElements / kMaxWork, 1});
  const Dims rhs_free =
      dice.Sizes(std::min<int64_t>(dice.OneOf({0, 1, 1, 1, 2}), 5 - lhs.rank()),
                 kMaxElements / largest);
  const Dims places =
      dice.Shuffled(AllDims(batch + contracting + rhs_free.size()));
  a.rhs_batch_dims.assign(places.begin(), places.begin() + batch);
  a.rhs_contracting_dims.assign(places.begin() + batch,
                                places.begin() + batch + contracting);
  const Dims rhs_dims =
      Pick(Join(batch_sizes, summed, rhs_free), InversePermutation(places));
  const Dims dims = Join(
      batch_sizes, lhs_free,
      Pick(rhs_dims,
           OtherDims(places.size(), a.rhs_batch_dims, a.rhs_contracting_dims)));
  // An empty operand can hide any size in its other dimensions.
  if (std::max(Product(dims), Product(rhs_dims)) > kMaxElements) return;
  Value rhs = scope.Shaped(lhs.type(), rhs_dims);
  const ElementType type = PrepareProducts(scope, terms, lhs, rhs);
  KeepProducts(scope,
               scope.builder().Add(kDot, Shape(type, dims), {lhs.x, rhs.x}, a),
               terms, lhs, rhs);
}

void AddConvolution(Scope& scope) {
  Dice& dice = scope.dice();
  ConvolutionAttrs a = {.operand_precision = ChoosePrecisions(dice)};
  const int64_t groups = dice.OneOf({1, 1, 1, 2, 3});
  (dice.Chance(70) ? a.feature_group_count : a.batch_group_count) = groups;
  const int64_t spatial_rank = dice.OneOf({0, 1, 1, 2, 2, 2, 3});
  const int64_t batch = dice.Between(1, 2);
  const int64_t features = dice.Size(33);
  const int64_t outputs = dice.Size(33) * groups;
  const Dims spatial = dice.Sizes(
      spatial_rank,
      std::min<int64_t>(
          100, 2000 / std::max<int64_t>({features * groups, outputs, 1})));
  // Each as batch or input feature, then feature or output feature, then space.
  const Dims input = Join(
      {batch * a.batch_group_count, features * a.feature_group_count}, spatial);
  Dims kernel = {features, outputs};
  Dims output = {batch, outputs};
  for (int64_t size : spatial) {
    WindowDim& w =
        a.window.emplace_back(ChooseWindowDim(dice, size, /*plain=*/false));
    w.rhs_reversal = dice.Chance(20);
    kernel.push_back(w.size);
    output.push_back(Places(size, w));
  }
  const int64_t terms = features * WindowElements(a.window);
  if (Product(output) > kMaxElements || Product(output) * terms > kMaxWork) {
    return;
  }

  const auto arrange = [&](const Dims& sizes, int64_t& first, int64_t& second,
                           Dims& rest) {
    const Dims places = dice.Shuffled(AllDims(sizes.size()));
    first = places[0];
    second = places[1];
    rest.assign(places.begin() + 2, places.end());
    return Pick(sizes, InversePermutation(places));
  };
  ConvolutionLabels& labels = a.dim_labels;
  Value lhs = scope.Shaped(dice.NumberType(),
                           arrange(input, labels.input_batch,
                                   labels.input_feature, labels.input_spatial));
  Value rhs = scope.Shaped(
      lhs.type(), arrange(kernel, labels.kernel_input_feature,
                          labels.kernel_output_feature, labels.kernel_spatial));
  const Dims dims = arrange(output, labels.output_batch, labels.output_feature,
                            labels.output_spatial);
  const ElementType type = PrepareProducts(scope, terms, lhs, rhs);
  // The evaluator skips padding, where kernels multiply it.
  if (scope.is_full() && std::ranges::any_of(a.window, AddsZeros)) {
    rhs = scope.Quantized(rhs, rhs.bound);
  }
  KeepProducts(
      scope,
      scope.builder().Add(kConvolution, Shape(type, dims), {lhs.x, rhs.x}, a),
      terms, lhs, rhs);
}

}  // namespace xla_gpu::random_program
