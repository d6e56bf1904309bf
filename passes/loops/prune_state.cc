#include "passes/loops/prune_state.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "hlo/builder.h"
#include "hlo/patterns/trip_count.h"
#include "passes/loops/loop_state.h"
#include "passes/side_effects.h"

namespace xla_gpu {
namespace {

// For each element, the first that always has the same value.
Dims FirstEqualElements(const LoopState& state) {
  const Shape& shape = state.loop().shape();
  std::map<std::tuple<ElementType, int64_t, int64_t>, int64_t> counters;
  Dims first = AllDims(state.size());
  for (int64_t i = 0; i < state.size(); ++i) {
    const Shape& element = shape.elements()[i];
    if (!element.is_array() || element.rank() != 0) continue;
    const std::optional<Counter> counter =
        MatchCounter(state.loop(), shape.FirstLeafOf(i));
    if (counter && counter->start) {
      first[i] =
          counters
              .try_emplace({counter->type, *counter->start, counter->step}, i)
              .first->second;
    }
  }
  return first;
}

bool MergeCounters(const LoopState& state) {
  const Dims first = FirstEqualElements(state);
  if (first == AllDims(state.size())) return false;
  Instruction& loop = state.loop();
  for (Instruction* tuple :
       {&loop, loop.callee(0)->parameter(0), loop.callee(1)->parameter(0)}) {
    for (Instruction* read :
         std::vector(tuple->users().begin(), tuple->users().end())) {
      const std::optional<int64_t> index = state.IndexRead(*read);
      if (index && first[*index] != *index) {
        tuple->parent()->ReplaceUses(
            read, HloBuilder(*read).GetTupleElement(tuple, first[*index]));
      }
    }
  }
  return true;
}

// What the results, the condition and the side effects depend on, over any
// number of trips.
class Liveness {
 public:
  Liveness(const LoopState& state, const SideEffects& side_effects)
      : state_(state), is_dead_(state.size(), true) {
    const Instruction& loop = state.loop();
    for (int64_t i = 0; i < state.size(); ++i) {
      if (!loop.shape().elements()[i].is_array()) Keep(i);
    }
    for (const Instruction* read : loop.users()) {
      if (!read->users().empty() || read == read->parent()->root()) {
        Keep(*state.IndexRead(*read));
      }
    }
    Trace(*loop.callee(0), {loop.callee(0)->root()}, side_effects);
    Trace(state.body(), {}, side_effects);
  }

  const std::vector<bool>& is_dead() const { return is_dead_; }

 private:
  void Keep(int64_t index) {
    if (is_dead_[index]) {
      updates_.push_back(state_.body().root()->operand(index));
    }
    is_dead_[index] = false;
  }

  void Trace(const Computation& callee, std::vector<const Instruction*> roots,
             const SideEffects& side_effects) {
    // In the body, each element that turns out live adds its update.
    std::vector<const Instruction*>& pending =
        &callee == &state_.body() ? updates_ : roots;
    for (const Instruction* x : callee.instructions()) {
      if (side_effects.In(*x)) pending.push_back(x);
    }
    std::vector<bool> is_seen(callee.id_limit());
    while (!pending.empty()) {
      const Instruction& x = *pending.back();
      pending.pop_back();
      if (is_seen[x.id()]) continue;
      is_seen[x.id()] = true;
      if (const std::optional<int64_t> index = state_.IndexRead(x)) {
        Keep(*index);
      }
      pending.insert(pending.end(), x.operands().begin(), x.operands().end());
    }
  }

  const LoopState& state_;
  std::vector<bool> is_dead_;
  std::vector<const Instruction*> updates_;
};

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  const SideEffects side_effects(module);
  const bool changed =
      EditLoops(module, LoopOrder::kInnerFirst, [&](LoopState& state) {
        if (!IsOnlyTakenApart(state.loop())) return false;
        const bool merged = MergeCounters(state);
        const Liveness liveness(state, side_effects);
        const int64_t dead = std::ranges::count(liveness.is_dead(), true);
        if (dead == 0 || dead == state.size()) return merged;
        state.Commit(liveness.is_dead());
        return true;
      });
  if (changed) module.RemoveUnreachableComputations();
  return changed;
}

}  // namespace

const Pass kPruneStatePass = {"prune-loop-state",
                              "Drop loop state that nothing needs", Run};

}  // namespace xla_gpu
