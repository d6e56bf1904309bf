#include "xla_gpu/compiler/find_nan.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/options.h"
#include "hlo/builder.h"
#include "hlo/patterns/control_flow.h"
#include "xla_gpu/nan_check.h"

namespace xla_gpu {
namespace {

bool CanHoldNan(const Shape& leaf) {
  return leaf.is_array() && leaf.element_count() > 0 &&
         (IsFloat(leaf.type()) || IsComplex(leaf.type()));
}

// Whether its elements are those of its operands, of its callees or of the
// program.
bool OnlyMoves(const Instruction& instruction) {
  using enum Opcode;
  constexpr Opcode kMoves[] = {kAddDependency,
                               kAllGather,
                               kAllToAll,
                               kBroadcast,
                               kCollectiveBroadcast,
                               kCollectivePermute,
                               kConcatenate,
                               kConditional,
                               kConstant,
                               kCopy,
                               kDomain,
                               kDynamicSlice,
                               kDynamicUpdateSlice,
                               kGather,
                               kGetTupleElement,
                               kIota,
                               kOptBarrier,
                               kPad,
                               kParameter,
                               kReshape,
                               kReverse,
                               kSlice,
                               kSort,
                               kTopK,
                               kTranspose,
                               kTuple,
                               kWhile};
  return std::ranges::count(kMoves, instruction.opcode()) != 0;
}

// By id, whether each instruction is a scalar constant. Frameworks write one,
// and then convert and broadcast it.
std::vector<bool> FindSpeltOut(const Computation& routine) {
  std::vector<bool> is_spelt_out(routine.id_limit());
  for (const Instruction* x : routine.instructions()) {
    const Opcode opcode = x->opcode();
    if (opcode == Opcode::kConstant) {
      is_spelt_out[x->id()] = x->shape().is_array() && x->shape().rank() == 0;
    } else if (opcode == Opcode::kBroadcast || opcode == Opcode::kConvert ||
               opcode == Opcode::kReshape) {
      is_spelt_out[x->id()] = is_spelt_out[x->operand(0)->id()];
    }
  }
  return is_spelt_out;
}

// All but the place, which the host call adds.
std::string MessageFor(const Instruction& x) {
  constexpr std::string_view kSeverity = ": error: ";
  const std::string text = x.parent()->parent()->Describe(
      x.location(), "error",
      absl::StrFormat(
          "%%%s (%s, %s) produced a NaN from operands that have none.",
          x.name(), OpcodeName(x.opcode()), x.shape().ToString()));
  return text.substr(text.find(kSeverity) + kSeverity.size());
}

class Instrumenter {
 public:
  explicit Instrumenter(Computation& routine)
      : routine_(routine),
        is_spelt_out_(FindSpeltOut(routine)),
        has_nan_(routine.id_limit()) {}

  // Side effects keep their order, so each check goes right after its subject.
  bool Run() {
    const std::vector<Instruction*> originals = routine_.instructions();
    std::vector<Instruction*> order;
    for (Instruction* x : originals) {
      order.push_back(x);
      const int64_t count = routine_.instructions().size();
      if (!OnlyMoves(*x) && !is_spelt_out_[x->id()]) Check(*x);
      order.insert(order.end(), routine_.instructions().begin() + count,
                   routine_.instructions().end());
    }
    const bool changed = order.size() > originals.size();
    routine_.SetOrder(std::move(order));
    return changed;
  }

 private:
  void Check(Instruction& x) {
    Instruction* is_new = HasNan(x);
    if (is_new == nullptr) return;
    HloBuilder builder(x);
    for (Instruction* operand : x.operands()) {
      Instruction* was_there =
          is_spelt_out_[operand->id()] ? nullptr : HasNan(*operand);
      if (was_there == nullptr) continue;
      is_new = builder.Binary(Opcode::kAnd, is_new,
                              builder.Unary(Opcode::kNot, was_there));
    }
    builder.Add(
        Opcode::kCustomCall, Shape(), {is_new},
        CustomCallAttrs{.custom_call_target = std::string(kNanCheckTarget),
                        .custom_call_has_side_effect = true,
                        .backend_config = MessageFor(x)});
  }

  // A scalar pred; null if `x` has no floats.
  Instruction* HasNan(Instruction& x) {
    Instruction*& any = has_nan_[x.id()];
    if (any != nullptr ||
        std::ranges::none_of(x.shape().Leaves(), CanHoldNan)) {
      return any;
    }
    HloBuilder builder(x);
    if (either_ == nullptr) {
      either_ = builder.BinaryComputation(Opcode::kOr, ElementType::kPred);
    }
    for (Instruction* leaf : builder.Leaves(&x)) {
      if (!CanHoldNan(leaf->shape())) continue;
      Instruction* here = builder.Reduce(
          {builder.Compare(Comparison::kNe, leaf, leaf)},
          {builder.Constant(Literal(Shape::Scalar(ElementType::kPred)))},
          AllDims(leaf->shape().rank()), either_);
      any = any == nullptr ? here : builder.Binary(Opcode::kOr, any, here);
    }
    return any;
  }

  Computation& routine_;
  const std::vector<bool> is_spelt_out_;
  std::vector<Instruction*> has_nan_;  // By id.
  Computation* either_ = nullptr;
};

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  if (!context.options.find_nan) return false;
  bool changed = false;
  for (const Routine& routine : RoutinesOf(module)) {
    changed |= Instrumenter(*routine.computation).Run();
  }
  return changed;
}

}  // namespace

const Pass kFindNanPass = {
    "find-nan", "With find_nan, check each result for a new NaN", Run};

}  // namespace xla_gpu
