#include "passes/canonical/expand_operations.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/evaluator/support.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

Instruction* BitcastTo(HloBuilder& builder, Instruction* x, ElementType type) {
  if (x->shape().type() == type) return x;
  return builder.Add(Opcode::kBitcastConvert, x->shape().WithType(type), {x});
}

// The parts of a wide element lie along the last dimension, lowest first.
Instruction* ExpandBitcastConvert(Instruction& op) {
  const Shape& from = op.operand(0)->shape();
  const Shape& to = op.shape();
  const int from_bits = BitWidth(from.type());
  const int to_bits = BitWidth(to.type());
  if (from_bits == to_bits || !IsComputable(from.type()) ||
      !IsComputable(to.type())) {
    return nullptr;
  }
  HloBuilder builder(op);
  const ElementType from_type = IntegerType(from_bits, /*is_signed=*/false);
  const ElementType to_type = IntegerType(to_bits, /*is_signed=*/false);
  Instruction* x = BitcastTo(builder, op.operand(0), from_type);
  if (from_bits > to_bits) {
    Instruction* shifts = builder.Binary(
        Opcode::kMultiply, builder.Iota(to.WithType(from_type), from.rank()),
        builder.Splat(Literal::IntScalar(from_type, to_bits), to.dims()));
    Instruction* parts = builder.Binary(
        Opcode::kShiftRightLogical,
        builder.Broadcast(x, to.dims(), AllDims(from.rank())), shifts);
    return BitcastTo(builder, builder.Convert(parts, to_type), to.type());
  }
  const auto part = [&](int64_t i) {
    return builder.Convert(
        builder.Reshape(builder.SliceInDim(x, to.rank(), i, i + 1), to.dims()),
        to_type);
  };
  Instruction* whole = part(0);
  for (int i = 1; i < to_bits / from_bits; ++i) {
    Instruction* shift =
        builder.Splat(Literal::IntScalar(to_type, i * from_bits), to.dims());
    whole = builder.Binary(Opcode::kOr, whole,
                           builder.Binary(Opcode::kShiftLeft, part(i), shift));
  }
  return BitcastTo(builder, whole, to.type());
}

Instruction* BroadcastScalarOperands(Instruction& op) {
  HloBuilder builder(op);
  std::vector<Instruction*> operands;
  bool changed = false;
  for (Instruction* operand : op.operands()) {
    if (operand->shape().rank() < op.shape().rank()) {
      operand = builder.Broadcast(operand, op.shape().dims(), {});
      changed = true;
    }
    operands.push_back(operand);
  }
  return changed ? builder.Add(op.opcode(), op.shape(), std::move(operands))
                 : nullptr;
}

Instruction* Zeros(Instruction& op) {
  return HloBuilder(op).Splat(Literal(Shape::Scalar(op.shape().type())),
                              op.shape().dims());
}

absl::StatusOr<Instruction*> ExpandCustomCall(Instruction& call) {
  if (!IsIdentityCustomCall(call) && !IsTopKCustomCall(call)) return nullptr;
  RETURN_IF_ERROR(CheckSupported(call));
  if (IsIdentityCustomCall(call)) return call.operand(0);
  return HloBuilder(call).Add(
      Opcode::kTopK, call.shape(), {call.operand(0)},
      TopKAttrs{.k = call.shape().elements()[0].dims().back()});
}

absl::StatusOr<Instruction*> ExpandMap(Instruction& map) {
  if (!IsScalarFunction(*map.callee())) {
    return ErrorAt(
        map,
        absl::StrCat("cannot compile map %", map.name(), ": %",
                     map.callee()->name(),
                     " does more than element-wise work on scalars. Write the "
                     "map as operations on whole arrays, or as a loop."),
        absl::StatusCode::kUnimplemented);
  }
  HloBuilder builder(map);
  return ApplyToArrays(builder, *map.callee(), map.operands(),
                       map.shape().dims());
}

absl::StatusOr<Instruction*> Expand(Instruction& op) {
  switch (op.opcode()) {
    case Opcode::kAddDependency:
    case Opcode::kCopy:
    case Opcode::kDomain:
      return op.operand(0);
    case Opcode::kPartitionId:
    case Opcode::kReplicaId:
      return Zeros(op);
    case Opcode::kImag:
      return IsComplex(op.operand(0)->shape().type()) ? nullptr : Zeros(op);
    case Opcode::kReal:
      return IsComplex(op.operand(0)->shape().type()) ? nullptr : op.operand(0);
    case Opcode::kClamp:
    case Opcode::kSelect:
      return BroadcastScalarOperands(op);
    case Opcode::kBitcastConvert:
      return ExpandBitcastConvert(op);
    case Opcode::kCustomCall:
      return ExpandCustomCall(op);
    case Opcode::kMap:
      return ExpandMap(op);
    default:
      return nullptr;
  }
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  absl::Status status;
  const bool changed = RewriteInstructions(module, [&](Instruction& op) {
    const absl::StatusOr<Instruction*> replacement = Expand(op);
    status.Update(replacement.status());
    return replacement.value_or(nullptr);
  });
  RETURN_IF_ERROR(status);
  return changed;
}

}  // namespace

const Pass kExpandOperationsPass = {
    "expand-operations",
    "Spell out operations that have no kernel of their own", Run};

}  // namespace xla_gpu
