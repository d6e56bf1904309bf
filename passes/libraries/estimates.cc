#include "passes/libraries/estimates.h"

#include <algorithm>
#include <unordered_set>

#include "hlo/patterns/dot_side.h"
#include "hlo/patterns/reshapes.h"
#include "passes/libraries/match.h"
#include "target/libraries/speed.h"

namespace xla_gpu {
namespace {

double Operations(const Instruction& product) {
  const Shape& right = product.operand(1)->shape();
  double depth = 1;
  if (product.opcode() == Opcode::kDot) {
    const DotSide side(product, 1);
    depth = static_cast<double>(side.SizeOf(side.contracting));
  } else if (right.element_count() > 0) {
    const auto& attrs = product.attrs<ConvolutionAttrs>();
    depth =
        static_cast<double>(right.element_count()) /
        static_cast<double>(right.dim(attrs.dim_labels.kernel_output_feature));
    // The holes of a dilated input are zeros that need no work.
    for (const WindowDim& window : attrs.window) {
      depth /= static_cast<double>(window.lhs_dilate);
    }
  }
  return 2 * depth * static_cast<double>(product.shape().element_count());
}

double TrafficSeconds(int64_t bytes, const Target& target) {
  return static_cast<double>(bytes) / target.memory_bytes_per_second;
}

bool IsInMemory(const Instruction& x) {
  return x.opcode() == Opcode::kParameter || x.opcode() == Opcode::kFusion ||
         x.opcode() == Opcode::kGetTupleElement;
}

}  // namespace

ProductTimes EstimateTimes(const Instruction& fusion, const Target& target,
                           bool tf32) {
  ProductTimes times;
  for (const Instruction* product : ProductsIn(*fusion.callee())) {
    const ProductRates rates =
        EstimateProductRates(target, product->operand(0)->shape().type(),
                             tf32 && AllowsTf32(*product));
    times.generated += Operations(*product) / rates.generated;
    times.library += Operations(*product) / rates.library;
  }
  int64_t bytes = fusion.shape().byte_size();
  for (const Instruction* operand : fusion.operands()) {
    bytes += operand->shape().byte_size();
  }
  const double traffic = TrafficSeconds(bytes, target);
  return {std::max(times.generated, traffic), std::max(times.library, traffic)};
}

SplitCost EstimateSplit(const Computation& split, const Target& target,
                        bool tf32) {
  SplitCost cost;
  std::unordered_set<const Instruction*> moved;
  // Counts an array that a kernel reads or writes, and says whether it is new.
  const auto move = [&](const Instruction* x) {
    if (!moved.insert(x).second) return false;
    cost.seconds += TrafficSeconds(x->shape().byte_size(), target);
    return true;
  };
  const auto needs_kernel = [&](Instruction* x) {
    return !IsInMemory(*BeforeReshapes(x)) && move(BeforeReshapes(x));
  };
  for (const Instruction* x : split.instructions()) {
    if (x->opcode() == Opcode::kFusion) {
      cost.seconds += EstimateTimes(*x, target, tf32).library;
      cost.launches += 1 + std::ranges::count_if(x->operands(), needs_kernel);
    } else if (x->opcode() == Opcode::kTuple) {
      cost.launches += std::ranges::count_if(x->operands(), needs_kernel) > 0;
    } else if (!IsInMemory(*x) && x->opcode() != Opcode::kReshape) {
      for (Instruction* operand : x->operands()) {
        if (IsInMemory(*BeforeReshapes(operand))) move(BeforeReshapes(operand));
      }
    }
  }
  if (split.root()->shape().is_array()) {
    cost.launches += needs_kernel(split.root());
  }
  return cost;
}

}  // namespace xla_gpu
