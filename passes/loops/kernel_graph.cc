#include "passes/loops/kernel_graph.h"

#include <algorithm>

#include "hlo/builder.h"
#include "passes/loops/kernel_merger.h"
#include "passes/memory/value_flow.h"

namespace xla_gpu {
namespace {

constexpr int64_t kMostUses = 256;

}  // namespace

KernelGraph::KernelGraph(Computation& routine)
    : routine_(routine),
      end_(routine.instructions().size()),
      nodes_(routine.id_limit()) {
  const ValueFlow flow(routine);
  int64_t time = 0;
  for (const Instruction* x : routine.instructions()) {
    nodes_[x->id()].time = time;
    for (const ValueFlow::Update& update : flow.UpdatesOf(*x)) {
      const ValueFlow::Value& old = flow.value(update.old_value);
      overwritten_at_.try_emplace({old.producer->id(), old.leaf}, time);
    }
    ++time;
  }
}

int64_t KernelGraph::TimeOf(const Instruction* x) const {
  if (x == nullptr) return end_;
  return x->opcode() == Opcode::kParameter || x->opcode() == Opcode::kConstant
             ? -1
             : nodes_[x->id()].time;
}

std::optional<std::vector<KernelGraph::Use>> KernelGraph::UsesOf(
    Instruction& producer) const {
  std::vector<Use> uses;
  std::vector<Instruction*> views = {&producer};
  int64_t seen = 0;
  while (!views.empty()) {
    Instruction* view = views.back();
    views.pop_back();
    const int64_t leaf = view->shape().is_tuple() ? -1 : ArraySource(view).leaf;
    if (view == routine_.root()) uses.push_back({nullptr, leaf});
    for (Instruction* user : view->users()) {
      if (++seen > kMostUses) return std::nullopt;
      if (user->opcode() == Opcode::kReshape ||
          user->opcode() == Opcode::kGetTupleElement) {
        views.push_back(user);
      } else if (!IsReplaced(*user)) {
        uses.push_back({user, leaf});
      }
    }
  }
  return uses;
}

bool KernelGraph::IsOverwrittenBy(Instruction* x, int64_t time) const {
  const ArraySource source(x);
  const auto overwrite =
      overwritten_at_.find({source.producer->id(), source.leaf});
  return overwrite != overwritten_at_.end() && overwrite->second <= time;
}

void KernelGraph::Replace(Instruction& kernel,
                          std::span<Instruction* const> leaves, int64_t time) {
  nodes_[kernel.id()].is_replaced = true;
  for (int64_t i = 0; i < kernel.operand_count(); ++i) {
    if (!UpdatesOperand(kernel, i)) continue;
    const ArraySource source(kernel.operand(i));
    overwritten_at_[{source.producer->id(), source.leaf}] = time;
  }
  for (int64_t leaf = 0; leaf < leaves.size(); ++leaf) {
    const auto overwrite = overwritten_at_.find({kernel.id(), leaf});
    if (overwrite == overwritten_at_.end() || leaves[leaf] == nullptr) continue;
    const ArraySource source(leaves[leaf]);
    overwritten_at_[{source.producer->id(), source.leaf}] = overwrite->second;
  }
  for (Instruction* user :
       std::vector(kernel.users().begin(), kernel.users().end())) {
    if (user->opcode() != Opcode::kGetTupleElement) continue;
    if (Instruction* leaf = leaves[ArraySource(user).leaf]) {
      routine_.ReplaceUses(user, leaf);
    }
  }
  if (std::ranges::count(leaves, nullptr) == 0) {
    routine_.ReplaceUses(&kernel,
                         HloBuilder(kernel).FromLeaves(kernel.shape(), leaves));
  }
  nodes_.resize(routine_.id_limit(), {time});
}

bool KernelGraph::Finish() && {
  if (std::ranges::none_of(nodes_, &Node::is_replaced)) return false;
  std::vector<Instruction*> order = routine_.instructions();
  std::ranges::stable_sort(
      order, {}, [&](const Instruction* x) { return nodes_[x->id()].time; });
  routine_.SetOrder(std::move(order));
  routine_.SortTopologically();
  // Views of what was replaced have no other users.
  for (const Instruction* x : routine_.instructions()) {
    for (const Instruction* operand : x->operands()) {
      nodes_[x->id()].is_replaced |= IsReplaced(*operand);
    }
  }
  return routine_.RemoveIf([&](const Instruction& x) { return IsReplaced(x); });
}

}  // namespace xla_gpu
