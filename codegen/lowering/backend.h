#ifndef XLA_GPU_CODEGEN_LOWERING_BACKEND_H_
#define XLA_GPU_CODEGEN_LOWERING_BACKEND_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "codegen/lowering/lowering.h"

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
}  // namespace llvm

// The steps that the lowerings for all instruction sets share.

namespace xla_gpu {

absl::StatusOr<CodeObject> LowerForHost(KernelModule& module,
                                        const LoweringDumps& dumps);
absl::StatusOr<CodeObject> LowerToPtx(KernelModule& module,
                                      const LoweringDumps& dumps);

// The library that has `exp` and its kin.
struct MathLibrary {
  std::string_view prefix;  // Before the C name: "__nv_" gives `__nv_expf`.
  bool has_rsqrt = false;
};

// Translates `module`, in which no operation of the gpu dialect is left.
absl::StatusOr<std::unique_ptr<llvm::Module>> TranslateToLlvm(
    KernelModule& module, const MathLibrary& math, llvm::LLVMContext& context);

// One LLVM back end, set up for one processor.
class LlvmBackend {
 public:
  enum class Output { kAssembly, kObject };

  static absl::StatusOr<LlvmBackend> Create(const std::string& triple,
                                            const std::string& processor,
                                            const std::string& features);
  static absl::StatusOr<LlvmBackend> CreateForThisMachine();

  // Gives `module` the back end's triple and data layout.
  void Adopt(llvm::Module& module) const;
  // Links in the functions of a bitcode library that `module` calls.
  absl::Status Link(llvm::Module& module, std::string_view bitcode) const;
  // Runs the passes `first`, then those that every kernel gets.
  absl::Status Optimize(llvm::Module& module, std::string_view first,
                        const LoweringDumps& dumps) const;
  absl::StatusOr<std::string> Emit(const llvm::Module& module,
                                   Output output) const;

 private:
  std::shared_ptr<llvm::TargetMachine> machine_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_LOWERING_BACKEND_H_
