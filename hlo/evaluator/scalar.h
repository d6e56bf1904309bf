#ifndef XLA_GPU_HLO_EVALUATOR_SCALAR_H_
#define XLA_GPU_HLO_EVALUATOR_SCALAR_H_

#include <cstdint>

#include "hlo/instruction.h"

namespace xla_gpu::evaluator {

// An element of any type is held as its bits, zero-extended.

// An element-wise operation, or a bitcast-convert that keeps the width.
class ScalarOp {
 public:
  explicit ScalarOp(const Instruction& instruction);

  // Arguments beyond the operation's own are ignored.
  uint64_t operator()(uint64_t a, uint64_t b, uint64_t c) const;

 private:
  uint64_t Compare(uint64_t a, uint64_t b) const;
  uint64_t Arithmetic(Opcode opcode, uint64_t a, uint64_t b) const;

  const Instruction* instruction_;
  Opcode opcode_;
  ElementType type_;  // Of the last operand.
  bool is_float_;
  bool is_signed_;
  int width_;
};

uint64_t ConvertScalar(ElementType from, ElementType to, uint64_t bits);

// A number that orders elements as `compare` with TOTALORDER does.
int64_t TotalOrderKey(ElementType type, uint64_t bits);

}  // namespace xla_gpu::evaluator

#endif  // XLA_GPU_HLO_EVALUATOR_SCALAR_H_
