#include "codegen/lowering/matrix_instructions.h"

#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "codegen/lowering/own_intrinsics.h"
#include "mlir/IR/Matchers.h"

namespace xla_gpu {
namespace {

namespace LLVM = mlir::LLVM;

using enum ElementType;
using Ops = mlir::ImplicitLocOpBuilder;
using Registers = llvm::SmallVector<mlir::Value>;

// Null if there is no `type`.
mlir::Value Call(Ops& ops, const std::string& name, mlir::Type type,
                 mlir::ValueRange arguments) {
  const mlir::StringAttr intrinsic = ops.getStringAttr(name);
  if (type) {
    return ops.create<LLVM::CallIntrinsicOp>(type, intrinsic, arguments)
        ->getResult(0);
  }
  ops.create<LLVM::CallIntrinsicOp>(intrinsic, arguments);
  return {};
}

// -1 if `x` is no constant.
int64_t NumberOf(mlir::Value x) {
  llvm::APInt number;
  return mlir::matchPattern(x, mlir::m_ConstantInt(&number))
             ? number.getSExtValue()
             : -1;
}

Registers Unpack(Ops& ops, mlir::Value x) {
  Registers parts;
  if (auto vector = mlir::dyn_cast<mlir::VectorType>(x.getType())) {
    for (int i = 0; i < vector.getNumElements(); ++i) {
      parts.push_back(ops.create<LLVM::ExtractElementOp>(x, Constant(ops, i)));
    }
  } else if (auto fields = mlir::dyn_cast<LLVM::LLVMStructType>(x.getType())) {
    for (int64_t i = 0; i < fields.getBody().size(); ++i) {
      parts.push_back(ops.create<LLVM::ExtractValueOp>(x, i));
    }
  } else {
    parts.push_back(x);
  }
  return parts;
}

mlir::Value Pack(Ops& ops, const Registers& parts) {
  const int count = parts.size();
  if (count == 1) return parts[0];
  mlir::Value vector = ops.create<LLVM::PoisonOp>(
      mlir::VectorType::get({count}, parts[0].getType()));
  for (int i = 0; i < count; ++i) {
    vector =
        ops.create<LLVM::InsertElementOp>(vector, parts[i], Constant(ops, i));
  }
  return vector;
}

// How PTX's instructions give the lanes of `type`.
mlir::Type AsFields(mlir::Type type) {
  auto vector = mlir::dyn_cast<mlir::VectorType>(type);
  if (!vector) return type;
  return LLVM::LLVMStructType::getLiteral(
      type.getContext(), llvm::SmallVector<mlir::Type>(
                             vector.getNumElements(), vector.getElementType()));
}

struct MmaVendor {
  mlir::Value (*round_to_tf32)(Ops& ops, mlir::Value word);
  mlir::Value (*multiply)(Ops& ops, const MmaIntrinsic& real,
                          const Registers& left, const Registers& right,
                          mlir::Value sums);
};

mlir::Value MultiplyInParts(Ops& ops, const NamedMma& mma,
                            mlir::ValueRange arguments,
                            const MmaVendor& vendor) {
  const auto words_of = [&](mlir::Value factor, int part) {
    const Registers all = Unpack(ops, factor);
    const size_t count = all.size() / mma.whole.parts;
    Registers words(llvm::ArrayRef(all).slice(part * count, count));
    if (!mma.real.is_tf32) return words;
    for (mlir::Value& word : words) word = vendor.round_to_tf32(ops, word);
    return words;
  };
  mlir::Value sums = arguments[2];
  for (int part = 0; part < mma.whole.parts; ++part) {
    const Registers left = words_of(arguments[0], part);
    const Registers right = words_of(arguments[1], part);
    sums = vendor.multiply(ops, mma.real, left, right, sums);
  }
  return sums;
}

std::string_view PtxName(ElementType type) {
  if (type == kF8E4M3FN) return "e4m3";
  if (type == kF8E5M2) return "e5m2";
  return type == kF32 ? "tf32" : ElementTypeName(type);
}

// As assembly, since LLVM 21 has no intrinsics for FP8.
mlir::Value MmaSync(Ops& ops, const MmaIntrinsic& real, const Registers& left,
                    const Registers& right, mlir::Value sums) {
  const std::string_view sum_type = ElementTypeName(real.sum_type);
  std::string text =
      absl::StrCat("mma.sync.aligned.m", real.m, "n", real.n, "k", real.k,
                   ".row.col.", sum_type, ".", PtxName(real.left_type), ".",
                   PtxName(real.right_type), ".", sum_type);
  std::string constraints;
  int number = 0;
  const auto add_group = [&](size_t count, const std::string& constraint) {
    text += number == 0 ? " {" : ", {";
    for (size_t i = 0; i < count; ++i) {
      absl::StrAppend(&constraints, number == 0 ? "" : ",", constraint);
      absl::StrAppend(&text, i == 0 ? "$" : ", $", number++);
    }
    text += "}";
  };
  const Registers old_sums = Unpack(ops, sums);
  const std::string sum_register = real.sum_type == kF32 ? "f" : "r";
  add_group(old_sums.size(), "=" + sum_register);
  add_group(left.size(), "r");
  add_group(right.size(), "r");
  add_group(old_sums.size(), sum_register);
  Registers operands = left;
  operands.append(right);
  operands.append(old_sums);
  auto assembly = ops.create<LLVM::InlineAsmOp>(
      AsFields(sums.getType()), operands, text + ";", constraints,
      /*has_side_effects=*/true, /*is_align_stack=*/false,
      LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), mlir::ArrayAttr());
  return Pack(ops, Unpack(ops, assembly.getRes()));
}

template <bool kTiesToEven>
mlir::Value ConvertToTf32(Ops& ops, mlir::Value word) {
  const mlir::Value x = ops.create<LLVM::BitcastOp>(ops.getF32Type(), word);
  return Call(ops, kTiesToEven ? "llvm.nvvm.f2tf32.rn" : "llvm.nvvm.f2tf32.rna",
              word.getType(), x);
}

// Ties to even take one instruction, but only from sm_90 on. Ties away from
// zero take three.
MmaVendor NvidiaVendor(std::string_view architecture) {
  const bool is_before_sm90 =
      architecture.size() == std::string_view("sm_90").size() &&
      architecture < "sm_90";
  return {.round_to_tf32 =
              is_before_sm90 ? ConvertToTf32<false> : ConvertToTf32<true>,
          .multiply = MmaSync};
}

mlir::Value InSpace(Ops& ops, mlir::Value pointer, unsigned space) {
  return ops.create<LLVM::AddrSpaceCastOp>(
      LLVM::LLVMPointerType::get(ops.getContext(), space), pointer);
}

mlir::Value LoadMatrices(Ops& ops, LLVM::CallIntrinsicOp call) {
  const mlir::Type type = call->getResult(0).getType();
  const auto vector = mlir::dyn_cast<mlir::VectorType>(type);
  const std::string name =
      absl::StrCat("llvm.nvvm.ldmatrix.sync.aligned.m8n8.x",
                   vector ? vector.getNumElements() : 1,
                   NumberOf(call.getArgs()[1]) == 1 ? ".trans" : "", ".b16");
  const mlir::Value row =
      InSpace(ops, call.getArgs()[0], KernelModule::kSharedAddressSpace);
  return Pack(ops, Unpack(ops, Call(ops, name, AsFields(type), row)));
}

mlir::Value StartCopy(Ops& ops, LLVM::CallIntrinsicOp call) {
  const int64_t bytes = NumberOf(call.getArgs()[2]);
  // Only the widest copy can pass by the first cache.
  std::string name =
      absl::StrCat("llvm.nvvm.cp.async.", bytes == 16 ? "cg" : "ca",
                   ".shared.global.", bytes);
  Registers arguments = {
      InSpace(ops, call.getArgs()[0], KernelModule::kSharedAddressSpace),
      InSpace(ops, call.getArgs()[1], KernelModule::kGlobalAddressSpace)};
  if (NumberOf(call.getArgs()[3]) != bytes) {
    name += ".s";
    arguments.push_back(call.getArgs()[3]);
  }
  return Call(ops, name, {}, arguments);
}

void Rename(KernelModule& module, const char* from, const char* to) {
  module.operation()->walk([&](LLVM::CallIntrinsicOp call) {
    if (call.getIntrin() == from) call.setIntrin(to);
  });
}

// How an intrinsic's name ends, and the type of each of its factors.
struct MfmaForm {
  std::string suffix;
  mlir::Type factor;
};

MfmaForm FormOf(Ops& ops, const MmaIntrinsic& real) {
  const auto vector = [&](mlir::Type type) {
    return mlir::VectorType::get({real.left.elements()}, type);
  };
  const auto fp8 = [](ElementType type) {
    return FormatOf(type).exponent_bits == 4 ? ".fp8" : ".bf8";
  };
  if (real.is_tf32) return {".xf32", vector(ops.getF32Type())};
  switch (real.left_type) {
    case kF16:
      return {"f16", vector(ops.getF16Type())};
    case kBF16:
      return {"bf16.1k", vector(ops.getI16Type())};
    case kF32:
      return {"f32", ops.getF32Type()};
    case kS8:
      return {real.left.elements() == 4 ? "i8" : ".i8",
              ops.getIntegerType(8 * real.left.elements())};
    default:
      return {absl::StrCat(fp8(real.left_type), fp8(real.right_type)),
              ops.getI64Type()};
  }
}

mlir::Value Mfma(Ops& ops, const MmaIntrinsic& real, const Registers& left,
                 const Registers& right, mlir::Value sums) {
  const MfmaForm form = FormOf(ops, real);
  const auto factor = [&](const Registers& words) -> mlir::Value {
    return ops.create<LLVM::BitcastOp>(form.factor, Pack(ops, words));
  };
  const mlir::Value no_broadcast = Constant(ops, 0);
  return Call(
      ops,
      absl::StrCat("llvm.amdgcn.mfma.", real.sum_type == kF32 ? "f32." : "i32.",
                   real.m, "x", real.n, "x", real.k, form.suffix),
      sums.getType(),
      {factor(left), factor(right), sums, no_broadcast, no_broadcast,
       no_broadcast});
}

constexpr MmaVendor kAmd = {.round_to_tf32 = RoundToTf32, .multiply = Mfma};

}  // namespace

