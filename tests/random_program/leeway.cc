#include "tests/random_program/leeway.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "absl/strings/str_format.h"
#include "base/float_codec.h"
#include "hlo/data/compare.h"

namespace xla_gpu {
namespace {

using Parts = std::array<double, 2>;

double Epsilon(ElementType type) {
  // The least normal number of the 4-bit type is 1, with one bit below it.
  return type == ElementType::kF4E2M1FN
             ? 0.5
             : std::ldexp(1, -FormatOf(type).mantissa_bits);
}

bool IsWithin(Leeway leeway, ElementType type, Parts got, Parts want) {
  double magnitude = leeway.least_magnitude;
  for (const double part : want) {
    if (std::isfinite(part)) magnitude = std::max(magnitude, std::fabs(part));
  }
  const double unit = std::max(Epsilon(PartType(type)) * magnitude,
                               DecodeFloat(PartType(type), 1));
  const bool needs_sign = leeway.least_magnitude == 0 && !IsComplex(type);
  // C leaves the sign of a part open where the other is NaN.
  if (std::isnan(want[0]) || std::isnan(want[1])) {
    for (double& part : got) part = std::fabs(part);
    for (double& part : want) part = std::fabs(part);
  }
  return std::ranges::equal(got, want, [&](double x, double y) {
    if (std::isnan(y)) return std::isnan(x);
    if (needs_sign && std::signbit(x) != std::signbit(y)) return false;
    return x == y || std::fabs(x - y) <= leeway.units * unit;
  });
}

}  // namespace

absl::Status CompareWithin(Leeway leeway, const Literal& got,
                           const Literal& want) {
  const Shape& shape = want.shape();
  if (leeway.units == 0 || got.shape() != shape) {
    return CompareExactly(got, want);
  }
  for (int64_t i = 0; i < shape.element_count(); ++i) {
    const Parts x = got.GetParts(i);
    const Parts y = want.GetParts(i);
    if (IsWithin(leeway, shape.type(), x, y)) continue;
    return absl::FailedPreconditionError(absl::StrFormat(
        "element %d of %s is (%.17g, %.17g), but should be within %g units of "
        "(%.17g, %.17g).",
        i, shape.ToString(), x[0], x[1], leeway.units, y[0], y[1]));
  }
  return absl::OkStatus();
}

}  // namespace xla_gpu
