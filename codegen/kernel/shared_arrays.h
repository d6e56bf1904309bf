#ifndef XLA_GPU_CODEGEN_KERNEL_SHARED_ARRAYS_H_
#define XLA_GPU_CODEGEN_KERNEL_SHARED_ARRAYS_H_

#include <cstdint>
#include <optional>

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace xla_gpu {

// Lays out the shared memory of one kernel, for `OpWriter`. An array is a
// global of its own, or a part of the one that alternatives overlay, or a part
// of the one that the launch provides. Each pointer is visible in the whole
// kernel.
class SharedArrays {
 public:
  explicit SharedArrays(mlir::LLVM::LLVMFuncOp kernel) : kernel_(kernel) {}

  mlir::Value Allocate(int64_t bytes);
  // Makes the arrays that `Allocate` gives from now on start over in the
  // overlay.
  void StartOverlay() { overlay_used_ = 0; }
  mlir::Value AllocateDynamic(int64_t bytes);

  // Whether `pointer` came from one of those.
  static bool Holds(mlir::Value pointer);

 private:
  struct Global {
    int64_t size();
    // The `bytes` at `offset`. It grows to hold them.
    mlir::Value Part(int64_t offset, int64_t bytes);

    mlir::LLVM::GlobalOp array;
    mlir::Value start;
  };

  Global Declare(int64_t bytes, int alignment);

  mlir::LLVM::LLVMFuncOp kernel_;
  int globals_ = 0;
  Global overlay_;
  std::optional<int64_t> overlay_used_;  // Once arrays are overlaid.
  Global dynamic_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_KERNEL_SHARED_ARRAYS_H_
