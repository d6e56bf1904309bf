#ifndef XLA_GPU_PASSES_FP8_FP8_FACTOR_H_
#define XLA_GPU_PASSES_FP8_FP8_FACTOR_H_

#include <string_view>
#include <vector>

#include "hlo/builder.h"
#include "hlo/patterns/scalars.h"
#include "passes/fp8/callers.h"

namespace xla_gpu {

// An operand of a product, traced back through scalar scales, conversions
// between wider floats, and operations that only move, negate or zero elements.
class Fp8Factor {
 public:
  Fp8Factor(Instruction* operand, const Callers& callers);

  // Whether the trace ended at an FP8 array.
  bool is_fp8() const;
  // Whether it ended at values that `type` holds exactly: a mask or a constant.
  bool FitsIn(ElementType type) const;
  // What keeps the operand from being FP8 times scalars, with the remedy; empty
  // if nothing does.
  std::string_view obstacle() const { return obstacle_; }

  ElementType type() const { return source_->shape().type(); }
  const std::vector<Scale>& scales() const { return scales_; }

  // The operand without its scales, as an array of `type`.
  Instruction* Unscaled(HloBuilder& builder, ElementType type) const;

 private:
  // Moves `source_` one instruction back, if it can.
  bool Advance();
  bool PassScale();
  bool PassMove(int64_t operand);
  bool PassFill(int64_t operand, Instruction* filling);
  bool PassIntoCaller();

  struct Move {
    Instruction* instruction;
    int64_t operand;  // The one that is traced.
  };

  const Callers& callers_;
  Instruction* source_;
  std::vector<Move> moves_;  // The last first.
  std::vector<Scale> scales_;
  std::string_view obstacle_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_FP8_FP8_FACTOR_H_
