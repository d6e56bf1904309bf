#include "codegen/lowering/gpu_intrinsics.h"

#include <cstdint>
#include <string>

#include "codegen/lowering/own_intrinsics.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace xla_gpu {
namespace {

namespace gpu = mlir::gpu;
namespace LLVM = mlir::LLVM;

using Ops = mlir::ImplicitLocOpBuilder;

mlir::Value Intrinsic(Ops& ops, const char* name, mlir::ValueRange arguments) {
  return ops
      .create<LLVM::CallIntrinsicOp>(ops.getI32Type(), ops.getStringAttr(name),
                                     arguments)
      ->getResult(0);
}

// Optimisers neither move it nor see through it.
mlir::Value Assembly(Ops& ops, const std::string& text, const char* constraints,
                     mlir::Value x) {
  auto assembly = ops.create<LLVM::InlineAsmOp>(
      x.getType(), x, text, constraints, /*has_side_effects=*/true,
      /*is_align_stack=*/false, LLVM::TailCallKind::None,
      LLVM::AsmDialectAttr(), mlir::ArrayAttr());
  return assembly.getRes();
}

struct Vendor {
  const char* thread_id;
  const char* block_id;
  mlir::Value (*shuffle)(Ops& ops, mlir::Value x, mlir::Value source);
  // The threads of the warp whose `x` is like this one's in the one bit of
  // `mask`.
  mlir::Value (*agreeing)(Ops& ops, mlir::Value x, int32_t mask,
                          mlir::Type type);
  // The constraints of an assembly that only passes its operand on.
  const char* same_register;
  void (*barrier)(Ops& ops);
  const char* block_scope;
  const char* device_scope;
  LLVM::CConv calling_convention;
  mlir::ArrayAttr (*kernel_attributes)(Ops& ops, const std::string& threads,
                                       const std::string& resident_blocks);
};

constexpr Vendor kNvidia = {
    .thread_id = "llvm.nvvm.read.ptx.sreg.tid.x",
    .block_id = "llvm.nvvm.read.ptx.sreg.ctaid.x",
    .shuffle =
        [](Ops& ops, mlir::Value x, mlir::Value source) {
          return Intrinsic(ops, "llvm.nvvm.shfl.sync.idx.i32",
                           {Constant(ops, -1), x, source, Constant(ops, 31)});
        },
    // From plain IR, LLVM makes twice as many instructions.
    .agreeing =
        [](Ops& ops, mlir::Value x, int32_t mask, mlir::Type) {
          return Assembly(ops,
                          "{ .reg .pred set; .reg .b32 bit; and.b32 bit, $1, " +
                              std::to_string(mask) +
                              "; setp.ne.u32 set, bit, 0; vote.sync.ballot.b32 "
                              "$0, set, -1; "
                              "@!set not.b32 $0, $0; }",
                          "=r,r", x);
        },
    .same_register = "=r,0",
    .barrier =
        [](Ops& ops) {
          ops.create<LLVM::CallIntrinsicOp>(
              ops.getStringAttr("llvm.nvvm.barrier.cta.sync.aligned.all"),
              mlir::ValueRange{Constant(ops, 0)});
        },
    .block_scope = "block",
    .device_scope = "device",
    .calling_convention = LLVM::CConv::PTX_Kernel,
    // With the block size known, and by default one resident block allowed, the
    // assembler takes the registers that it needs rather than spill.
    .kernel_attributes =
        [](Ops& ops, const std::string& threads,
           const std::string& resident_blocks) {
          return ops.getArrayAttr(
              {ops.getStrArrayAttr({"nvvm.maxntid", threads}),
               ops.getStrArrayAttr({"nvvm.minctasm", resident_blocks})});
        }};

constexpr Vendor kAmd = {
    .thread_id = "llvm.amdgcn.workitem.id.x",
    .block_id = "llvm.amdgcn.workgroup.id.x",
    .shuffle =
        [](Ops& ops, mlir::Value x, mlir::Value source) {
          const mlir::Value byte_address =
              ops.create<LLVM::ShlOp>(source, Constant(ops, 2));
          return Intrinsic(ops, "llvm.amdgcn.ds.bpermute", {byte_address, x});
        },
    .agreeing =
        [](Ops& ops, mlir::Value x, int32_t mask, mlir::Type type) {
          const mlir::Value is_set = ops.create<LLVM::ICmpOp>(
              LLVM::ICmpPredicate::ne,
              ops.create<LLVM::AndOp>(x, Constant(ops, mask)),
              Constant(ops, 0));
          auto votes = ops.create<LLVM::CallIntrinsicOp>(
              type, ops.getStringAttr("llvm.amdgcn.ballot"),
              mlir::ValueRange{is_set});
          const mlir::Value differing = ops.create<LLVM::XOrOp>(
              votes->getResult(0), ops.create<LLVM::SExtOp>(type, is_set));
          return ops
              .create<LLVM::XOrOp>(differing,
                                   ops.create<LLVM::ConstantOp>(type, -1))
              .getResult();
        },
    .same_register = "=v,0",
    // The instruction alone does not order memory.
    .barrier =
        [](Ops& ops) {
          ops.create<LLVM::FenceOp>(LLVM::AtomicOrdering::release, "workgroup");
          ops.create<LLVM::CallIntrinsicOp>(
              ops.getStringAttr("llvm.amdgcn.s.barrier"), mlir::ValueRange{});
          ops.create<LLVM::FenceOp>(LLVM::AtomicOrdering::acquire, "workgroup");
        },
    .block_scope = "workgroup",
    .device_scope = "agent",
    .calling_convention = LLVM::CConv::AMDGPU_KERNEL,
    .kernel_attributes =
        [](Ops& ops, const std::string& threads,
           const std::string& resident_blocks) {
          llvm::SmallVector<mlir::Attribute> attributes = {
              ops.getStrArrayAttr(
                  {"amdgpu-flat-work-group-size", "1," + threads}),
              ops.getStrArrayAttr({"uniform-work-group-size", "true"})};
          // A block of four warps has one on each SIMD. Half the registers or
          // fewer can all be ordinary ones, which any instruction reaches.
          if (resident_blocks != "1") {
            attributes.append(
                {ops.getStrArrayAttr({"amdgpu-waves-per-eu", resident_blocks}),
                 ops.getStrArrayAttr({"amdgpu-agpr-alloc", "0"})});
          }
          return ops.getArrayAttr(attributes);
        }};

// A vote on each bit takes the same time whatever the values are.
mlir::Value Match(Ops& ops, LLVM::CallIntrinsicOp call, const Vendor& vendor) {
  const mlir::Type type = call->getResult(0).getType();
  const int64_t bits =
      call.getArgs()[1].getDefiningOp<mlir::arith::ConstantIntOp>().value();
  mlir::Value peers = ops.create<LLVM::ConstantOp>(type, -1);
  for (int bit = 0; bit < bits; ++bit) {
    peers = ops.create<LLVM::AndOp>(
        peers, vendor.agreeing(ops, call.getArgs()[0], 1 << bit, type));
  }
  return peers;
}

void ReplaceOwnIntrinsic(Ops& ops, LLVM::CallIntrinsicOp call,
                         const Vendor& vendor) {
  const bool is_match = call.getIntrin() == KernelModule::kMatch;
  if (!is_match && call.getIntrin() != KernelModule::kPin) return;
  call->getResult(0).replaceAllUsesWith(
      is_match ? Match(ops, call, vendor)
               : Assembly(ops, "", vendor.same_register, call.getArgs()[0]));
  call.erase();
}

void MarkAsKernel(Ops& ops, LLVM::LLVMFuncOp kernel, const Vendor& vendor) {
  const auto threads = mlir::cast<mlir::IntegerAttr>(
      kernel->removeAttr(KernelModule::kThreadsAttribute));
  const auto resident = mlir::cast_if_present<mlir::IntegerAttr>(
      kernel->removeAttr(KernelModule::kResidentAttribute));
  kernel.setCConv(vendor.calling_convention);
  kernel.setConvergent(true);
  kernel.setPassthroughAttr(vendor.kernel_attributes(
      ops, std::to_string(threads.getInt()),
      std::to_string(resident ? resident.getInt() : 1)));
}

void UseIntrinsics(mlir::ModuleOp module, const Vendor& vendor) {
  Ops ops(module.getLoc(), module.getContext());
  module.walk([&](mlir::Operation* operation) {
    ops.setInsertionPoint(operation);
    if (auto cast = mlir::dyn_cast<mlir::arith::IndexCastUIOp>(operation)) {
      mlir::Operation* id = cast.getIn().getDefiningOp();
      cast.replaceAllUsesWith(Intrinsic(
          ops,
          mlir::isa<gpu::ThreadIdOp>(id) ? vendor.thread_id : vendor.block_id,
          {}));
      cast.erase();
      id->erase();
    } else if (auto shuffle = mlir::dyn_cast<gpu::ShuffleOp>(operation)) {
      shuffle.getShuffleResult().replaceAllUsesWith(
          vendor.shuffle(ops, shuffle.getValue(), shuffle.getOffset()));
      shuffle.erase();
    } else if (mlir::isa<gpu::BarrierOp>(operation)) {
      vendor.barrier(ops);
      operation->erase();
    } else if (auto call = mlir::dyn_cast<LLVM::CallIntrinsicOp>(operation)) {
      ReplaceOwnIntrinsic(ops, call, vendor);
    } else if (auto scope =
                   operation->getAttrOfType<mlir::StringAttr>("syncscope")) {
      operation->setAttr("syncscope",
                         ops.getStringAttr(scope == KernelModule::kBlockScope
                                               ? vendor.block_scope
                                               : vendor.device_scope));
    } else if (auto array = mlir::dyn_cast<LLVM::GlobalOp>(operation)) {
      if (!array->removeAttr(KernelModule::kDynamicAttribute)) return;
      array.setGlobalType(LLVM::LLVMArrayType::get(ops.getI8Type(), 0));
      array.setLinkage(LLVM::Linkage::External);
    } else if (auto kernel = mlir::dyn_cast<LLVM::LLVMFuncOp>(operation)) {
      MarkAsKernel(ops, kernel, vendor);
    }
  });
}

}  // namespace

void UseNvidiaIntrinsics(KernelModule& module) {
  UseIntrinsics(mlir::cast<mlir::ModuleOp>(module.operation()), kNvidia);
}

void UseAmdIntrinsics(KernelModule& module) {
  UseIntrinsics(mlir::cast<mlir::ModuleOp>(module.operation()), kAmd);
}

}  // namespace xla_gpu
