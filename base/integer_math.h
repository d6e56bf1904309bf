#ifndef XLA_GPU_BASE_INTEGER_MATH_H_
#define XLA_GPU_BASE_INTEGER_MATH_H_

#include <bit>
#include <cstdint>
#include <span>

namespace xla_gpu {

// The divisors below are positive; the dividends may have either sign.
constexpr int64_t FloorDiv(int64_t a, int64_t b) {
  return a / b - (a % b < 0 ? 1 : 0);
}
constexpr int64_t CeilDiv(int64_t a, int64_t b) {
  return a / b + (a % b > 0 ? 1 : 0);
}
constexpr int64_t RoundUp(int64_t a, int64_t multiple) {
  return CeilDiv(a, multiple) * multiple;
}

constexpr int64_t PowerOfTwoAtLeast(int64_t n) {
  return n <= 1 ? 1
                : static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(n)));
}
constexpr int64_t PowerOfTwoAtMost(int64_t n) {
  return n <= 1
             ? 1
             : static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(n)));
}

constexpr int64_t Product(std::span<const int64_t> factors) {
  int64_t product = 1;
  for (int64_t factor : factors) product *= factor;
  return product;
}

}  // namespace xla_gpu

#endif  // XLA_GPU_BASE_INTEGER_MATH_H_
