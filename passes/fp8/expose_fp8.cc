#include "passes/fp8/expose_fp8.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/patterns/scalars.h"
#include "passes/fp8/fp8_factor.h"
#include "passes/fp8/products.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

// Empty if `factor` can be an array of `type`.
std::string ObstacleIn(const Fp8Factor& factor, ElementType type,
                       const Instruction& operand) {
  if (factor.is_fp8() || factor.FitsIn(type)) {
    return std::string(factor.obstacle());
  }
  return absl::StrCat("only one is FP8, and the other is ",
                      ElementTypeName(operand.shape().type()),
                      ". Quantise both");
}

absl::StatusOr<Instruction*> Expose(Instruction& product,
                                    const Callers& callers,
                                    PassContext& context) {
  if (!IsFloatProduct(product)) return nullptr;
  const ElementType result_type = product.shape().type();
  if (IsFp8Product(product) && result_type == ElementType::kF32) return nullptr;
  const Fp8Factor left(product.operand(0), callers);
  const Fp8Factor right(product.operand(1), callers);
  if (!left.is_fp8() && !right.is_fp8()) return nullptr;
  const ElementType left_type = (left.is_fp8() ? left : right).type();
  const ElementType right_type = (right.is_fp8() ? right : left).type();
  for (const std::string& obstacle :
       {ObstacleIn(left, left_type, *product.operand(0)),
        ObstacleIn(right, right_type, *product.operand(1))}) {
    if (obstacle.empty()) continue;
    RETURN_IF_ERROR(ReportWidening(product, obstacle, context));
    return nullptr;
  }
  HloBuilder builder(product);
  Instruction* a = left.Unscaled(builder, left_type);
  Instruction* b = right.Unscaled(builder, right_type);
  Instruction* sums = SumsOf(builder, product, a, b);
  for (const Fp8Factor* factor : {&left, &right}) {
    for (const Scale& scale : factor->scales()) {
      sums = Scaled(builder, sums, scale.Factor(builder));
    }
  }
  return builder.Convert(sums, result_type);
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  const Callers callers(module);
  return TryRewriteInstructions(
      module, [&](Instruction& x) { return Expose(x, callers, context); });
}

}  // namespace

const Pass kExposeFp8Pass = {
    "expose-fp8", "Give products their FP8 factors, and scale their sums", Run};

}  // namespace xla_gpu
