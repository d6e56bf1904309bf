#ifndef XLA_GPU_HLO_DATA_COMPARE_H_
#define XLA_GPU_HLO_DATA_COMPARE_H_

#include "absl/status/status.h"
#include "hlo/literal.h"

// Comparisons of a result with a reference, array by array. Shapes and integers
// must be equal, any NaN equals any other, and infinities must match. An error
// names the first element that differs, and says how many do.

namespace xla_gpu {

// A float may differ by `absolute + relative * |want|`.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

// What regrouping sums may change in the array `want`. The relative part
// depends on the element type. The absolute part is the same fraction of the
// median magnitude, since a sum that nearly cancels keeps its terms' error.
Tolerance DefaultTolerance(const Literal& want);

// With each array's default tolerance.
absl::Status CompareLiterals(const Literal& got, const Literal& want);
absl::Status CompareLiterals(const Literal& got, const Literal& want,
                             Tolerance tolerance);

// Compares bits, so the two zeros differ.
absl::Status CompareExactly(const Literal& got, const Literal& want);

// The largest |got - want| / |want| of any array, in the Euclidean norm.
// Infinite if the shapes, the NaNs or the infinities differ.
double RelativeError(const Literal& got, const Literal& want);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_DATA_COMPARE_H_
