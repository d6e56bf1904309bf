#include "passes/collectives/advance_collectives.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "hlo/collectives.h"
#include "hlo/patterns/contraction.h"
#include "hlo/patterns/control_flow.h"
#include "passes/side_effects.h"

namespace xla_gpu {
namespace {

using enum Opcode;

bool Advances(const Instruction* x) {
  return IsCollective(x->opcode()) && x->opcode() != kAllGather;
}

// Whether it costs nothing to have early.
bool IsView(const Instruction& x) {
  constexpr Opcode kViews[] = {kBroadcast, kConstant,  kGetTupleElement,
                               kIota,      kParameter, kReshape};
  return std::ranges::count(kViews, x.opcode()) != 0;
}

// By id, the one collective that each instruction serves, or null.
std::vector<const Instruction*> FindOwners(const Computation& routine,
                                           const SideEffects& side_effects) {
  std::vector<const Instruction*> owners(routine.id_limit());
  for (const Instruction* x : std::views::reverse(routine.instructions())) {
    if (Advances(x)) {
      owners[x->id()] = x;
    } else if (x != routine.root() && !x->users().empty() &&
               !side_effects.In(*x)) {
      const Instruction* owner = owners[x->users()[0]->id()];
      if (std::ranges::all_of(x->users(), [&](const Instruction* user) {
            return owners[user->id()] == owner;
          })) {
        owners[x->id()] = owner;
      }
    }
  }
  return owners;
}

// By id, the most products that lie on one path to each instruction.
std::vector<int64_t> FindDepths(const Computation& routine) {
  std::vector<int64_t> depths(routine.id_limit());
  for (const Instruction* x : routine.instructions()) {
    int64_t& depth = depths[x->id()];
    for (const Instruction* operand : x->operands()) {
      depth = std::max(depth, depths[operand->id()]);
    }
    depth += IsProduct(*x);
  }
  return depths;
}

bool Advance(Computation& routine, const SideEffects& side_effects) {
  const std::vector<const Instruction*> owners =
      FindOwners(routine, side_effects);
  std::vector<Instruction*> order = routine.instructions();
  // By id, the old place of what each is to follow, or its own. For work that
  // serves a collective, at first the earliest that it could have.
  std::vector<int64_t> places(routine.id_limit(), -1);
  for (int64_t i = 0; i < std::ssize(order); ++i) {
    const Instruction& x = *order[i];
    int64_t& place = places[x.id()];
    if (owners[x.id()] == nullptr && !IsView(x)) place = i;
    for (const Instruction* operand : x.operands()) {
      place = std::max(place, places[operand->id()]);
    }
  }
  for (int64_t i = 0; i < std::ssize(order); ++i) {
    if (const Instruction* owner = owners[order[i]->id()]) {
      places[order[i]->id()] = std::min(i, places[owner->id()]);
    }
  }
  // Of those that follow the same value, the one with less to do goes first.
  const std::vector<int64_t> depths = FindDepths(routine);
  const std::vector<Instruction*> old = order;
  std::ranges::stable_sort(order, {}, [&](const Instruction* x) {
    const Instruction* owner = owners[x->id()];
    const int64_t place = places[x->id()];
    const bool stays = place >= 0 && old[place] == x;
    return std::pair(place,
                     stays ? -1 : depths[(owner != nullptr ? owner : x)->id()]);
  });
  routine.SetOrder(std::move(order));
  routine.SortTopologically();
  return routine.instructions() != old;
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  if (module.device_count() == 1) return false;
  const SideEffects side_effects(module);
  bool changed = false;
  for (const Routine& routine : RoutinesOf(module)) {
    if (std::ranges::any_of(routine.computation->instructions(), Advances)) {
      changed |= Advance(*routine.computation, side_effects);
    }
  }
  return changed;
}

}  // namespace

const Pass kAdvanceCollectivesPass = {
    "advance-collectives", "Start each collective as early as it can", Run};

}  // namespace xla_gpu
