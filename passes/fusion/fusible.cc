#include "passes/fusion/fusible.h"

#include <algorithm>

#include "hlo/patterns/heroes.h"
#include "hlo/patterns/scatter_forms.h"

namespace xla_gpu {

bool IsFusible(const Instruction& instruction) {
  using enum Opcode;
  const auto is_empty = [](const Instruction* x) {
    return x->shape().byte_size() == 0;
  };
  if (is_empty(&instruction) ||
      std::ranges::any_of(instruction.operands(), is_empty)) {
    return false;
  }
  switch (instruction.opcode()) {
    case kConstant:
      return instruction.shape().is_array() &&
             instruction.shape().element_count() == 1;
    case kBitcastConvert:
    case kBroadcast:
    case kConcatenate:
    case kConvolution:
    case kDot:
    case kDynamicSlice:
    case kDynamicUpdateSlice:
    case kGather:
    case kIota:
    case kPad:
    case kReduce:
    case kReduceWindow:
    case kReshape:
    case kReverse:
    case kScatter:
    case kSelectAndScatter:
    case kSlice:
    case kSort:
    case kTopK:
    case kTranspose:
      return true;
    default:
      return IsElementwise(instruction.opcode());
  }
}

int64_t UpdatedBufferCount(const Instruction& instruction,
                           const Target& target) {
  return FillsTargets(instruction, BlockLimits(target))
             ? 0
             : InPlaceOperandCount(instruction);
}

}  // namespace xla_gpu
