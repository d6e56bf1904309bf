#include "passes/fusion/cost_model.h"

#include <algorithm>
#include <numeric>

#include "base/integer_math.h"
#include "hlo/patterns/contraction.h"
#include "target/contraction_tiles.h"

namespace xla_gpu {
namespace {

// Repeated reads of an element mostly come from a cache.
constexpr double kCachedReadCost = 0.25;
constexpr double kCheapOperationCost = 0.1;
constexpr double kDivisionCost = 0.8;
constexpr double kTranscendentalCost = 2;
constexpr int kUsualLanes = 4;
// A launch takes as long as every resident thread moving this much,
constexpr double kLaunchBytesPerThread = 32;
// and never less than this.
constexpr double kLeastLaunchCost = 64 << 10;

// For each multiply-add on a matrix unit: about all of its own time.
constexpr double kHeldUpSumCost = 0.01;

double Passes(double times) {
  return std::min(times, 1.0) + kCachedReadCost * std::max(times - 1, 0.0);
}

double WindowElements(const Window& window) {
  double count = 1;
  for (const WindowDim& dim : window) count *= dim.size;
  return count;
}

double OperationCost(const Instruction& instruction) {
  using enum Opcode;
  switch (instruction.opcode()) {
    case kDivide:
    case kRemainder:
    case kRsqrt:
    case kSqrt:
      return kDivisionCost;
    case kAcos:
    case kAcosh:
    case kAsin:
    case kAsinh:
    case kAtan2:
    case kAtanh:
    case kCbrt:
    case kCosh:
    case kCosine:
    case kErf:
    case kExponential:
    case kExponentialMinusOne:
    case kLog:
    case kLogistic:
    case kLogPlusOne:
    case kPower:
    case kSine:
    case kSinh:
    case kTan:
    case kTanh:
      return kTranscendentalCost;
    default:
      return instruction.operand_count() == 0
                 ? 0
                 : kCheapOperationCost *
                       std::max(ReadsPerElement(instruction, 0), 1.0);
  }
}

}  // namespace

bool IsGenerated(const Instruction& operand) {
  return operand.opcode() == Opcode::kBroadcast ||
         operand.opcode() == Opcode::kIota;
}

bool IsFreeToRecompute(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode();
  return opcode == Opcode::kBroadcast || opcode == Opcode::kConstant ||
         opcode == Opcode::kIota || opcode == Opcode::kReshape;
}

double ReadsPerElement(const Instruction& instruction, int64_t i) {
  const double operand_count = instruction.operand(i)->shape().element_count();
  const double count = instruction.shape().Leaves()[0].element_count();
  switch (instruction.opcode()) {
    case Opcode::kConcatenate:
    case Opcode::kReduce:
      return operand_count / count;
    case Opcode::kGather: {
      // A thread reads an index once for its adjacent elements of a slice.
      const Dims& offsets = instruction.attrs<GatherAttrs>().offset_dims;
      const Shape& result = instruction.shape();
      return i == 1 && !offsets.empty() && offsets.back() == result.rank() - 1
                 ? 1.0 / std::gcd(result.dims().back(), kUsualLanes)
                 : 1;
    }
    case Opcode::kReduceWindow:
      return WindowElements(instruction.attrs<WindowAttrs>().window);
    case Opcode::kSelectAndScatter: {
      const Window& window = instruction.attrs<WindowAttrs>().window;
      double overlaps = 1;
      for (const WindowDim& dim : window) {
        overlaps *= CeilDiv(dim.size, dim.stride);
      }
      return i == 0 ? overlaps * WindowElements(window) : overlaps;
    }
    case Opcode::kConvolution: {
      const Shape& filter = instruction.operand(1)->shape();
      return filter.element_count() /
             static_cast<double>(
                 filter.dim(instruction.attrs<ConvolutionAttrs>()
                                .dim_labels.kernel_output_feature));
    }
    default:
      return 1;
  }
}

double ComputeCost(const Instruction& instruction, double times) {
  const double evaluations = times * instruction.shape().element_count();
  double cost = evaluations * OperationCost(instruction);
  for (int64_t i = 0; i < instruction.operand_count(); ++i) {
    const Instruction& operand = *instruction.operand(i);
    const int64_t count = operand.shape().element_count();
    if (IsGenerated(operand) || count == 1 ||
        (i == 1 && &operand == instruction.operand(0))) {
      continue;
    }
    cost += AccessCost(operand,
                       evaluations * ReadsPerElement(instruction, i) / count);
  }
  return cost;
}

double AccessCost(const Instruction& instruction, double times) {
  return instruction.shape().byte_size() * Passes(times);
}

double PrologueCost(const Instruction& product, const Target& target) {
  if (!IsCanonicalProduct(product)) return 0;
  const KernelProblem problem = ProblemOfProduct(product);
  return PreferredIntrinsic(problem, target) == nullptr
             ? 0
             : kHeldUpSumCost * MultiplyAdds(problem);
}

double LaunchCost(const Target& target) {
  return std::max(
      kLeastLaunchCost,
      kLaunchBytesPerThread * target.blocks_to_fill * target.threads_per_block);
}

}  // namespace xla_gpu
