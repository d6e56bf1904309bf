#ifndef XLA_GPU_HLO_PATTERNS_SCALARS_H_
#define XLA_GPU_HLO_PATTERNS_SCALARS_H_

#include <optional>

#include "hlo/builder.h"
#include "hlo/instruction.h"

// The scalars round a product: its scales, limits and coefficients.

namespace xla_gpu {

// The array of one element that fills `x`, or null.
Instruction* ScalarBehind(Instruction* x);
// Its value, if it is a real constant.
std::optional<double> ConstantBehind(Instruction* x);

// A scalar that an array is multiplied or divided by.
struct Scale {
  // What to multiply by, as an f32 scalar.
  Instruction* Factor(HloBuilder& builder) const;

  Instruction* scalar = nullptr;  // Of one element.
  bool divides = false;
};

// `x` times `factor`, a scalar of its type.
Instruction* Scaled(HloBuilder& builder, Instruction* x, Instruction* factor);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_PATTERNS_SCALARS_H_
