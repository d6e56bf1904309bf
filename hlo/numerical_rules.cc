// The verifier's rules for transforms, factorisations, statistics and random
// numbers.

#include <algorithm>
#include <span>

#include "base/status_macros.h"
#include "hlo/operation_rules.h"

namespace xla_gpu {
namespace {

absl::Status CheckSquareMatrices(const Shape& a) {
  REQUIRE(IsFloat(a.type()) || IsComplex(a.type()),
          "it needs floats or complex numbers, but has ", a,
          ". Convert the operands first.");
  REQUIRE(a.rank() >= 2 && a.dim(a.rank() - 1) == a.dim(a.rank() - 2), a,
          " must end in two dimensions of equal size.");
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckBatchNorm(const Instruction& norm) {
  const Shape& input = norm.operand(0)->shape();
  const int64_t feature = norm.attrs<BatchNormAttrs>().feature_index;
  REQUIRE(IsFloat(input.type()), "it needs floats, but has ", input, ".");
  RETURN_IF_ERROR(CheckDimensionList("feature_index", {feature}, input.rank()));
  const Shape features(input.type(), {input.dim(feature)});
  for (int64_t i = 1; i < norm.operand_count(); ++i) {
    const bool is_gradient = norm.opcode() == Opcode::kBatchNormGrad && i == 4;
    const Shape& wanted = is_gradient ? input : features;
    REQUIRE(norm.operand(i)->shape() == wanted, "operand ", i, " must be ",
            wanted, ", but is ", norm.operand(i)->shape(), ".");
  }
  return CheckResult(norm, norm.opcode() == Opcode::kBatchNormInference
                               ? input
                               : Shape::Tuple({input, features, features}));
}

absl::Status CheckCholesky(const Instruction& cholesky) {
  RETURN_IF_ERROR(CheckSquareMatrices(cholesky.operand(0)->shape()));
  return CheckResult(cholesky, cholesky.operand(0)->shape());
}

absl::Status CheckFft(const Instruction& fft) {
  const auto& [kind, lengths] = fft.attrs<FftAttrs>();
  const Shape& input = fft.operand(0)->shape();
  const ElementType part = PartType(input.type());
  const bool takes_reals = kind == FftType::kRfft;
  REQUIRE((part == ElementType::kF32 || part == ElementType::kF64) &&
              IsComplex(input.type()) != takes_reals,
          "the operand must be ", takes_reals ? "f32 or f64" : "c64 or c128",
          ", but is ", input, ". Convert it first.");
  const int64_t count = lengths.size();
  REQUIRE(count >= 1 && count <= std::min<int64_t>(3, input.rank()) &&
              std::ranges::min(lengths) >= 0,
          "fft_length ", lengths,
          " must have the sizes of the last one to three dimensions of ", input,
          ".");
  const Dims batch(input.dims().begin(), input.dims().end() - count);
  const Dims whole = Join(batch, lengths);
  Dims half = whole;
  if (half.back() > 0) half.back() = half.back() / 2 + 1;
  const Dims& wanted = kind == FftType::kIrfft ? half : whole;
  REQUIRE(input.dims() == wanted, "for fft_length ", lengths,
          " the operand must have the dimensions ", wanted, ", but is ", input,
          ".");
  return CheckResult(fft, kind == FftType::kIrfft ? part : ComplexType(part),
                     takes_reals ? half : whole);
}

absl::Status CheckRng(const Instruction& rng) {
  const Shape& result = rng.shape();
  REQUIRE(result.is_array() && !IsComplex(result.type()),
          "the result must be an array of a real type, but is ", result, ".");
  REQUIRE(IsFloat(result.type()) ||
              rng.attrs<RngAttrs>().distribution == RngDistribution::kUniform,
          "a normal distribution gives floats, not ", result, ".");
  for (const Instruction* operand : rng.operands()) {
    REQUIRE(operand->shape() == Shape::Scalar(result.type()),
            "the parameters must be ", Shape::Scalar(result.type()),
            ", but one is ", operand->shape(), ".");
  }
  return absl::OkStatus();
}

absl::Status CheckRngBitGenerator(const Instruction& x) {
  const Shape& state = OperandShape(x);
  const bool is_three_fry =
      x.attrs<RngBitGeneratorAttrs>().algorithm == RngAlgorithm::kThreeFry;
  REQUIRE(state == Shape(ElementType::kU64, {2}) ||
              (!is_three_fry && state == Shape(ElementType::kU64, {3})),
          "the state must be u64[2]", is_three_fry ? "" : " or u64[3]",
          ", but is ", state, ".");
  const std::span<const Shape> results = x.shape().elements();
  REQUIRE(results.size() == 2 && results[0] == state && results[1].is_array() &&
              (IsInteger(results[1].type()) || IsFloat(results[1].type())),
          "the result must be a tuple of the state and an array of integers or "
          "floats.");
  return absl::OkStatus();
}

absl::Status CheckTriangularSolve(const Instruction& solve) {
  const Shape& a = solve.operand(0)->shape();
  const Shape& b = solve.operand(1)->shape();
  RETURN_IF_ERROR(CheckSquareMatrices(a));
  const bool left_side = solve.attrs<TriangularSolveAttrs>().left_side;
  Dims dims = a.dims();
  const int64_t free = a.rank() - (left_side ? 1 : 2);
  if (b.rank() == a.rank()) dims[free] = b.dim(free);
  REQUIRE(b == Shape(a.type(), dims), "the right-hand side ", b,
          " must have the type and the batch dimensions of ", a,
          ", and as many ", left_side ? "rows." : "columns.");
  return CheckResult(solve, b);
}

}  // namespace xla_gpu
