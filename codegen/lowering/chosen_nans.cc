#include "codegen/lowering/chosen_nans.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

namespace xla_gpu {
namespace {

bool IsConstantNan(const llvm::Value* value) {
  const auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  return constant != nullptr && constant->isNaN();
}

void SelectBits(llvm::SelectInst& select) {
  llvm::IRBuilder<> builder(&select);
  llvm::Type* type = select.getType();
  llvm::Type* bits =
      type->getWithNewType(builder.getIntNTy(type->getScalarSizeInBits()));
  llvm::Value* on_true = builder.CreateBitCast(select.getTrueValue(), bits);
  llvm::Value* on_false = builder.CreateBitCast(select.getFalseValue(), bits);
  select.replaceAllUsesWith(builder.CreateBitCast(
      builder.CreateSelect(select.getCondition(), on_true, on_false), type));
  select.eraseFromParent();
}

}  // namespace

void KeepChosenNans(llvm::Module& module) {
  if (llvm::none_of(module, [](const llvm::Function& function) {
        return function.getIntrinsicID() == llvm::Intrinsic::sqrt;
      })) {
    return;
  }
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction);
      if (select != nullptr && (IsConstantNan(select->getTrueValue()) ||
                                IsConstantNan(select->getFalseValue()))) {
        SelectBits(*select);
      }
    }
  }
}

}  // namespace xla_gpu
