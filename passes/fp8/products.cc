#include "passes/fp8/products.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/options.h"
#include "hlo/patterns/contraction.h"
#include "passes/canonical/canonicalize_dot.h"
#include "target/mma.h"

namespace xla_gpu {

using enum ElementType;

bool IsFp8(ElementType type) {
  return IsFloat(type) && IsComputable(type) && BitWidth(type) == 8;
}

bool HasIntrinsicFor(ElementType type, const Target& target) {
  return std::ranges::count(IntrinsicsOf(target), type,
                            &MmaIntrinsic::left_type) > 0;
}

bool IsFloatProduct(const Instruction& x) {
  return IsProduct(x) && IsFloat(x.shape().type()) && x.shape().type() != kF64;
}

bool IsFp8Product(const Instruction& x) {
  return IsFloatProduct(x) && IsFp8(x.operand(0)->shape().type()) &&
         IsFp8(x.operand(1)->shape().type());
}

bool IsMatrixVector(const Instruction& product, const Target& target) {
  return product.opcode() == Opcode::kDot && BecomesReduction(product, target);
}

Instruction* SumsOf(HloBuilder& builder, const Instruction& product,
                    Instruction* left, Instruction* right) {
  return builder.Add(product.opcode(), Shape(kF32, product.shape().dims()),
                     {left, right}, product.attributes());
}

absl::Status ReportWidening(const Instruction& product, std::string_view reason,
                            PassContext& context) {
  if (context.options.strict_fp8) {
    return ErrorAt(product,
                   absl::StrCat("this product widens its FP8 factors, which "
                                "strict_fp8 forbids: ",
                                reason, "."));
  }
  context.remarks.push_back(
      {product.location(),
       absl::StrCat("%", product.name(), " widens its FP8 factors: ", reason)});
  return absl::OkStatus();
}

}  // namespace xla_gpu
