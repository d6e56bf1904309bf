#ifndef XLA_GPU_HLO_PATTERNS_DOT_SIDE_H_
#define XLA_GPU_HLO_PATTERNS_DOT_SIDE_H_

#include <cstdint>

#include "hlo/instruction.h"

namespace xla_gpu {

// One operand of a dot, and the part that each of its dimensions plays.
struct DotSide {
  // `side` is 0 for the left operand, and 1 for the right.
  DotSide(const Instruction& dot, int64_t side);

  // The number of elements along `dims`.
  int64_t SizeOf(const Dims& dims) const;

  Instruction* array;
  Dims batch;
  Dims contracting;
  Dims free;  // The others, ascending.
};

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_PATTERNS_DOT_SIDE_H_
