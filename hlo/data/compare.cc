#include "hlo/data/compare.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/data/compare_elements.h"

namespace xla_gpu {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A complex array as one of its parts, with a last dimension of two.
Literal AsReal(const Literal& array) {
  const ElementType type = array.shape().type();
  if (!IsComplex(type)) return array;
  return array.Reshaped(Shape(PartType(type), Join(array.shape().dims(), {2})));
}

double RelativeTolerance(ElementType type) {
  if (!IsFloat(type) || !IsComputable(type)) return 0;
  // Long sums in the type itself drift by many units in the last place.
  if (type == ElementType::kF64) return 1e-10;
  if (type == ElementType::kF32) return 1e-4;
  // Narrower sums are kept in f32, and differ where a rounding falls otherwise.
  const int units = BitWidth(type) == 16 ? 4 : 1;
  return std::ldexp(units, -FormatOf(type).mantissa_bits);
}

// Of the finite elements other than zero. Unlike a mean, it is not swamped by
// a few huge values such as a mask's.
double MedianMagnitude(const Literal& array) {
  constexpr size_t kMaxSamples = 4096;
  std::vector<double> samples;
  int64_t stride = 1;
  int64_t seen = 0;
  for (int64_t i = 0, count = array.shape().element_count(); i < count; ++i) {
    const double magnitude = std::fabs(array.GetDouble(i));
    if (magnitude == 0 || !std::isfinite(magnitude) ||
        (seen++ & (stride - 1)) != 0) {
      continue;
    }
    if (samples.size() == kMaxSamples) {
      for (size_t j = 0; j < kMaxSamples / 2; ++j) samples[j] = samples[2 * j];
      samples.resize(kMaxSamples / 2);
      stride *= 2;
    }
    samples.push_back(magnitude);
  }
  if (samples.empty()) return 0;
  const auto middle = samples.begin() + (samples.size() - 1) / 2;
  std::nth_element(samples.begin(), middle, samples.end());
  return *middle;
}

// Without a tolerance, only NaNs may differ in their bits.
bool Matches(const Literal& got, const Literal& want, int64_t i,
             const std::optional<Tolerance>& tolerance) {
  if (got.GetBits(i) == want.GetBits(i)) return true;
  if (!IsFloat(want.shape().type())) return false;
  const double x = got.GetDouble(i);
  const double y = want.GetDouble(i);
  if (std::isnan(x) && std::isnan(y)) return true;
  return tolerance && std::isfinite(x) && std::isfinite(y) &&
         std::fabs(x - y) <=
             tolerance->absolute + tolerance->relative * std::fabs(y);
}

absl::Status CompareArrays(const Literal& got, const Literal& want,
                           const std::optional<Tolerance>& tolerance,
                           const std::string& name) {
  return CompareElements(got, want, name, [&](int64_t i) {
    return Matches(got, want, i, tolerance);
  });
}

template <typename ToleranceFor>
absl::Status CompareLeaves(const Literal& got, const Literal& want,
                           const ToleranceFor& tolerance_for) {
  if (got.shape() != want.shape()) {
    return absl::FailedPreconditionError(
        "the shape is " + got.shape().ToString() + ", but should be " +
        want.shape().ToString() + ".");
  }
  const std::vector<Literal> got_leaves = got.Leaves();
  const std::vector<Literal> want_leaves = want.Leaves();
  for (size_t i = 0; i < want_leaves.size(); ++i) {
    const Literal& leaf = want_leaves[i];
    if (got_leaves[i] == leaf) continue;
    std::string name = leaf.shape().ToString();
    if (want.shape().is_tuple()) {
      name = absl::StrCat("array ", i, " (", name, ")");
    }
    RETURN_IF_ERROR(CompareArrays(AsReal(got_leaves[i]), AsReal(leaf),
                                  tolerance_for(leaf), name));
  }
  return absl::OkStatus();
}

double ArrayError(const Literal& got, const Literal& want) {
  // The wider exponent keeps the squares of any doubles in range.
  long double error = 0;
  long double norm = 0;
  for (int64_t i = 0, count = want.shape().element_count(); i < count; ++i) {
    const long double x = got.GetDouble(i);
    const long double y = want.GetDouble(i);
    if (std::isfinite(x) && std::isfinite(y)) {
      error += (x - y) * (x - y);
      norm += y * y;
    } else if (!Matches(got, want, i, std::nullopt)) {
      return kInfinity;
    }
  }
  return error == 0 ? 0 : static_cast<double>(std::sqrt(error / norm));
}

}  // namespace

Tolerance DefaultTolerance(const Literal& want) {
  const Literal array = AsReal(want);
  const double relative = RelativeTolerance(array.shape().type());
  return {relative, relative == 0 ? 0 : relative * MedianMagnitude(array)};
}

absl::Status CompareLiterals(const Literal& got, const Literal& want) {
  return CompareLeaves(got, want, DefaultTolerance);
}

absl::Status CompareLiterals(const Literal& got, const Literal& want,
                             Tolerance tolerance) {
  return CompareLeaves(got, want, [&](const Literal&) { return tolerance; });
}

absl::Status CompareExactly(const Literal& got, const Literal& want) {
  return CompareLeaves(got, want, [](const Literal&) { return std::nullopt; });
}

double RelativeError(const Literal& got, const Literal& want) {
  if (got == want) return 0;
  if (got.shape() != want.shape()) return kInfinity;
  if (want.shape().is_array()) return ArrayError(AsReal(got), AsReal(want));
  double worst = 0;
  for (size_t i = 0; i < want.elements().size(); ++i) {
    worst =
        std::max(worst, RelativeError(got.elements()[i], want.elements()[i]));
  }
  return worst;
}

}  // namespace xla_gpu
