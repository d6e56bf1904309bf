#include "hlo/data/expectations.h"

#include <cmath>
#include <cstdint>
#include <string>
#include <variant>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/backend_config.h"
#include "hlo/data/compare_elements.h"

namespace xla_gpu {
namespace {

// How far two finite floats may, and must, be apart.
struct Limits {
  bool in_ulps = false;
  double least = 0;
  double most = 0;
};

double NumberOr(const BackendConfig& config, std::string_view name,
                double otherwise) {
  const auto found = config.find(name);
  if (found == config.end()) return otherwise;
  if (const auto* integer = std::get_if<int64_t>(&found->second)) {
    return static_cast<double>(*integer);
  }
  const auto* number = std::get_if<double>(&found->second);
  return number != nullptr ? *number : otherwise;
}

absl::StatusOr<Limits> LimitsOf(std::string_view target,
                                std::string_view text) {
  ASSIGN_OR_RETURN(const BackendConfig config,
                   ParseBackendConfig(text.empty() ? "{}" : text));
  if (target == "check.expect_close") {
    return Limits{.in_ulps = true,
                  .least = NumberOr(config, "min_ulp_difference", 0),
                  .most = NumberOr(config, "max_ulp_difference", 3)};
  }
  if (target == "check.expect_almost_eq") {
    return Limits{.most = NumberOr(config, "tolerance", 1e-3)};
  }
  return Limits();
}

// The number of steps between two finite floats, whose bits are a sign and a
// magnitude.
uint64_t UlpsApart(ElementType type, uint64_t x, uint64_t y) {
  const uint64_t sign =
      type == ElementType::kF8E8M0FNU ? 0 : uint64_t{1} << (BitWidth(type) - 1);
  if (((x ^ y) & sign) != 0) return (x & ~sign) + (y & ~sign);
  return x > y ? x - y : y - x;
}

bool PartMatches(const Literal& got, const Literal& want, int64_t i,
                 const Limits& limits) {
  const ElementType type = want.shape().type();
  if (!IsFloat(type)) return got.GetBits(i) == want.GetBits(i);
  const double x = got.GetDouble(i);
  const double y = want.GetDouble(i);
  if (std::isnan(x) && std::isnan(y)) return true;
  if (!std::isfinite(x) || !std::isfinite(y)) return x == y;
  const double distance = limits.in_ulps
                              ? static_cast<double>(UlpsApart(
                                    type, got.GetBits(i), want.GetBits(i)))
                              : std::fabs(x - y);
  return limits.least <= distance && distance <= limits.most;
}

std::string LimitsText(const Limits& limits) {
  if (!limits.in_ulps) {
    return limits.most == 0 ? "" : absl::StrCat(" to within ", limits.most);
  }
  return absl::StrCat(limits.least == 0
                          ? " to within "
                          : absl::StrCat(" off by ", limits.least, " to "),
                      limits.most, " units in the last place");
}

}  // namespace

absl::Status CheckExpectation(std::string_view target, std::string_view config,
                              std::span<const Literal> operands) {
  if (operands.size() != 2 || !operands[0].shape().is_array() ||
      operands[0].shape() != operands[1].shape()) {
    return absl::InvalidArgumentError("it takes two arrays of the same shape.");
  }
  ASSIGN_OR_RETURN(const Limits limits, LimitsOf(target, config));
  const Shape& shape = operands[0].shape();
  const int64_t count = shape.element_count();
  const int64_t parts = IsComplex(shape.type()) ? 2 : 1;
  const Shape flat(PartType(shape.type()), {count * parts});
  const Literal got = operands[0].Reshaped(flat);
  const Literal want = operands[1].Reshaped(flat);
  const auto matches = [&](int64_t i) {
    return PartMatches(got, want, i * parts, limits) &&
           PartMatches(got, want, (i + 1) * parts - 1, limits);
  };
  return CompareElements(operands[0], operands[1], shape.ToString(), matches,
                         LimitsText(limits));
}

}  // namespace xla_gpu
