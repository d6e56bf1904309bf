#include "passes/memory/insert_copies.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "hlo/builder.h"
#include "hlo/patterns/control_flow.h"
#include "passes/memory/tied_inputs.h"
#include "passes/memory/value_flow.h"

namespace xla_gpu {
namespace {

// Why each of some leaves needs a copy.
using Reasons = std::map<int64_t, std::string_view>;

constexpr std::string_view kStillNeeded =
    "it is updated in place, but its old value is still needed";

// Filling another array is cheaper than copying this one.
bool IsFill(const Instruction& x) {
  return x.opcode() == Opcode::kFusion && x.operand_count() == 0 &&
         x.callee()->root()->opcode() == Opcode::kBroadcast;
}

// The operands that `instruction`, which runs at `time`, may not update as they
// are. `is_writable` is for the routine's inputs.
std::map<int64_t, Reasons> ReasonsByOperand(
    const Instruction& instruction, int64_t time, const ValueFlow& flow,
    const std::vector<bool>& is_writable) {
  std::unordered_map<int64_t, int> reads;
  for (const int64_t read : flow.ReadsOf(instruction)) ++reads[read];
  std::map<int64_t, Reasons> by_operand;
  for (const ValueFlow::Update& update : flow.UpdatesOf(instruction)) {
    const int64_t number = update.old_value;
    const ValueFlow::Value& value = flow.value(number);
    std::string_view reason;
    if (IsConstantOfDevice(*value.producer)) {
      reason = "it is a constant, and is updated in place";
    } else if (number < flow.input_count() && !is_writable[number]) {
      reason =
          "it is updated in place, but belongs to the caller; donating an "
          "argument avoids this";
    } else if (value.last_read_at > time || reads[number]-- > 1) {
      reason = kStillNeeded;
    }
    if (!reason.empty() && value.bytes > 0) {
      by_operand[update.operand][update.operand_leaf] = reason;
    }
  }
  return by_operand;
}

class CopyInserter {
 public:
  CopyInserter(const Routine& routine, PassContext& context)
      : routine_(routine),
        computation_(*routine.computation),
        context_(context) {}

  // Each step sees the copies of the one before, and its own run later.
  bool Run() {
    ProtectUpdatedOperands();
    SeparateOutputs();
    DeferEarlyOutputs();
    return changed_;
  }

 private:
  void ProtectUpdatedOperands() {
    const ValueFlow flow(computation_);
    const std::vector<bool> is_writable = WritableInputs(routine_, flow);
    const std::vector<Instruction*> order = computation_.instructions();
    for (int64_t time = 0; time < order.size(); ++time) {
      Instruction& instruction = *order[time];
      if (flow.UpdatesOf(instruction).empty()) continue;
      for (const auto& [operand, reasons] :
           ReasonsByOperand(instruction, time, flow, is_writable)) {
        Instruction* copied =
            WithCopies(instruction.operand(operand), reasons, instruction);
        // The branches of a conditional go on sharing their operand.
        const int64_t end = instruction.opcode() == Opcode::kConditional
                                ? instruction.operand_count()
                                : operand + 1;
        for (int64_t i = operand; i < end; ++i) {
          instruction.SetOperand(i, copied);
        }
      }
    }
    computation_.SortTopologically();
  }

  // Leaves each output with a buffer of its own, or with its tied input's.
  void SeparateOutputs() {
    const ValueFlow flow(computation_);
    std::vector<bool> is_taken(flow.values().size());
    CopyOutputs(
        flow, [&](int64_t origin, int64_t tied_input) -> std::string_view {
          if (origin == tied_input) return "";
          if (origin < flow.input_count() ||
              IsConstantOfDevice(*flow.value(origin).producer)) {
            return "it is returned, but lies in an input's or a constant's "
                   "buffer";
          }
          if (is_taken[origin]) return "it is returned twice";
          is_taken[origin] = true;
          return "";
        });
  }

  void DeferEarlyOutputs() {
    const ValueFlow flow(computation_);
    CopyOutputs(flow,
                [&](int64_t origin, int64_t tied_input) -> std::string_view {
                  if (tied_input < 0 || origin == tied_input ||
                      flow.CanFollow(tied_input, origin)) {
                    return "";
                  }
                  return "it replaces an input that is still needed when it is "
                         "computed";
                });
  }

  void CopyOutputs(
      const ValueFlow& flow,
      absl::FunctionRef<std::string_view(int64_t origin, int64_t tied_input)>
          reason_for) {
    Reasons reasons;
    for (size_t i = 0; i < flow.outputs().size(); ++i) {
      const ValueFlow::Value& value = flow.value(flow.outputs()[i]);
      if (value.bytes == 0) continue;
      if (const std::string_view reason =
              reason_for(value.origin, routine_.tied_input[i]);
          !reason.empty()) {
        reasons[i] = reason;
      }
    }
    if (!reasons.empty()) {
      computation_.set_root(
          WithCopies(computation_.root(), reasons, *computation_.root()));
    }
  }

  Instruction* WithCopies(Instruction* x, const Reasons& reasons,
                          const Instruction& user) {
    changed_ = true;
    HloBuilder b(user);
    std::vector<Instruction*> leaves = b.Leaves(x);
    for (const auto& [leaf, reason] : reasons) {
      if (reason == kStillNeeded && IsFill(*leaves[leaf])) {
        leaves[leaf] = computation_.AddClone(*leaves[leaf], {});
        continue;
      }
      if (const Shape& shape = leaves[leaf]->shape();
          shape.element_count() > 1) {
        context_.remarks.push_back(
            {user.location(),
             absl::StrCat("%", leaves[leaf]->name(), " (", shape.ToString(),
                          ", ", shape.byte_size(),
                          " bytes) is copied: ", reason)});
      }
      leaves[leaf] = AddCopy(b, leaves[leaf], context_.target);
    }
    return b.FromLeaves(x->shape(), leaves);
  }

  const Routine& routine_;
  Computation& computation_;
  PassContext& context_;
  bool changed_ = false;
};

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  bool changed = false;
  for (const Routine& routine : RoutinesOf(module)) {
    changed |= CopyInserter(routine, context).Run();
  }
  return changed;
}

}  // namespace

Instruction* AddCopy(HloBuilder& builder, Instruction* x,
                     const Target& target) {
  if (target.graphs_take_transfers) return builder.Copy(x);
  Computation* body = x->parent()->parent()->AddComputation("fused_copy");
  HloBuilder inner(*body, x->location());
  body->set_root(inner.Copy(inner.Parameter(x->shape())));
  return builder.Add(Opcode::kFusion, x->shape(), {x}, FusionAttrs{}, {body});
}

const Pass kInsertCopiesPass = {
    "insert-copies", "Add the copies that in-place updates and results need",
    Run};

}  // namespace xla_gpu
