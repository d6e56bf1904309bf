#ifndef XLA_GPU_CODEGEN_KERNEL_KERNEL_MODULE_H_
#define XLA_GPU_CODEGEN_KERNEL_KERNEL_MODULE_H_

#include <memory>
#include <string>

#include "target/target.h"

namespace mlir {
class MLIRContext;
class Operation;
}  // namespace mlir

namespace xla_gpu {

// Kernels in MLIR that will become one code object. Each module has an MLIR
// context of its own, so that threads can build modules side by side.
//
// A kernel is an `llvm.func` with the attribute `kThreadsAttribute`. Its body
// uses the arith, math, scf and gpu dialects, and LLVM's pointers and vectors.
class KernelModule {
 public:
  static constexpr char kThreadsAttribute[] = "threads_per_block";
  // Optional: how many blocks should fit a multiprocessor's registers.
  static constexpr char kResidentAttribute[] = "resident_blocks";
  // The gpu dialect lacks these, so they are intrinsics that lowerings replace.
  static constexpr char kMatch[] = "llvm.warp.match";
  static constexpr char kPin[] = "llvm.register.pin";
  static constexpr char kFastExp2[] = "llvm.fast.exp2";
  // (left, right, sums). The name of an `MmaIntrinsic` follows this one.
  static constexpr char kMma[] = "llvm.warp.mma.";
  // (row, whether to transpose)
  static constexpr char kLoadMatrices[] = "llvm.warp.load.matrices";
  // (to, from, bytes, bytes to read)
  static constexpr char kCopy[] = "llvm.copy.start";
  static constexpr char kCommitCopies[] = "llvm.copy.commit";
  static constexpr char kWaitForCopies[] = "llvm.copy.wait";  // (pending)
  // Marks the shared array that a GPU's launch provides.
  static constexpr char kDynamicAttribute[] = "dynamic";
  // The scopes of atomic accesses to shared and to global memory.
  static constexpr char kBlockScope[] = "block";
  static constexpr char kDeviceScope[] = "device";

  // Both vendors give these the same numbers.
  static constexpr unsigned kGlobalAddressSpace = 1;
  static constexpr unsigned kSharedAddressSpace = 3;

  explicit KernelModule(Target target);
  KernelModule(const KernelModule&) = delete;
  KernelModule& operator=(const KernelModule&) = delete;
  ~KernelModule();

  const Target& target() const { return target_; }
  mlir::Operation* operation() const { return module_; }  // A builtin.module.
  std::string ToString() const;

 private:
  Target target_;
  std::unique_ptr<mlir::MLIRContext> context_;
  mlir::Operation* module_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_KERNEL_KERNEL_MODULE_H_
