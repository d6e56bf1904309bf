#include <mutex>
#include <utility>

#include "base/status_macros.h"
#include "codegen/lowering/backend.h"
#include "codegen/lowering/chosen_nans.h"
#include "codegen/lowering/indirect_arguments.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"
#include "llvm/Transforms/IPO/Internalize.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace xla_gpu {
namespace {

// Emitters vectorise and simplify indices themselves, so a short list does as
// well as -O2 in a fraction of its time.
constexpr std::string_view kPasses =
    "always-inline,globaldce,function(sroa,early-cse,simplifycfg,instcombine<"
    "no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),loop-unroll<O2>,early-cse<memssa>,"
    "instsimplify,simplifycfg,adce)";
constexpr std::string_view kFewestPasses =
    "always-inline,globaldce,function(sroa,early-cse,simplifycfg)";

void RegisterBackends() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  LLVMInitializeAMDGPUTargetInfo();
  LLVMInitializeAMDGPUTarget();
  LLVMInitializeAMDGPUTargetMC();
  LLVMInitializeAMDGPUAsmPrinter();
}

}  // namespace

absl::StatusOr<LlvmBackend> LlvmBackend::Create(const std::string& triple,
                                                const std::string& processor,
                                                const std::string& features) {
  static std::once_flag registered;
  std::call_once(registered, RegisterBackends);
  std::string error;
  const llvm::Target* target =
      llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr) return absl::InternalError(error);
  // Each operation rounds by itself unless an emitter asks for a fused one.
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  if (!std::unique_ptr<llvm::MCSubtargetInfo>(
           target->createMCSubtargetInfo(triple, "", ""))
           ->isCPUStringValid(processor)) {
    return absl::UnimplementedError(
        "the compiler does not know the processor '" + processor +
        "'. Use the host device, or a newer xla_gpu.");
  }
  LlvmBackend backend;
  backend.machine_.reset(target->createTargetMachine(
      llvm::Triple(triple), processor, features, options, llvm::Reloc::PIC_));
  return backend;
}

absl::StatusOr<LlvmBackend> LlvmBackend::CreateForThisMachine(Effort effort) {
  llvm::SubtargetFeatures features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    features.AddFeature(feature.first(), feature.second);
  }
  ASSIGN_OR_RETURN(
      LlvmBackend backend,
      Create(llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str(),
             features.getString()));
  if (effort == Effort::kLeast) {
    backend.machine_->setOptLevel(llvm::CodeGenOptLevel::None);
  }
  return backend;
}

void LlvmBackend::Adopt(llvm::Module& module) const {
  module.setTargetTriple(machine_->getTargetTriple());
  module.setDataLayout(machine_->createDataLayout());
}

absl::Status LlvmBackend::Link(llvm::Module& module,
                               const MathLibrary& math) const {
  if (llvm::none_of(module, [&](const llvm::Function& function) {
        return function.getName().starts_with(math.prefix);
      })) {
    return absl::OkStatus();
  }
  auto library = llvm::getLazyBitcodeModule(
      llvm::MemoryBufferRef(math.bitcode, "library"), module.getContext());
  if (!library) return absl::InternalError(llvm::toString(library.takeError()));
  Adopt(**library);
  const auto hide = [](llvm::Module& linked, const llvm::StringSet<>& added) {
    llvm::internalizeModule(linked, [&](const llvm::GlobalValue& value) {
      return !added.contains(value.getName());
    });
  };
  if (llvm::Linker::linkModules(module, std::move(*library),
                                llvm::Linker::LinkOnlyNeeded, hide)) {
    return absl::InternalError("the math library does not link");
  }
  return absl::OkStatus();
}

absl::Status LlvmBackend::Optimize(llvm::Module& module,
                                   const TargetPasses& own,
                                   const LoweringDumps& dumps) const {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine_.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  llvm::ModulePassManager passes;
  const bool is_hasty = machine_->getOptLevel() == llvm::CodeGenOptLevel::None;
  for (const std::string_view part :
       {own.first, is_hasty ? kFewestPasses : kPasses, own.last}) {
    if (part.empty()) continue;
    if (llvm::Error error = builder.parsePassPipeline(passes, part)) {
      return absl::InternalError(llvm::toString(std::move(error)));
    }
  }
  passes.run(module, modules);
  KeepChosenNans(module);
  FollowIndirectArguments(module);
  if (dumps.llvm != nullptr) llvm::raw_string_ostream(*dumps.llvm) << module;
  return absl::OkStatus();
}

absl::StatusOr<std::string> LlvmBackend::Emit(
    llvm::Module& module, Output output, const LoweringDumps& dumps) const {
  if (dumps.assembly != nullptr) {
    ASSIGN_OR_RETURN(const std::string assembly,
                     Emit(*llvm::CloneModule(module), Output::kAssembly, {}));
    *dumps.assembly += assembly;
  }
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  const auto type = output == Output::kObject
                        ? llvm::CodeGenFileType::ObjectFile
                        : llvm::CodeGenFileType::AssemblyFile;
  if (machine_->addPassesToEmitFile(passes, stream, nullptr, type)) {
    return absl::InternalError(
        "the LLVM back end cannot write this kind of file");
  }
  passes.run(module);
  return std::string(bytes);
}

}  // namespace xla_gpu
