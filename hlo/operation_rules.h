#ifndef XLA_GPU_HLO_OPERATION_RULES_H_
#define XLA_GPU_HLO_OPERATION_RULES_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "hlo/instruction.h"
#include "hlo/require.h"

// The verifier's rules for single instructions. Their errors have no place;
// the verifier adds it.

namespace xla_gpu {

// Checks the operands, attributes, callees and shape of `instruction`, given
// that its operands and callees passed.
absl::Status CheckOperation(const Instruction& instruction);

// Those below assume the right numbers of callees and of operands, all arrays.

// movement_rules.cc
absl::Status CheckBitcast(const Instruction& x);
absl::Status CheckBitcastConvert(const Instruction& x);
absl::Status CheckBroadcast(const Instruction& x);
absl::Status CheckConcatenate(const Instruction& x);
absl::Status CheckDynamicSlice(const Instruction& x);
absl::Status CheckDynamicUpdateSlice(const Instruction& x);
absl::Status CheckPad(const Instruction& x);
absl::Status CheckReshape(const Instruction& x);
absl::Status CheckReverse(const Instruction& x);
absl::Status CheckSlice(const Instruction& x);
absl::Status CheckTranspose(const Instruction& x);

// contraction_rules.cc
absl::Status CheckConvolution(const Instruction& convolution);
absl::Status CheckDot(const Instruction& dot);
absl::Status CheckGather(const Instruction& gather);
absl::Status CheckMap(const Instruction& map);
absl::Status CheckReduce(const Instruction& reduce);
absl::Status CheckReduceWindow(const Instruction& reduce);
absl::Status CheckScatter(const Instruction& scatter);
absl::Status CheckSelectAndScatter(const Instruction& scatter);
absl::Status CheckSort(const Instruction& sort);
absl::Status CheckTopK(const Instruction& x);

// numerical_rules.cc
absl::Status CheckBatchNorm(const Instruction& norm);
absl::Status CheckCholesky(const Instruction& cholesky);
absl::Status CheckFft(const Instruction& fft);
absl::Status CheckRng(const Instruction& rng);
absl::Status CheckRngBitGenerator(const Instruction& x);
absl::Status CheckTriangularSolve(const Instruction& solve);

// What the rules share.

inline const Shape& OperandShape(const Instruction& x, int64_t i = 0) {
  return x.operand(i)->shape();
}

// That the instruction's shape is the one that its operands imply.
absl::Status CheckResult(const Instruction& instruction, const Shape& implied);
absl::Status CheckResult(const Instruction& instruction, ElementType type,
                         const Dims& dims);
// That `dims` are distinct and below `rank`.
absl::Status CheckDimensionList(std::string_view name, const Dims& dims,
                                int64_t rank);
absl::Status CheckSignature(const Computation& callee,
                            std::span<const Shape> parameters,
                            const Shape& result);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_OPERATION_RULES_H_
