#include "target/libraries/speed.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <variant>

#include "base/integer_math.h"
#include "target/compute_capability.h"
#include "target/libraries/support.h"

namespace xla_gpu {
namespace {

using enum ElementType;

// Hopper and Blackwell reach their peaks only through instructions that
// generated kernels do not use.
bool HasWarpGroupProducts(const Target& target) {
  const int capability = ComputeCapabilityOf(target.architecture).value_or(0);
  return capability >= 90 && capability < 120;
}

absl::Status CheckFastForm(const MatmulProblem& problem, const Target&) {
  if (std::min({problem.left.alignment(), problem.right.alignment(),
                problem.result.alignment()}) >=
      (problem.left.type == kF64 ? 8 : kLibraryRowAlignment)) {
    return absl::OkStatus();
  }
  return absl::UnimplementedError(
      "its fast kernels need rows that are multiples of 16 bytes");
}

absl::Status CheckFastForm(const ConvolutionProblem& problem,
                           const Target& target) {
  const int64_t width = ByteWidth(problem.type);
  if (std::gcd(problem.filter.sizes[0], problem.filter.sizes[1]) * width %
          kLibraryRowAlignment !=
      0) {
    return absl::UnimplementedError(
        "its fast engines need channels that take multiples of 16 bytes");
  }
  const int64_t elements = Product(problem.input.sizes) +
                           Product(problem.filter.sizes) +
                           Product(problem.output.sizes);
  if (!problem.channels_last &&
      elements * width > target.library_workspace_bytes) {
    return absl::UnimplementedError(
        "its fast engines would have to transpose arrays that do not fit in "
        "the workspace. Put the channels last");
  }
  return absl::OkStatus();
}

}  // namespace

ProductRates EstimateProductRates(const Target& target, ElementType factors,
                                  bool allows_tf32) {
  constexpr double kReachedShareOfPeak = 0.7;
  double relative_peak = 2.0 / ByteWidth(factors);
  double generated_share = HasWarpGroupProducts(target) ? 0.6 : 0.9;
  if (factors == kF64 || (factors == kF32 && !allows_tf32)) {
    relative_peak = 1.0 / 16;
    // Only the library uses the matrix units for f64.
    generated_share = factors == kF64 ? 0.4 : 0.8;
  }
  const double library =
      target.matrix_operations_per_second * relative_peak * kReachedShareOfPeak;
  return {library, library * generated_share};
}

absl::Status CheckFast(const LibraryWork& work, const Target& target) {
  return std::visit(
      [&](const auto& problem) { return CheckFastForm(problem, target); },
      work);
}

}  // namespace xla_gpu
