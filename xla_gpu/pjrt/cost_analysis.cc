#include "xla_gpu/pjrt/cost_analysis.h"

#include <algorithm>
#include <cstdint>
#include <unordered_map>

namespace xla_gpu::pjrt {
namespace {

using Costs = std::unordered_map<const Computation*, Cost>;

bool IsTranscendental(Opcode opcode) {
  using enum Opcode;
  static constexpr Opcode kOpcodes[] = {
      kAcos, kAcosh,      kAsin,     kAsinh, kAtan2,       kAtanh,
      kCbrt, kCosine,     kCosh,     kErf,   kExponential, kExponentialMinusOne,
      kLog,  kLogPlusOne, kLogistic, kPower, kRsqrt,       kSine,
      kSinh, kSqrt,       kTan,      kTanh};
  return std::ranges::count(kOpcodes, opcode) > 0;
}

bool OnlyPassesArraysOn(Opcode opcode) {
  using enum Opcode;
  static constexpr Opcode kOpcodes[] = {
      kAddDependency, kAfterAll,  kBitcast, kConstant, kGetTupleElement,
      kOptBarrier,    kParameter, kReshape, kTuple};
  return std::ranges::count(kOpcodes, opcode) > 0;
}

void Add(Cost& total, const Cost& cost) {
  total.flops += cost.flops;
  total.transcendentals += cost.transcendentals;
  total.bytes_accessed += cost.bytes_accessed;
}

// The products that make one element of a dot or convolution.
double TermCount(const Instruction& product) {
  const Shape& right = product.operand(1)->shape();
  Dims summed;
  if (product.opcode() == Opcode::kDot) {
    summed = product.attrs<DotAttrs>().rhs_contracting_dims;
  } else {
    const auto& labels = product.attrs<ConvolutionAttrs>().dim_labels;
    summed = Join(labels.kernel_spatial, {labels.kernel_input_feature});
  }
  double terms = 1;
  for (int64_t d : summed) terms *= right.dim(d);
  return terms;
}

// How often `instruction` applies its callee.
double ApplicationCount(const Instruction& instruction) {
  switch (instruction.opcode()) {
    case Opcode::kCustomCall:
    case Opcode::kFusion:
      return 1;
    case Opcode::kScatter:
      return instruction.operands().back()->shape().element_count();
    default:
      return instruction.operand(0)->shape().element_count();
  }
}

Cost Arithmetic(const Instruction& instruction, const Costs& costs) {
  const Opcode opcode = instruction.opcode();
  if (!instruction.callees().empty()) {
    const Cost& once = costs.at(instruction.callee());
    const double count = ApplicationCount(instruction);
    return {once.flops * count, once.transcendentals * count};
  }
  if (!instruction.shape().is_array()) return {};
  const double elements = instruction.shape().element_count();
  if (opcode == Opcode::kDot || opcode == Opcode::kConvolution) {
    return {.flops = 2 * elements * TermCount(instruction)};
  }
  if (IsTranscendental(opcode)) return {.transcendentals = elements};
  if (IsElementwise(opcode) && opcode != Opcode::kCopy) {
    return {.flops = elements};
  }
  return {};
}

Cost CostOf(const Instruction& instruction, const Costs& costs) {
  Cost cost;
  if (OnlyPassesArraysOn(instruction.opcode())) return cost;
  if (instruction.opcode() == Opcode::kWhile) {
    for (const Computation* callee : instruction.callees()) {
      Add(cost, costs.at(callee));
    }
  } else if (instruction.opcode() == Opcode::kConditional) {
    for (const Computation* callee : instruction.callees()) {
      const Cost& branch = costs.at(callee);
      cost = {std::max(cost.flops, branch.flops),
              std::max(cost.transcendentals, branch.transcendentals),
              std::max(cost.bytes_accessed, branch.bytes_accessed)};
    }
  } else {
    cost = Arithmetic(instruction, costs);
    cost.bytes_accessed = instruction.shape().byte_size();
    for (const Instruction* operand : instruction.operands()) {
      cost.bytes_accessed += operand->shape().byte_size();
    }
  }
  return cost;
}

}  // namespace

Cost EstimateCost(const Module& optimized) {
  Costs costs;
  for (const Computation* computation : optimized.Computations()) {
    Cost total;
    for (const Instruction* instruction : computation->instructions()) {
      Add(total, CostOf(*instruction, costs));
    }
    costs[computation] = total;
  }
  return costs.at(optimized.entry());
}

}  // namespace xla_gpu::pjrt
