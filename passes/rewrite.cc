#include "passes/rewrite.h"

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <utility>

#include "hlo/patterns/attention.h"
#include "hlo/patterns/problems.h"

namespace xla_gpu {
namespace {

constexpr int64_t kRewritesPerInstruction = 256;

// Hands the config of `replaced` to the first of `made` that takes its place.
void PassOnConfig(const Instruction& replaced,
                  std::span<Instruction* const> made) {
  if (ConfigTextOf(replaced).empty()) return;
  const auto heir = std::ranges::find_if(made, [&](const Instruction* x) {
    return x->opcode() == replaced.opcode() ||
           (x->opcode() == Opcode::kDot &&
            replaced.opcode() == Opcode::kConvolution);
  });
  if (heir != made.end() && ConfigTextOf(**heir).empty()) {
    SetConfigText(**heir, ConfigTextOf(replaced));
  }
}

bool RewriteComputation(Computation& computation, const RewriteRule& rule) {
  const std::vector<Instruction*>& all = computation.instructions();
  std::vector<Instruction*> pending(all.rbegin(), all.rend());
  std::vector<bool> replaced;
  int64_t budget = kRewritesPerInstruction * std::ssize(all);
  while (!pending.empty()) {
    Instruction* instruction = pending.back();
    pending.pop_back();
    const int64_t size_before = std::ssize(all);
    Instruction* replacement = rule(*instruction);
    if (replacement == nullptr) continue;

    PassOnConfig(*instruction, std::span(all).subspan(size_before));
    computation.ReplaceUses(instruction, replacement);
    // Later rules then count only real users of these operands.
    instruction->SetOperands({});
    replaced.resize(computation.id_limit());
    replaced[instruction->id()] = true;
    if (--budget > 0) {
      pending.insert(pending.end(), all.rbegin(), all.rend() - size_before);
    }
  }
  if (replaced.empty()) return false;
  replaced.resize(computation.id_limit());
  computation.RemoveIf([&](const Instruction& x) { return replaced[x.id()]; });
  // Rules in its callers may read it.
  computation.SortTopologically();
  return true;
}

bool IsScalar(const Shape& shape) {
  return shape.is_array() && shape.rank() == 0;
}

}  // namespace

bool RewriteInstructions(Module& module, const RewriteRule& rule) {
  const std::vector<Computation*> computations = module.Computations();
  std::unordered_set<const Computation*> finished;
  for (const Computation* computation : computations) {
    for (const Instruction* x : computation->instructions()) {
      if (x->opcode() == Opcode::kFusion && MatchAttention(*x)) {
        finished.insert(x->callee());
      }
    }
  }
  bool changed = false;
  for (Computation* computation : computations) {
    if (finished.contains(computation)) continue;
    changed |= RewriteComputation(*computation, rule);
  }
  return changed;
}

absl::StatusOr<bool> TryRewriteInstructions(
    Module& module,
    const std::function<absl::StatusOr<Instruction*>(Instruction&)>& rule) {
  absl::Status status;
  const bool changed = RewriteInstructions(module, [&](Instruction& op) {
    const absl::StatusOr<Instruction*> replacement = rule(op);
    status.Update(replacement.status());
    return replacement.value_or(nullptr);
  });
  if (!status.ok()) return status;
  return changed;
}

const Literal* SplatValue(const Instruction& x) {
  const Instruction& source =
      x.opcode() == Opcode::kBroadcast ? *x.operand(0) : x;
  if (source.opcode() != Opcode::kConstant || !IsScalar(source.shape()) ||
      !IsComputable(source.shape().type())) {
    return nullptr;
  }
  return &source.attrs<ConstantAttrs>().value;
}

int64_t ClampedStart(const Literal& start, int64_t last) {
  return IsSignedInteger(start.shape().type())
             ? std::clamp<int64_t>(start.GetInt(0), 0, last)
             : static_cast<int64_t>(std::min<uint64_t>(start.GetBits(0), last));
}

Instruction* LookThroughTuple(Instruction& x) {
  return x.opcode() == Opcode::kGetTupleElement &&
                 x.operand(0)->opcode() == Opcode::kTuple
             ? x.operand(0)->operand(TupleIndexOf(x))
             : nullptr;
}

bool RemoveUnneeded(Computation& computation,
                    absl::FunctionRef<bool(const Instruction&)> must_stay) {
  std::vector<bool> is_needed(computation.id_limit());
  is_needed[computation.root()->id()] = true;
  for (const Instruction* x : std::views::reverse(computation.instructions())) {
    if (!is_needed[x->id()] && x->opcode() != Opcode::kParameter &&
        !must_stay(*x)) {
      continue;
    }
    is_needed[x->id()] = true;
    for (const Instruction* operand : x->operands()) {
      is_needed[operand->id()] = true;
    }
  }
  return computation.RemoveIf(
      [&](const Instruction& x) { return !is_needed[x.id()]; });
}

std::vector<Instruction*> MappedOperands(
    const Instruction& instruction, const std::vector<Instruction*>& copies) {
  std::vector<Instruction*> operands;
  operands.reserve(instruction.operand_count());
  for (const Instruction* operand : instruction.operands()) {
    operands.push_back(copies[operand->id()]);
  }
  return operands;
}

Instruction* InlineComputation(const Computation& callee,
                               std::span<Instruction* const> arguments,
                               Computation& caller) {
  std::vector<Instruction*> copies(callee.id_limit());
  for (const Instruction* original : callee.instructions()) {
    copies[original->id()] =
        original->opcode() == Opcode::kParameter
            ? arguments[original->attrs<ParameterAttrs>().number]
            : caller.AddClone(*original, MappedOperands(*original, copies));
  }
  return copies[callee.root()->id()];
}

bool IsScalarFunction(const Computation& computation) {
  return std::ranges::all_of(
      computation.instructions(), [](const Instruction* x) {
        switch (x->opcode()) {
          case Opcode::kTuple:
          case Opcode::kGetTupleElement:
            return true;
          case Opcode::kParameter:
          case Opcode::kConstant:
          case Opcode::kReshape:
          case Opcode::kBroadcast:
          case Opcode::kBitcastConvert:
            return IsScalar(x->shape());
          default:
            return IsElementwise(x->opcode()) && IsScalar(x->shape());
        }
      });
}

Instruction* ApplyToArrays(HloBuilder& builder, const Computation& function,
                           std::span<Instruction* const> arguments,
                           const Dims& dims) {
  std::vector<Instruction*> copies(function.id_limit());
  for (const Instruction* x : function.instructions()) {
    std::vector<Instruction*> operands = MappedOperands(*x, copies);
    Instruction*& copy = copies[x->id()];
    switch (x->opcode()) {
      case Opcode::kParameter:
        copy = arguments[x->attrs<ParameterAttrs>().number];
        break;
      case Opcode::kConstant:
        copy = builder.Splat(x->literal(), dims);
        break;
      case Opcode::kTuple:
        copy = builder.Tuple(std::move(operands));
        break;
      case Opcode::kGetTupleElement:
        copy = builder.GetTupleElement(operands[0], TupleIndexOf(*x));
        break;
      case Opcode::kReshape:
      case Opcode::kBroadcast:
        copy = operands[0];
        break;
      default:
        copy = builder.Add(x->opcode(), Shape(x->shape().type(), dims),
                           std::move(operands), x->attributes());
    }
  }
  return copies[function.root()->id()];
}

Instruction* ConvertToClassOf(HloBuilder& builder, Instruction* x,
                              ElementType type) {
  const ElementType own = x->shape().type();
  return IsFloat(own) == IsFloat(type) && IsInteger(own) == IsInteger(type)
             ? x
             : builder.Convert(x, type);
}

SideEffects::SideEffects(const Module& module) {
  for (const Computation* computation : module.Computations()) {
    if (std::ranges::any_of(computation->instructions(),
                            [&](const Instruction* x) { return In(*x); })) {
      computations_.insert(computation);
    }
  }
}

bool SideEffects::In(const Instruction& instruction) const {
  return instruction.HasSideEffect() ||
         std::ranges::any_of(instruction.callees(), [&](const Computation* c) {
           return computations_.contains(c);
         });
}

}  // namespace xla_gpu
