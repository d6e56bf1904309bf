#include "passes/loops/hoist_invariants.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <ranges>
#include <vector>

#include "hlo/collectives.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/small_loop.h"
#include "hlo/patterns/trip_count.h"
#include "passes/inlining.h"
#include "passes/loops/loop_state.h"
#include "passes/side_effects.h"

namespace xla_gpu {
namespace {

// Keeping this much across a loop is never a burden.
constexpr int64_t kNegligibleBytes = 64 << 10;

bool IsOpaque(const Instruction& x) {
  return IsControlFlow(x) || x.opcode() == Opcode::kCall ||
         x.opcode() == Opcode::kCustomCall || x.opcode() == Opcode::kFusion;
}

// A collective hangs if the rest of its group never comes to the loop.
bool MayHangOrFail(const Instruction& x) {
  return IsOpaque(x) || IsCollective(Synchronous(x.opcode())) ||
         !std::ranges::all_of(x.callees(), [](const Computation* callee) {
           return IsScalarFunction(*callee);
         });
}

// Whether computing it takes longer than reading it would.
bool IsCostly(const Instruction& x) {
  using enum Opcode;
  constexpr Opcode kCheap[] = {kAbs,
                               kAdd,
                               kAnd,
                               kBitcastConvert,
                               kBroadcast,
                               kClamp,
                               kCompare,
                               kConcatenate,
                               kConvert,
                               kCopy,
                               kDynamicSlice,
                               kGetTupleElement,
                               kIota,
                               kMaximum,
                               kMinimum,
                               kMultiply,
                               kNegate,
                               kNot,
                               kOr,
                               kPad,
                               kReshape,
                               kReverse,
                               kSelect,
                               kShiftLeft,
                               kShiftRightArithmetic,
                               kShiftRightLogical,
                               kSlice,
                               kSubtract,
                               kTranspose,
                               kTuple,
                               kXor};
  // A loop in one kernel can take a long constant only as an operand.
  if (x.opcode() == kConstant) {
    return x.shape().is_array() &&
           x.shape().element_count() > kMostConstantElements;
  }
  if (IsElementwise(x.opcode()) && x.shape().element_count() == 1) return false;
  return std::ranges::count(kCheap, x.opcode()) == 0;
}

class Hoister {
 public:
  Hoister(LoopState& state, Computation& callee)
      : state_(state),
        callee_(callee),
        order_(callee.instructions()),
        facts_(callee.id_limit()) {}

  // Returns whether there was anything to hoist.
  bool Run(const SideEffects& side_effects, bool is_sure_to_run) {
    for (const Instruction* x : order_) {
      if (!side_effects.In(*x) && (is_sure_to_run || !MayHangOrFail(*x))) {
        Describe(*x);
      }
    }
    if (!Choose()) return false;
    std::vector<Instruction*> outside(callee_.id_limit());
    for (const Instruction* x : order_) {
      if (FactsOf(*x).is_needed_outside) {
        outside[x->id()] = CopyOut(*x, outside);
      }
    }
    for (Instruction* x : order_) {
      if (FactsOf(*x).is_carried) {
        callee_.ReplaceUses(x, state_.Carry(outside[x->id()], callee_));
      }
    }
    return true;
  }

 private:
  struct Facts {
    bool is_invariant = false;
    bool is_costly = false;    // It, or something that it is made from.
    int64_t source_bytes = 0;  // Of the largest array that it is made from.
    bool is_needed_inside = false;
    bool is_needed_outside = false;
    bool is_carried = false;
  };

  Facts& FactsOf(const Instruction& x) { return facts_[x.id()]; }

  void Describe(const Instruction& x) {
    Facts& facts = FactsOf(x);
    if (const std::optional<int64_t> index = state_.IndexRead(x)) {
      facts.is_invariant = state_.IsInvariant(*index);
      facts.source_bytes = x.shape().byte_size();
      return;
    }
    facts.is_invariant =
        x.opcode() != Opcode::kParameter && x.opcode() != Opcode::kOptBarrier;
    facts.is_costly = IsCostly(x);
    if (x.opcode() == Opcode::kConstant) {
      facts.source_bytes = x.shape().byte_size();
    }
    for (const Instruction* operand : x.operands()) {
      const Facts& from = FactsOf(*operand);
      facts.is_invariant &= from.is_invariant;
      facts.is_costly |= from.is_costly;
      facts.source_bytes = std::max(facts.source_bytes, from.source_bytes);
    }
  }

  // A broadcast is better made inside, from what it repeats.
  bool IsWorthCarrying(const Instruction& x) {
    const Facts& facts = FactsOf(x);
    return facts.is_invariant && facts.is_costly && x.shape().is_array() &&
           x.opcode() != Opcode::kBroadcast &&
           x.shape().byte_size() <=
               std::max(facts.source_bytes, kNegligibleBytes);
  }

  // Takes the last values that are worth it, and marks what they are made from.
  bool Choose() {
    bool any = false;
    FactsOf(*callee_.root()).is_needed_inside = true;
    for (const Instruction* x : std::views::reverse(order_)) {
      Facts& facts = FactsOf(*x);
      facts.is_needed_inside |= !facts.is_invariant;
      facts.is_carried = facts.is_needed_inside && IsWorthCarrying(*x);
      facts.is_needed_outside |= facts.is_carried;
      any |= facts.is_carried;
      if (state_.IndexRead(*x)) continue;
      for (const Instruction* operand : x->operands()) {
        FactsOf(*operand).is_needed_inside |=
            facts.is_needed_inside && !facts.is_carried;
        FactsOf(*operand).is_needed_outside |= facts.is_needed_outside;
      }
    }
    return any;
  }

  Instruction* CopyOut(const Instruction& x,
                       const std::vector<Instruction*>& outside) {
    if (const std::optional<int64_t> index = state_.IndexRead(x)) {
      return state_.Initial(*index);
    }
    Instruction* copy =
        state_.loop().parent()->AddClone(x, MappedOperands(x, outside));
    OwnCallees(*copy);
    return copy;
  }

  LoopState& state_;
  Computation& callee_;
  const std::vector<Instruction*> order_;
  std::vector<Facts> facts_;  // By instruction id.
};

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  const SideEffects side_effects(module);
  return EditLoops(module, LoopOrder::kInnerFirst, [&](LoopState& state) {
    const Instruction& loop = state.loop();
    const bool runs = TripCount(loop).value_or(0) > 0;
    bool changed = Hoister(state, *loop.callee(0)).Run(side_effects, true);
    changed |= Hoister(state, state.body()).Run(side_effects, runs);
    if (changed) state.Commit();
    return changed;
  });
}

}  // namespace

const Pass kHoistInvariantsPass = {
    "hoist-loop-invariants", "Compute before a loop what no trip changes", Run};

}  // namespace xla_gpu
