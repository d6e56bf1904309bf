// The lowerings for NVIDIA and AMD: their steps, and what each back end needs
// done to LLVM's IR.

#include <memory>
#include <string>
#include <string_view>

#include "base/status_macros.h"
#include "codegen/lowering/amdgcn_linker.h"
#include "codegen/lowering/backend.h"
#include "codegen/lowering/gpu_intrinsics.h"
#include "codegen/lowering/matrix_instructions.h"
#include "codegen/lowering/ptx_assembler.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/TargetParser.h"

// The vendors' math libraries, embedded by the build.
extern "C" const char xla_gpu_libdevice_start[], xla_gpu_libdevice_end[];
extern "C" const char xla_gpu_ocml_start[], xla_gpu_ocml_end[];

namespace xla_gpu {
namespace {

constexpr int kAmdCodeObjectVersion = 500;

absl::StatusOr<std::unique_ptr<llvm::Module>> TranslateAndLink(
    KernelModule& module, const MathLibrary& math, const LlvmBackend& backend,
    llvm::LLVMContext& context) {
  ASSIGN_OR_RETURN(std::unique_ptr<llvm::Module> translated,
                   TranslateToLlvm(module, math, context));
  backend.Adopt(*translated);
  RETURN_IF_ERROR(backend.Link(*translated, math));
  return translated;
}

// LLVM does not know that these need the whole warp, and could move or copy
// them into branches that part it.
void KeepWarpsTogether(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call == nullptr) continue;
      const llvm::Value* callee = call->getCalledOperand();
      const auto* assembly = llvm::dyn_cast<llvm::InlineAsm>(callee);
      const llvm::StringRef text =
          assembly != nullptr ? assembly->getAsmString() : callee->getName();
      if (text.contains(".sync.aligned")) call->setConvergent();
    }
  }
}

// A sine or a power is hundreds of instructions, beside which a call is little.
// Inlining it very often would only keep the assembler busy.
void ShareLongFunctions(llvm::Module& module) {
  constexpr size_t kLongestInlined = 150;
  constexpr size_t kMostCopies = 32;
  for (llvm::Function& function : module) {
    if (function.getInstructionCount() <= kLongestInlined) continue;
    llvm::DenseMap<llvm::Function*, llvm::SmallVector<llvm::CallInst*>> calls;
    for (llvm::User* user : function.users()) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(user);
      if (call != nullptr) calls[call->getFunction()].push_back(call);
    }
    for (const auto& [caller, sites] : calls) {
      if (sites.size() <= kMostCopies) continue;
      for (llvm::CallInst* call : sites) call->setIsNoInline();
    }
  }
}

// LLVM 21 drops the signs when it compares two bytes of loaded words for PTX.
// With their top bits flipped, an unsigned comparison says the same.
void CompareBytesUnsigned(llvm::Module& module) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* compare = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
      if (compare == nullptr || !compare->isSigned() ||
          !compare->getOperand(0)->getType()->isIntOrIntVectorTy(8)) {
        continue;
      }
      llvm::IRBuilder<> ops(compare);
      for (llvm::Use& operand : compare->operands()) {
        operand.set(ops.CreateXor(operand.get(), 0x80));
      }
      compare->setPredicate(compare->getUnsignedPredicate());
      compare->setSameSign(false);
    }
  }
}

// OCML takes its options from constants that its user defines. Those not named
// here trade accuracy for speed, and are off.
void ConfigureOcml(llvm::Module& module, const Target& target) {
  const llvm::AMDGPU::IsaVersion version =
      llvm::AMDGPU::getIsaVersion(target.architecture);
  for (llvm::GlobalVariable& option : module.globals()) {
    const llvm::StringRef name = option.getName();
    if (!option.isDeclaration() || !name.starts_with("__oclc_")) continue;
    uint64_t value = 0;
    if (name == "__oclc_ISA_version") {
      value = 1000 * version.Major + 100 * version.Minor + version.Stepping;
    }
    if (name == "__oclc_correctly_rounded_sqrt32") value = 1;
    option.setInitializer(llvm::ConstantInt::get(option.getValueType(), value));
    option.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

}  // namespace

absl::StatusOr<CodeObject> LowerToPtx(KernelModule& module,
                                      const LoweringDumps& dumps,
                                      Effort effort) {
  // PTX for sm_90 assembles for every later GPU, even those newer than LLVM.
  const std::string& architecture = module.target().architecture;
  const bool is_after_sm90 =
      architecture.size() > std::string_view("sm_90").size();
  const int version = UseNvidiaMatrixInstructions(module);
  UseNvidiaIntrinsics(module);
  ASSIGN_OR_RETURN(const LlvmBackend backend,
                   LlvmBackend::Create("nvptx64-nvidia-cuda",
                                       is_after_sm90 ? "sm_90" : architecture,
                                       "+ptx" + std::to_string(version)));
  const MathLibrary libdevice = {
      .prefix = "__nv_",
      .has_rsqrt = true,
      .bitcode = {xla_gpu_libdevice_start, xla_gpu_libdevice_end}};
  llvm::LLVMContext context;
  ASSIGN_OR_RETURN(const std::unique_ptr<llvm::Module> linked,
                   TranslateAndLink(module, libdevice, backend, context));
  KeepWarpsTogether(*linked);
  ShareLongFunctions(*linked);
  // PTX has vectors only in loads and stores. LLVM 21 also miscompiles others:
  // it drops the narrowing of a pair of floats that is then stored.
  RETURN_IF_ERROR(backend.Optimize(
      *linked,
      {.first = "nvvm-reflect", .last = "function(scalarizer,early-cse)"},
      dumps));
  CompareBytesUnsigned(*linked);
  ASSIGN_OR_RETURN(
      const std::string ptx,
      backend.Emit(*linked, LlvmBackend::Output::kAssembly, dumps));
  return AssemblePtx(ptx, architecture, effort);
}

absl::StatusOr<CodeObject> LowerToAmdgcn(KernelModule& module,
                                         const LoweringDumps& dumps) {
  ASSIGN_OR_RETURN(const LlvmBackend backend,
                   LlvmBackend::Create("amdgcn-amd-amdhsa",
                                       module.target().architecture, ""));
  const MathLibrary ocml = {.prefix = "__ocml_",
                            .f32_suffix = "_f32",
                            .f64_suffix = "_f64",
                            .has_rsqrt = true,
                            .bitcode = {xla_gpu_ocml_start, xla_gpu_ocml_end}};
  UseAmdMatrixInstructions(module);
  UseAmdIntrinsics(module);
  llvm::LLVMContext context;
  ASSIGN_OR_RETURN(const std::unique_ptr<llvm::Module> linked,
                   TranslateAndLink(module, ocml, backend, context));
  ConfigureOcml(*linked, module.target());
  // A call would need a stack.
  for (llvm::Function& function : *linked) {
    if (!function.hasLocalLinkage()) continue;
    function.removeFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::AlwaysInline);
  }
  linked->setModuleFlag(llvm::Module::Error, "amdhsa_code_object_version",
                        kAmdCodeObjectVersion);
  RETURN_IF_ERROR(backend.Optimize(
      *linked,
      {.first = "function(sroa),always-inline,globaldce,amdgpu-"
                "attributor,function(amdgpu-promote-kernel-arguments)"},
      dumps));
  ASSIGN_OR_RETURN(const std::string object,
                   backend.Emit(*linked, LlvmBackend::Output::kObject, dumps));
  return LinkAmdgcn(object);
}

}  // namespace xla_gpu
