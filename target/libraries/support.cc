#include "target/libraries/support.h"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"

namespace xla_gpu {
namespace {

using enum ElementType;

constexpr int64_t kLargestExtent = INT32_MAX;
// Many kernels take the batch from the third dimension of their grid.
constexpr int64_t kLargestBatch = 65535;
constexpr int64_t kAuxiliaryRowMultiple = 8;

absl::Status Require(bool condition, std::string_view otherwise) {
  return condition ? absl::OkStatus() : absl::UnimplementedError(otherwise);
}

bool IsHalf(ElementType type) { return type == kF16 || type == kBF16; }

bool IsResultOf(ElementType result, ElementType left, ElementType right) {
  if (left == kS8) return result == kS32;
  if (!IsLibraryFp8(left)) {
    return result == left || (IsHalf(left) && result == kF32);
  }
  return IsHalf(result) || result == kF32 || result == left || result == right;
}

absl::Status CheckTypes(const MatmulProblem& problem) {
  const ElementType left = problem.left.type;
  const ElementType right = problem.right.type;
  const ElementType result = problem.result.type;
  if (LibraryMultiplies(left, right) && IsResultOf(result, left, right)) {
    return absl::OkStatus();
  }
  return absl::UnimplementedError(absl::StrCat(
      "it has no product of ", ElementTypeName(left), " and ",
      ElementTypeName(right), " that gives ", ElementTypeName(result)));
}

absl::Status CheckMatrix(const MatrixBatch& matrix, int64_t rows,
                         int64_t columns, ElementType factors) {
  RETURN_IF_ERROR(
      Require(std::min(rows, columns) > 0 &&
                  std::max({rows, columns, matrix.leading}) <= kLargestExtent,
              "a matrix is empty, or has an extent of 2^31 or more"));
  const int64_t line = matrix.is_column_major ? rows : columns;
  RETURN_IF_ERROR(Require(matrix.leading >= line && matrix.batch_stride >= 0,
                          "the rows of a matrix overlap"));
  return Require(
      !NeedsRowsAlongK(factors) ||
          (matrix.alignment() >= kLibraryRowAlignment &&
           line * ByteWidth(matrix.type) % kLibraryRowAlignment == 0),
      "8-bit products need rows that are multiples of 16 bytes");
}

absl::Status CheckLayouts(const MatmulProblem& problem) {
  const ElementType factors = problem.left.type;
  RETURN_IF_ERROR(Require(problem.batch > 0 && problem.batch <= kLargestBatch,
                          "the batch is empty, or above 65,535"));
  RETURN_IF_ERROR(CheckMatrix(problem.left, problem.m, problem.k, factors));
  RETURN_IF_ERROR(CheckMatrix(problem.right, problem.k, problem.n, factors));
  for (const auto& matrix : {std::optional(problem.result), problem.addend,
                             problem.activation_input}) {
    if (!matrix) continue;
    RETURN_IF_ERROR(
        Require(!matrix->is_column_major, "the result is not row-major"));
    RETURN_IF_ERROR(CheckMatrix(*matrix, problem.m, problem.n, factors));
  }
  return Require(!NeedsRowsAlongK(factors) || (!problem.left.is_column_major &&
                                               problem.right.is_column_major),
                 "8-bit factors must both be contiguous along k");
}

// 0 would let the library skip an operand, and so its NaNs.
bool IsPlainFactor(double factor) {
  return std::isnormal(static_cast<float>(factor));
}

bool TakesBias(const MatmulProblem& problem, const MatrixBatch& bias) {
  const ElementType result = problem.result.type;
  if (bias.is_column_major || bias.place.alignment() < kLibraryRowAlignment) {
    return false;
  }
  if (!IsLibraryFp8(problem.left.type)) return bias.type == result;
  // With an FP8 result, the bias has the type that an addend would.
  if (IsLibraryFp8(result)) return IsHalf(bias.type);
  return bias.type == (result == kF32 ? kBF16 : result);
}

bool TakesActivationInput(const MatmulProblem& problem,
                          const MatrixBatch& input) {
  return problem.activation == Activation::kGelu && !problem.addend &&
         !IsLibraryFp8(problem.left.type) &&
         input.type == problem.result.type &&
         input.leading % kAuxiliaryRowMultiple == 0 &&
         input.batch_stride % kAuxiliaryRowMultiple == 0;
}

absl::Status CheckEpilogue(const MatmulProblem& problem) {
  const ElementType factors = problem.left.type;
  const bool has_fp8_result = IsLibraryFp8(problem.result.type);
  const bool has_steps =
      problem.bias || problem.activation != Activation::kNone;
  const bool conditions[] = {
      IsPlainFactor(problem.alpha),
      !problem.addend || (IsPlainFactor(problem.beta) && !has_fp8_result &&
                          problem.addend->type == problem.result.type),
      factors != kS8 ||
          (problem.alpha == 1 && (!problem.addend || problem.beta == 1)),
      !has_steps || (factors != kS8 && factors != kF64),
      !problem.bias || TakesBias(problem, *problem.bias),
      // Its tanh may be the hardware's, which has 11 good bits.
      problem.activation != Activation::kGelu || factors != kF32 ||
          problem.allows_tf32,
      !problem.activation_input ||
          TakesActivationInput(problem, *problem.activation_input),
      IsLibraryFp8(factors) || !(problem.left_scale || problem.right_scale),
      has_fp8_result || !(problem.result_scale || problem.amax)};
  return Require(std::ranges::count(conditions, false) == 0,
                 "it has no such epilogue for these types");
}

}  // namespace

bool IsLibraryFp8(ElementType type) {
  return type == kF8E4M3FN || type == kF8E5M2;
}

bool LibraryMultiplies(ElementType left, ElementType right) {
  if (IsLibraryFp8(left) && IsLibraryFp8(right)) {
    return left != kF8E5M2 || right != kF8E5M2;
  }
  return left == right &&
         (IsHalf(left) || left == kF32 || left == kF64 || left == kS8);
}

bool NeedsRowsAlongK(ElementType type) { return ByteWidth(type) == 1; }

absl::Status CheckSupported(const MatmulProblem& problem) {
  RETURN_IF_ERROR(CheckTypes(problem));
  RETURN_IF_ERROR(CheckLayouts(problem));
  return CheckEpilogue(problem);
}

absl::Status CheckSupported(const ConvolutionProblem& problem) {
  RETURN_IF_ERROR(Require(
      IsHalf(problem.type) || problem.type == kF32 || problem.type == kF64,
      "it convolves only f16, bf16, f32 and f64"));
  RETURN_IF_ERROR(
      Require(!problem.strides.empty() && problem.strides.size() <= 3,
              "it convolves along one to three dimensions"));
  for (const auto* tensor :
       {&problem.input, &problem.filter, &problem.output}) {
    double elements = 1;
    for (const int64_t size : tensor->sizes) {
      elements *= static_cast<double>(std::max<int64_t>(size, 0));
    }
    RETURN_IF_ERROR(Require(elements > 0 && elements <= kLargestExtent,
                            "an array is empty, or has 2^31 elements or more"));
  }
  for (size_t d = 0; d < problem.strides.size(); ++d) {
    const int64_t stride = problem.strides[d];
    const int64_t dilation = problem.dilations[d];
    const int64_t padding = problem.padding[d];
    RETURN_IF_ERROR(
        Require(std::min({stride, dilation}) > 0 && padding >= 0 &&
                    std::max({stride, dilation, padding}) <= kLargestExtent,
                "the padding is negative, or the window too large"));
    const int64_t last_start = problem.input.sizes[d + 2] + 2 * padding -
                               (problem.filter.sizes[d + 2] - 1) * dilation - 1;
    RETURN_IF_ERROR(
        Require(last_start >= 0 &&
                    last_start / stride + 1 == problem.output.sizes[d + 2],
                "the two ends of a dimension are padded differently"));
  }
  return absl::OkStatus();
}

}  // namespace xla_gpu
