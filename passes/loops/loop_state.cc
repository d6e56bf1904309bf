#include "passes/loops/loop_state.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "hlo/builder.h"
#include "hlo/patterns/control_flow.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

bool IsElementRead(const Instruction* x) {
  return x->opcode() == Opcode::kGetTupleElement;
}

std::vector<Instruction*> UsersOf(const Instruction& x) {
  return {x.users().begin(), x.users().end()};
}

bool IsEditable(const Instruction& loop) {
  const Instruction& next = *loop.callee(1)->root();
  return next.opcode() == Opcode::kTuple && next.users().empty() &&
         IsOnlyTakenApart(*loop.callee(0)->parameter(0)) &&
         IsOnlyTakenApart(*loop.callee(1)->parameter(0));
}

// Moves the reads of `state` to their `new_index`, and lists the old ones.
void Renumber(Instruction& state, const Dims& new_index,
              std::vector<const Instruction*>& removed) {
  for (Instruction* read : UsersOf(state)) {
    const int64_t index = new_index[TupleIndexOf(*read)];
    if (index == TupleIndexOf(*read)) continue;
    if (index >= 0) {
      state.parent()->ReplaceUses(
          read, HloBuilder(*read).GetTupleElement(&state, index));
    }
    removed.push_back(read);
  }
}

void RemoveWithUsers(Computation& computation,
                     const std::vector<const Instruction*>& removed) {
  computation.SortTopologically();
  std::vector<bool> is_doomed(computation.id_limit());
  for (const Instruction* x : removed) is_doomed[x->id()] = true;
  for (const Instruction* x : computation.instructions()) {
    for (const Instruction* operand : x->operands()) {
      if (is_doomed[operand->id()]) is_doomed[x->id()] = true;
    }
  }
  computation.RemoveIf([&](const Instruction& x) { return is_doomed[x.id()]; });
}

// So that the loop's shape can change under its users.
void TakeApart(Instruction& loop) {
  if (IsOnlyTakenApart(loop)) return;
  HloBuilder builder(loop);
  Instruction* whole = builder.Add(Opcode::kTuple, loop.shape(), {});
  loop.parent()->ReplaceUses(&loop, whole);
  std::vector<Instruction*> elements(loop.shape().elements().size());
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = builder.GetTupleElement(&loop, i);
  }
  whole->SetOperands(elements);
}

}  // namespace

LoopState::LoopState(Instruction& loop,
                     std::vector<const Instruction*>& removed)
    : loop_(loop), removed_(removed) {}

std::optional<int64_t> LoopState::IndexRead(const Instruction& x) const {
  if (!IsElementRead(&x)) return std::nullopt;
  const Instruction* tuple = x.operand(0);
  if (tuple != &loop_ && tuple != loop_.callee(0)->parameter(0) &&
      tuple != body().parameter(0)) {
    return std::nullopt;
  }
  return TupleIndexOf(x);
}

bool LoopState::IsInvariant(int64_t index) const {
  return index >= size() || IndexRead(*body().root()->operand(index)) == index;
}

Instruction* LoopState::Initial(int64_t index) const {
  return index >= size()
             ? carried_[index - size()]
             : HloBuilder(loop_).GetTupleElement(loop_.operand(0), index);
}

Instruction* LoopState::Carry(Instruction* value, Computation& callee) {
  const auto [entry, is_new] =
      carried_index_.try_emplace(value->id(), size() + std::ssize(carried_));
  if (is_new) carried_.push_back(value);
  return HloBuilder(callee, value->location())
      .Add(Opcode::kGetTupleElement, value->shape(), {callee.parameter(0)},
           TupleIndexAttrs{entry->second});
}

void LoopState::Commit(const std::vector<bool>& dropped) {
  TakeApart(loop_);
  Dims new_index(size() + carried_.size(), -1);
  std::vector<Instruction*> initial;
  std::vector<Instruction*> next;
  for (int64_t i = 0; i < new_index.size(); ++i) {
    if (i < dropped.size() && dropped[i]) continue;
    new_index[i] = initial.size();
    initial.push_back(Initial(i));
    next.push_back(i < size() ? body().root()->operand(i)
                              : Carry(Initial(i), body()));
  }
  loop_.SetOperand(0, HloBuilder(loop_).Tuple(std::move(initial)));
  const Shape& shape = loop_.operand(0)->shape();
  loop_.set_shape(shape);
  body().root()->SetOperands(next);
  body().root()->set_shape(shape);
  Renumber(loop_, new_index, removed_);
  for (Computation* callee : loop_.callees()) {
    callee->parameter(0)->set_shape(shape);
    std::vector<const Instruction*> removed;
    Renumber(*callee->parameter(0), new_index, removed);
    RemoveWithUsers(*callee, removed);
  }
  carried_.clear();
  carried_index_.clear();
}

bool EditLoops(Module& module, LoopOrder order,
               const std::function<bool(LoopState&)>& edit) {
  std::vector<Computation*> computations = module.Computations();
  std::unordered_map<const Computation*, int> call_sites;
  std::unordered_set<const Computation*> in_combiners;
  for (const Computation* computation : std::views::reverse(computations)) {
    for (const Instruction* x : computation->instructions()) {
      for (const Computation* callee : x->callees()) {
        ++call_sites[callee];
        if (in_combiners.contains(computation) ||
            !(IsControlFlow(*x) || x->opcode() == Opcode::kCall)) {
          in_combiners.insert(callee);
        }
      }
    }
  }
  if (order == LoopOrder::kOuterFirst) std::ranges::reverse(computations);
  bool changed = false;
  for (Computation* computation : computations) {
    if (in_combiners.contains(computation)) continue;
    std::vector<const Instruction*> removed;
    bool is_edited = false;
    for (Instruction* x : std::vector(computation->instructions())) {
      if (x->opcode() != Opcode::kWhile || call_sites[x->callee(0)] > 1 ||
          call_sites[x->callee(1)] > 1 || !IsEditable(*x)) {
        continue;
      }
      LoopState state(*x, removed);
      is_edited |= edit(state);
    }
    if (is_edited) RemoveWithUsers(*computation, removed);
    changed |= is_edited;
  }
  return changed;
}

bool IsOnlyTakenApart(const Instruction& tuple) {
  return tuple.parent()->root() != &tuple &&
         std::ranges::all_of(tuple.users(), IsElementRead);
}

void OwnCallees(Instruction& copy) {
  if (!IsControlFlow(copy)) return;
  for (size_t i = 0; i < copy.callees().size(); ++i) {
    copy.set_callee(i,
                    copy.parent()->parent()->CloneComputation(*copy.callee(i)));
    for (Instruction* x : copy.callee(i)->instructions()) OwnCallees(*x);
  }
}

void ReplaceThroughTuples(Instruction* from, Instruction* to) {
  const std::vector<Instruction*> users = UsersOf(*from);
  from->parent()->ReplaceUses(from, to);
  if (to->opcode() != Opcode::kTuple) return;
  for (Instruction* user : users) {
    if (IsElementRead(user)) {
      ReplaceThroughTuples(user, to->operand(TupleIndexOf(*user)));
    }
  }
}

}  // namespace xla_gpu
