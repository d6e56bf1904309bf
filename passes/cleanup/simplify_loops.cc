#include "passes/cleanup/simplify_loops.h"

#include <cstdint>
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

// The users of `loop` that take from it an element which its body passes on.
std::vector<Instruction*> InvariantReads(const Instruction& loop) {
  const Computation& body = *loop.callee(1);
  std::vector<Instruction*> reads;
  for (Instruction* read : loop.users()) {
    if (read->opcode() != Opcode::kGetTupleElement) continue;
    const Instruction& next = *body.root()->operand(TupleIndexOf(*read));
    if (next.opcode() == Opcode::kGetTupleElement &&
        next.operand(0) == body.parameter(0) &&
        TupleIndexOf(next) == TupleIndexOf(*read)) {
      reads.push_back(read);
    }
  }
  return reads;
}

bool ForwardInitialValues(Instruction& loop) {
  Computation& computation = *loop.parent();
  bool changed = false;
  for (Instruction* read : InvariantReads(loop)) {
    if (read->users().empty() && read != computation.root()) continue;
    computation.ReplaceUses(read, HloBuilder(*read).GetTupleElement(
                                      loop.operand(0), TupleIndexOf(*read)));
    changed = true;
  }
  return changed;
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  bool changed = false;
  // Inner loops first: what they pass on, the loops round them may pass on too.
  for (const Computation* computation : module.Computations()) {
    for (Instruction* loop : LoopsIn(*computation)) {
      changed |= ForwardInitialValues(*loop);
    }
  }
  return changed;
}

}  // namespace

const Pass kSimplifyLoopsPass = {
    "simplify-loops", "Look through loop state that never changes", Run};

}  // namespace xla_gpu
