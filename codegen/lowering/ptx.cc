#include <string>
#include <string_view>

#include "base/status_macros.h"
#include "codegen/lowering/backend.h"
#include "codegen/lowering/ptx_assembler.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

// NVIDIA's math library, embedded by the build.
extern "C" const char xla_gpu_libdevice_start[], xla_gpu_libdevice_end[];

namespace xla_gpu {
namespace {

namespace gpu = mlir::gpu;
namespace LLVM = mlir::LLVM;

constexpr MathLibrary kLibdevice = {.prefix = "__nv_", .has_rsqrt = true};

void ReplaceGpuOperations(mlir::ModuleOp module) {
  mlir::ImplicitLocOpBuilder ops(module.getLoc(), module.getContext());
  const auto constant = [&](int32_t number) -> mlir::Value {
    return ops.create<LLVM::ConstantOp>(ops.getI32Type(), number);
  };
  const auto call = [&](const char* name,
                        mlir::ValueRange arguments) -> mlir::Value {
    return ops
        .create<LLVM::CallIntrinsicOp>(ops.getI32Type(),
                                       ops.getStringAttr(name), arguments)
        ->getResult(0);
  };
  module.walk([&](mlir::Operation* operation) {
    ops.setInsertionPoint(operation);
    if (auto cast = mlir::dyn_cast<mlir::arith::IndexCastUIOp>(operation)) {
      mlir::Operation* id = cast.getIn().getDefiningOp();
      cast.replaceAllUsesWith(call(mlir::isa<gpu::ThreadIdOp>(id)
                                       ? "llvm.nvvm.read.ptx.sreg.tid.x"
                                       : "llvm.nvvm.read.ptx.sreg.ctaid.x",
                                   {}));
      cast.erase();
      id->erase();
    } else if (auto shuffle = mlir::dyn_cast<gpu::ShuffleOp>(operation)) {
      shuffle.getShuffleResult().replaceAllUsesWith(call(
          "llvm.nvvm.shfl.sync.idx.i32", {constant(-1), shuffle.getValue(),
                                          shuffle.getOffset(), constant(31)}));
      shuffle.erase();
    } else if (mlir::isa<gpu::BarrierOp>(operation)) {
      ops.create<LLVM::CallIntrinsicOp>(
          ops.getStringAttr("llvm.nvvm.barrier.cta.sync.aligned.all"),
          mlir::ValueRange{constant(0)});
      operation->erase();
    }
  });
}

void MarkKernels(mlir::ModuleOp module) {
  mlir::Builder attributes(module.getContext());
  for (auto kernel : module.getOps<LLVM::LLVMFuncOp>()) {
    const int threads = mlir::cast<mlir::IntegerAttr>(
                            kernel->removeAttr(KernelModule::kThreadsAttribute))
                            .getInt();
    kernel.setCConv(LLVM::CConv::PTX_Kernel);
    kernel.setConvergent(true);
    // With its block size known, and no minimum of blocks beyond one, the
    // assembler takes the registers that it needs rather than spill.
    kernel.setPassthroughAttr(attributes.getArrayAttr(
        {attributes.getStrArrayAttr({"nvvm.maxntid", std::to_string(threads)}),
         attributes.getStrArrayAttr({"nvvm.minctasm", "1"})}));
  }
}

}  // namespace

absl::StatusOr<CodeObject> LowerToPtx(KernelModule& module,
                                      const LoweringDumps& dumps) {
  auto root = mlir::cast<mlir::ModuleOp>(module.operation());
  ReplaceGpuOperations(root);
  MarkKernels(root);

  llvm::LLVMContext context;
  ASSIGN_OR_RETURN(const std::unique_ptr<llvm::Module> translated,
                   TranslateToLlvm(module, kLibdevice, context));
  // PTX for sm_90 assembles for every later GPU, including those newer than
  // LLVM.
  const std::string& architecture = module.target().architecture;
  const bool is_after_sm90 =
      architecture.size() > std::string_view("sm_90").size();
  ASSIGN_OR_RETURN(
      const LlvmBackend backend,
      LlvmBackend::Create("nvptx64-nvidia-cuda",
                          is_after_sm90 ? "sm_90" : architecture, "+ptx80"));
  backend.Adopt(*translated);
  if (llvm::any_of(*translated, [](const llvm::Function& function) {
        return function.getName().starts_with(kLibdevice.prefix);
      })) {
    RETURN_IF_ERROR(backend.Link(
        *translated, {xla_gpu_libdevice_start, xla_gpu_libdevice_end}));
  }
  RETURN_IF_ERROR(backend.Optimize(*translated, "nvvm-reflect", dumps));
  ASSIGN_OR_RETURN(const std::string ptx,
                   backend.Emit(*translated, LlvmBackend::Output::kAssembly));
  if (dumps.assembly != nullptr) *dumps.assembly += ptx;
  return AssemblePtx(ptx, architecture);
}

}  // namespace xla_gpu
