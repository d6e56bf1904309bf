#include "passes/rewrite.h"

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <span>
#include <unordered_set>
#include <utility>
#include <vector>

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
  if (source.opcode() != Opcode::kConstant || !source.shape().is_array() ||
      source.shape().rank() != 0 || !IsComputable(source.shape().type())) {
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

Instruction* ConvertToClassOf(HloBuilder& builder, Instruction* x,
                              ElementType type) {
  const ElementType own = x->shape().type();
  return IsFloat(own) == IsFloat(type) && IsInteger(own) == IsInteger(type)
             ? x
             : builder.Convert(x, type);
}

}  // namespace xla_gpu
