#include "codegen/kernel/shared_arrays.h"

#include <algorithm>
#include <string>
#include <utility>

#include "codegen/kernel/kernel_module.h"
#include "codegen/kernel/op_writer.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace xla_gpu {

namespace LLVM = mlir::LLVM;

mlir::Value SharedArrays::Allocate(int64_t bytes) {
  if (!overlay_used_) return Declare(bytes, OpWriter::kBufferAlignment).start;
  const int64_t offset = std::exchange(*overlay_used_, *overlay_used_ + bytes);
  if (!overlay_.array) overlay_ = Declare(0, OpWriter::kBufferAlignment);
  return overlay_.Part(offset, bytes);
}

mlir::Value SharedArrays::AllocateDynamic(int64_t bytes) {
  if (!dynamic_.array) {
    dynamic_ = Declare(0, OpWriter::kDynamicAlignment);
    dynamic_.array->setAttr(KernelModule::kDynamicAttribute,
                            mlir::UnitAttr::get(kernel_.getContext()));
  }
  return dynamic_.Part(dynamic_.size(), bytes);
}

bool SharedArrays::Holds(mlir::Value pointer) {
  auto part = pointer.getDefiningOp<LLVM::GEPOp>();
  auto cast =
      (part ? part.getBase() : pointer).getDefiningOp<LLVM::AddrSpaceCastOp>();
  return cast && cast.getArg().getDefiningOp<LLVM::AddressOfOp>();
}

SharedArrays::Global SharedArrays::Declare(int64_t bytes, int alignment) {
  mlir::ImplicitLocOpBuilder ops(kernel_.getLoc(), kernel_);
  auto array = ops.create<LLVM::GlobalOp>(
      LLVM::LLVMArrayType::get(ops.getI8Type(), bytes), /*isConstant=*/false,
      LLVM::Linkage::Internal,
      kernel_.getName().str() + "_shared" + std::to_string(globals_++),
      mlir::Attribute(), alignment, KernelModule::kSharedAddressSpace);
  ops.setInsertionPointToStart(&kernel_.front());
  return {array, ops.create<LLVM::AddrSpaceCastOp>(
                     LLVM::LLVMPointerType::get(ops.getContext()),
                     ops.create<LLVM::AddressOfOp>(array))};
}

int64_t SharedArrays::Global::size() {
  return mlir::cast<LLVM::LLVMArrayType>(array.getType()).getNumElements();
}

mlir::Value SharedArrays::Global::Part(int64_t offset, int64_t bytes) {
  mlir::ImplicitLocOpBuilder ops(array.getLoc(), array.getContext());
  const mlir::Type byte = ops.getI8Type();
  array.setGlobalType(
      LLVM::LLVMArrayType::get(byte, std::max(size(), offset + bytes)));
  ops.setInsertionPointAfterValue(start);
  return ops.create<LLVM::GEPOp>(start.getType(), byte, start,
                                 LLVM::GEPArg(static_cast<int32_t>(offset)));
}

}  // namespace xla_gpu
