#include "hlo/operation_rules.h"

#include <algorithm>
#include <vector>

#include "base/status_macros.h"
#include "hlo/collective_rules.h"
#include "hlo/collectives.h"
#include "hlo/computation.h"
#include "hlo/opcode_info.h"

namespace xla_gpu {
namespace {

using enum Opcode;
using enum ElementType;

std::vector<Shape> OperandShapes(const Instruction& x) {
  std::vector<Shape> shapes;
  shapes.reserve(x.operand_count());
  for (const Instruction* operand : x.operands()) {
    shapes.push_back(operand->shape());
  }
  return shapes;
}

OpcodeInfo::Trait TraitFor(ElementType type) {
  if (IsFloat(type)) return OpcodeInfo::kOnFloats;
  if (IsInteger(type)) return OpcodeInfo::kOnIntegers;
  return type == kPred ? OpcodeInfo::kOnPred : OpcodeInfo::kOnComplex;
}

absl::Status CheckElementwise(const Instruction& x) {
  const bool is_ternary = x.operand_count() == 3;
  const Shape& main = OperandShape(x, is_ternary ? 1 : 0);
  ElementType type = main.type();
  REQUIRE(InfoOf(x.opcode()).Has(TraitFor(type)), "it is not defined for ",
          ElementTypeName(type), ". Convert the operands first.");
  for (int64_t i = 0; i < x.operand_count(); ++i) {
    const Shape& operand = OperandShape(x, i);
    const bool is_predicate = x.opcode() == kSelect && i == 0;
    const bool may_be_scalar = is_predicate || x.opcode() == kClamp;
    const ElementType wanted = is_predicate ? kPred : type;
    REQUIRE(
        operand.type() == wanted && (operand.dims() == main.dims() ||
                                     (may_be_scalar && operand.rank() == 0)),
        "operand ", i, " is ", operand, ", but must be ", main.WithType(wanted),
        ". Convert or broadcast it first.");
  }
  switch (x.opcode()) {
    case kCompare:
    case kIsFinite:
      type = kPred;
      break;
    case kConvert:
      type = x.shape().type();
      break;
    case kAbs:
    case kImag:
    case kReal:
      type = PartType(type);
      break;
    case kComplex:
      REQUIRE(type == kF32 || type == kF64, "the parts must be f32 or f64.");
      type = ComplexType(type);
      break;
    case kReducePrecision: {
      constexpr int kMaxBits = 1 << 16;
      const auto [exponent, mantissa] = x.attrs<ReducePrecisionAttrs>();
      REQUIRE(exponent >= 1 && exponent <= kMaxBits && mantissa >= 0 &&
                  mantissa <= kMaxBits,
              "exponent_bits must be at least 1, mantissa_bits at least 0, and "
              "both at most ",
              kMaxBits, ".");
      break;
    }
    default:
      break;
  }
  return CheckResult(x, type, main.dims());
}

absl::Status CheckConstant(const Instruction& x) {
  const Shape& value = x.attrs<ConstantAttrs>().value.shape();
  const bool is_splat =
      value.is_array() && value.rank() == 0 && x.shape().is_array();
  return is_splat ? CheckResult(x, value.type(), x.shape().dims())
                  : CheckResult(x, value);
}

absl::Status CheckGetTupleElement(const Instruction& x) {
  const Shape& tuple = OperandShape(x);
  const int64_t index = x.attrs<TupleIndexAttrs>().index;
  REQUIRE(tuple.is_tuple(), "the operand must be a tuple, but is ", tuple, ".");
  REQUIRE(index >= 0 && index < std::ssize(tuple.elements()), "index ", index,
          " is outside a tuple of ", std::ssize(tuple.elements()),
          " elements.");
  return CheckResult(x, tuple.elements()[index]);
}

absl::Status CheckGetDimensionSize(const Instruction& x) {
  REQUIRE(x.dimensions().size() == 1, "dimensions must have one entry.");
  RETURN_IF_ERROR(
      CheckDimensionList("dimensions", x.dimensions(), OperandShape(x).rank()));
  return CheckResult(x, kS32, {});
}

absl::Status CheckConditional(const Instruction& x) {
  const int64_t branches = x.callees().size();
  REQUIRE(branches > 0 && x.operand_count() == branches + 1,
          "it needs a selector and one operand for each branch, but has ",
          x.operand_count(), " operands and ", branches, " branches.");
  const Shape& selector = OperandShape(x);
  REQUIRE(selector == Shape::Scalar(kS32) ||
              (selector == Shape::Scalar(kPred) && branches == 2),
          "the selector must be s32[], or pred[] for two branches, but is ",
          selector, ".");
  for (int64_t i = 0; i < branches; ++i) {
    RETURN_IF_ERROR(
        CheckSignature(*x.callee(i), {&OperandShape(x, i + 1), 1}, x.shape()));
  }
  return absl::OkStatus();
}

absl::Status CheckWhile(const Instruction& x) {
  const Shape& state = OperandShape(x);
  RETURN_IF_ERROR(
      CheckSignature(*x.callee(0), {&state, 1}, Shape::Scalar(kPred)));
  RETURN_IF_ERROR(CheckSignature(*x.callee(1), {&state, 1}, state));
  return CheckResult(x, state);
}

// The operations whose operands are all arrays, of which there is at least one.
absl::Status CheckArrayOperation(const Instruction& x) {
  REQUIRE(x.operand_count() > 0, "it needs operands.");
  for (const Instruction* operand : x.operands()) {
    REQUIRE(operand->shape().is_array(), "operand %", operand->name(),
            " must be an array, but is ", operand->shape(), ".");
  }
  switch (x.opcode()) {
    case kBatchNormGrad:
    case kBatchNormInference:
    case kBatchNormTraining:
      return CheckBatchNorm(x);
    case kBitcast:
      return CheckBitcast(x);
    case kBitcastConvert:
      return CheckBitcastConvert(x);
    case kBroadcast:
      return CheckBroadcast(x);
    case kCholesky:
      return CheckCholesky(x);
    case kConcatenate:
      return CheckConcatenate(x);
    case kConvolution:
      return CheckConvolution(x);
    case kDot:
      return CheckDot(x);
    case kDynamicSlice:
      return CheckDynamicSlice(x);
    case kDynamicUpdateSlice:
      return CheckDynamicUpdateSlice(x);
    case kFft:
      return CheckFft(x);
    case kGather:
      return CheckGather(x);
    case kGetDimensionSize:
      return CheckGetDimensionSize(x);
    case kMap:
      return CheckMap(x);
    case kPad:
      return CheckPad(x);
    case kReduce:
      return CheckReduce(x);
    case kReduceWindow:
      return CheckReduceWindow(x);
    case kReshape:
      return CheckReshape(x);
    case kReverse:
      return CheckReverse(x);
    case kRng:
      return CheckRng(x);
    case kRngBitGenerator:
      return CheckRngBitGenerator(x);
    case kScatter:
      return CheckScatter(x);
    case kSelectAndScatter:
      return CheckSelectAndScatter(x);
    case kSlice:
      return CheckSlice(x);
    case kSort:
      return CheckSort(x);
    case kTopK:
      return CheckTopK(x);
    case kTranspose:
      return CheckTranspose(x);
    case kTriangularSolve:
      return CheckTriangularSolve(x);
    default:
      return CheckElementwise(x);
  }
}

absl::Status CheckAgainstTable(const Instruction& x) {
  const OpcodeInfo& info = InfoOf(x.opcode());
  REQUIRE(info.operand_count == OpcodeInfo::kAnyCount ||
              info.operand_count == x.operand_count(),
          "it takes ", info.operand_count,
          info.operand_count == 1 ? " operand" : " operands", ", but has ",
          x.operand_count(), ".");
  REQUIRE(x.attributes().index() == info.default_attributes().index(),
          "it has the attributes of another operation.");
  const int64_t callees =
      !info.callees.first.empty() + !info.callees.second.empty();
  REQUIRE(info.Has(OpcodeInfo::kTextOnly) || !info.callees.list.empty() ||
              std::holds_alternative<AsyncAttrs>(x.attributes()) ||
              std::ssize(x.callees()) == callees,
          "it takes ", callees, " computations, but has ",
          std::ssize(x.callees()), ".");
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckResult(const Instruction& instruction, const Shape& implied) {
  REQUIRE(instruction.shape() == implied, "the result is declared as ",
          instruction.shape(), ", but the operands and attributes give ",
          implied, ".");
  return absl::OkStatus();
}

absl::Status CheckResult(const Instruction& instruction, ElementType type,
                         const Dims& dims) {
  const Shape& shape = instruction.shape();
  if (shape.is_array() && shape.type() == type && shape.dims() == dims) {
    return absl::OkStatus();
  }
  return CheckResult(instruction, Shape(type, dims));
}

absl::Status CheckDimensionList(std::string_view name, const Dims& dims,
                                int64_t rank) {
  static_assert(Shape::kMaxRank <= 64);
  REQUIRE(rank <= Shape::kMaxRank, "it has more than ", Shape::kMaxRank,
          " dimensions.");
  uint64_t seen = 0;
  for (int64_t d : dims) {
    REQUIRE(d >= 0 && d < rank, name, " ", dims,
            " must be dimensions of an array of rank ", rank, ".");
    REQUIRE((seen >> d & 1) == 0, name, " ", dims,
            " must not repeat a dimension.");
    seen |= uint64_t{1} << d;
  }
  return absl::OkStatus();
}

absl::Status CheckSignature(const Computation& callee,
                            std::span<const Shape> parameters,
                            const Shape& result) {
  REQUIRE(callee.parameters().size() == parameters.size(), "%", callee.name(),
          " must have ", std::ssize(parameters), " parameters, but has ",
          std::ssize(callee.parameters()), ".");
  for (int64_t i = 0; i < std::ssize(parameters); ++i) {
    REQUIRE(callee.parameter(i)->shape() == parameters[i], "parameter ", i,
            " of %", callee.name(), " must be ", parameters[i], ", but is ",
            callee.parameter(i)->shape(), ".");
  }
  REQUIRE(callee.root()->shape() == result, "%", callee.name(), " must return ",
          result, ", but returns ", callee.root()->shape(), ".");
  return absl::OkStatus();
}

absl::Status CheckOperation(const Instruction& x) {
  REQUIRE(x.shape().IsWithinLimits(),
          "its shape has a negative size or is too large.");
  RETURN_IF_ERROR(CheckAgainstTable(x));
  if (!IsExecutable(x.opcode()) || IsTextOnlyCollective(x)) {
    return absl::OkStatus();
  }
  if (IsCollective(x.opcode())) return CheckCollective(x);
  if (IsAsyncStart(x.opcode()) || IsAsyncDone(x.opcode()) ||
      x.opcode() == kAsyncUpdate) {
    return CheckAsync(x);
  }
  switch (x.opcode()) {
    case kParameter:
    case kCustomCall:
      return absl::OkStatus();
    case kConstant:
      return CheckConstant(x);
    case kIota:
      return CheckDimensionList("iota_dimension",
                                {x.attrs<IotaAttrs>().iota_dimension},
                                x.shape().rank());
    case kTuple:
      if (x.shape().is_tuple() &&
          std::ranges::equal(x.shape().elements(), x.operands(), {}, {},
                             &Instruction::shape)) {
        return absl::OkStatus();
      }
      return CheckResult(x, Shape::Tuple(OperandShapes(x)));
    case kGetTupleElement:
      return CheckGetTupleElement(x);
    case kAddDependency:
    case kCopy:
    case kDomain:
    case kOptBarrier:
      return CheckResult(x, OperandShape(x));
    case kAfterAll:
      return CheckResult(x, Shape::Token());
    case kCall:
    case kFusion:
      return CheckSignature(*x.callee(), OperandShapes(x), x.shape());
    case kConditional:
      return CheckConditional(x);
    case kWhile:
      return CheckWhile(x);
    case kPartitionId:
    case kReplicaId:
      return CheckResult(x, kU32, {});
    default:
      return CheckArrayOperation(x);
  }
}

}  // namespace xla_gpu