int UseNvidiaMatrixInstructions(KernelModule& module) {
  const MmaVendor vendor = NvidiaVendor(module.target().architecture);
  int version = 80;
  ReplaceCalls(module, KernelModule::kMma,
               [&](Ops& ops, LLVM::CallIntrinsicOp call) {
                 const NamedMma mma(module.target(), call);
                 const ElementType type = mma.real.left_type;
                 if (IsFloat(type) && BitWidth(type) == 8) version = 84;
                 return MultiplyInParts(ops, mma, call.getArgs(), vendor);
               });
  ReplaceCalls(module, KernelModule::kLoadMatrices, LoadMatrices);
  ReplaceCalls(module, KernelModule::kCopy, StartCopy);
  Rename(module, KernelModule::kCommitCopies,
         "llvm.nvvm.cp.async.commit.group");
  Rename(module, KernelModule::kWaitForCopies, "llvm.nvvm.cp.async.wait.group");
  Rename(module, KernelModule::kFastExp2, "llvm.nvvm.ex2.approx.ftz.f");
  return version;
}

void UseAmdMatrixInstructions(KernelModule& module) {
  ReplaceCalls(module, KernelModule::kMma,
               [&](Ops& ops, LLVM::CallIntrinsicOp call) {
                 return MultiplyInParts(ops, NamedMma(module.target(), call),
                                        call.getArgs(), kAmd);
               });
  Rename(module, KernelModule::kFastExp2, "llvm.amdgcn.exp2");
}

}  // namespace xla_gpu
