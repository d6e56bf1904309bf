#ifndef XLA_GPU_TESTS_RANDOM_PROGRAM_LEEWAY_H_
#define XLA_GPU_TESTS_RANDOM_PROGRAM_LEEWAY_H_

#include "absl/status/status.h"
#include "hlo/literal.h"

namespace xla_gpu {

// How far a float may be from the right one: `units` times its type's epsilon,
// times the larger of its magnitude and `least_magnitude`. The magnitude of a
// complex number is that of its larger part. NaN and infinities must match.
struct Leeway {
  double units = 0;
  // The size of terms that may cancel. Without one, signs must match even where
  // a real number is zero.
  double least_magnitude = 0;
};

// For arrays. Without any units, it compares bits.
absl::Status CompareWithin(Leeway leeway, const Literal& got,
                           const Literal& want);

}  // namespace xla_gpu

#endif  // XLA_GPU_TESTS_RANDOM_PROGRAM_LEEWAY_H_
