#include "passes/cleanup/simplify_loops.h"

#include <cstdint>
#include <ranges>
#include <unordered_map>
#include <vector>

#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

std::vector<Instruction*> LoopsIn(const Computation& computation) {
  std::vector<Instruction*> loops;
  for (Instruction* x : computation.instructions()) {
    if (x->opcode() == Opcode::kWhile &&
        x->callee(1)->root()->opcode() == Opcode::kTuple) {
      loops.push_back(x);
    }
  }
  return loops;
}

int64_t IndexOf(const Instruction& read) {
  return read.attrs<TupleIndexAttrs>().index;
}

// The users of `state` that take from it an element which `body` passes on.
std::vector<Instruction*> InvariantReads(const Instruction& state,
                                         const Computation& body) {
  std::vector<Instruction*> reads;
  for (Instruction* read : state.users()) {
    if (read->opcode() != Opcode::kGetTupleElement) continue;
    const Instruction& next = *body.root()->operand(IndexOf(*read));
    if (next.opcode() == Opcode::kGetTupleElement &&
        next.operand(0) == body.parameter(0) &&
        IndexOf(next) == IndexOf(*read)) {
      reads.push_back(read);
    }
  }
  return reads;
}

bool ForwardInitialValues(Instruction& loop) {
  Computation& computation = *loop.parent();
  bool changed = false;
  for (Instruction* read : InvariantReads(loop, *loop.callee(1))) {
    if (read->users().empty() && read != computation.root()) continue;
    computation.ReplaceUses(read, HloBuilder(*read).GetTupleElement(
                                      loop.operand(0), IndexOf(*read)));
    changed = true;
  }
  return changed;
}

bool SinkConstants(const Instruction& loop, Computation& callee) {
  const Instruction& initial = *loop.operand(0);
  if (initial.opcode() != Opcode::kTuple) return false;
  Instruction* next_state = loop.callee(1)->root();
  bool changed = false;
  for (Instruction* read :
       InvariantReads(*callee.parameter(0), *loop.callee(1))) {
    const int64_t index = IndexOf(*read);
    const Literal* value = SplatValue(*initial.operand(index));
    const bool is_passed_on = next_state->operand(index) == read;
    const int64_t uses = read->users().size() + (read == callee.root());
    if (value == nullptr || uses == (is_passed_on ? 1 : 0)) continue;
    callee.ReplaceUses(read,
                       HloBuilder(*read).Splat(*value, read->shape().dims()));
    // Writing the constant into the state on every trip would be work.
    if (is_passed_on) next_state->SetOperand(index, read);
    changed = true;
  }
  return changed;
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  const std::vector<Computation*> computations = module.Computations();
  std::unordered_map<const Computation*, int> call_sites;
  bool changed = false;
  // Inner loops first: what they pass on, the loops round them may pass on too.
  for (const Computation* computation : computations) {
    for (const Instruction* x : computation->instructions()) {
      for (const Computation* callee : x->callees()) ++call_sites[callee];
    }
    for (Instruction* loop : LoopsIn(*computation)) {
      changed |= ForwardInitialValues(*loop);
    }
  }
  // Outer loops first, so that a constant sinks all the way.
  for (const Computation* computation : std::views::reverse(computations)) {
    for (const Instruction* loop : LoopsIn(*computation)) {
      for (Computation* callee : loop->callees()) {
        if (call_sites[callee] == 1) changed |= SinkConstants(*loop, *callee);
      }
    }
  }
  return changed;
}

}  // namespace

const Pass kSimplifyLoopsPass = {
    "simplify-loops", "Look through loop state that never changes", Run};

}  // namespace xla_gpu
