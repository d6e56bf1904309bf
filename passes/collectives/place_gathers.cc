#include "passes/collectives/place_gathers.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "hlo/patterns/contraction.h"
#include "hlo/patterns/control_flow.h"
#include "passes/collectives/gathered_arrays.h"

namespace xla_gpu {
namespace {

using enum Opcode;

bool MovesFreely(const Instruction& x) {
  constexpr Opcode kViews[] = {kBroadcast, kConstant, kGetTupleElement,
                               kParameter, kReshape,  kTranspose};
  return IsElementwise(x.opcode()) || std::ranges::count(kViews, x.opcode());
}

// By id, the earliest place in the order before which each can be computed.
std::vector<int64_t> EarliestPlaces(const Computation& routine) {
  std::vector<int64_t> earliest(routine.id_limit());
  int64_t next = 0;
  for (const Instruction* x : routine.instructions()) {
    ++next;
    int64_t& place = earliest[x->id()];
    if (!MovesFreely(*x)) place = next;
    for (const Instruction* operand : x->operands()) {
      place = std::max(place, earliest[operand->id()]);
    }
  }
  return earliest;
}

// For each place, that of the last product before it, or else 0.
std::vector<int64_t> PreviousProducts(const std::vector<Instruction*>& order) {
  std::vector<int64_t> previous(order.size());
  for (int64_t i = 1; i < std::ssize(order); ++i) {
    previous[i] = IsProduct(*order[i - 1]) ? i - 1 : previous[i - 1];
  }
  return previous;
}

bool Place(Computation& routine) {
  const std::vector<Instruction*> old = routine.instructions();
  const std::vector<Instruction*> gathers = FindGathers(routine);
  const std::vector<int64_t> earliest = EarliestPlaces(routine);
  const std::vector<int64_t> previous_products = PreviousProducts(old);
  // By id, the old place of what each is to precede, or its own.
  std::vector<int64_t> places(routine.id_limit());
  for (int64_t i = std::ssize(old) - 1; i >= 0; --i) {
    const Instruction& x = *old[i];
    int64_t& place = places[x.id()] = i;
    if (gathers[x.id()] == nullptr || x.users().empty()) continue;
    place = std::ranges::min(
        x.users() | std::views::transform([&](const Instruction* user) {
          return places[user->id()];
        }));
    if (x.opcode() != kAllGather) continue;
    place = std::max(previous_products[place], IsProduct(*old[place]) ? 0 : i);
    for (const Instruction* operand : x.operands()) {
      place = std::max(place, earliest[operand->id()]);
    }
  }
  std::vector<Instruction*> order = old;
  std::ranges::stable_sort(order, {}, [&](const Instruction* x) {
    return std::pair(places[x->id()], old[places[x->id()]] == x);
  });
  routine.SetOrder(std::move(order));
  routine.SortTopologically();
  return routine.instructions() != old;
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  if (module.device_count() == 1) return false;
  bool changed = false;
  for (const Routine& routine : RoutinesOf(module)) {
    changed |= Place(*routine.computation);
  }
  return changed;
}

}  // namespace

const Pass kPlaceGathersPass = {
    "place-gathers", "Gather each array one product before it is read", Run};

}  // namespace xla_gpu
