#ifndef XLA_GPU_PASSES_LIBRARIES_QUANTIZATION_H_
#define XLA_GPU_PASSES_LIBRARIES_QUANTIZATION_H_

#include <optional>

#include "hlo/computation.h"
#include "hlo/patterns/scalars.h"

namespace xla_gpu {

//   result = convert(clamp(-largest, x * scale, largest))  to FP8
//   amax = reduce(abs(x)) with maximum
struct Quantization {
  // Whether its scalars are what a library takes: a factor and a result of f32.
  bool HasPlainScalars() const;

  Instruction* result = nullptr;
  std::optional<Scale> scale;
  Instruction* amax = nullptr;  // Of one element, or null.
};

// Null if anything else uses `x`, or if the scale needs the amax.
std::optional<Quantization> MatchQuantization(Instruction& x);

// Rewrites the quantization of `x` to have plain scalars. What it replaces is
// left dead.
void MakeScalarsPlain(Instruction& x, const Quantization& quantization);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_LIBRARIES_QUANTIZATION_H_
