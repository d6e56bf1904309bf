#include "passes/collectives/canonicalize_placement.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "hlo/evaluator/support.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/transfers.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

using enum MemorySpace;
using enum Opcode;

// Nothing for a move that says no space, or is malformed.
std::optional<MemorySpace> DestinationOf(const Instruction& x) {
  if (const std::optional<MemorySpace> placed = PlacementOf(x)) return placed;
  if (x.opcode() == kCopy) {
    const MemorySpace to = x.shape().memory_space();
    if (to != x.operand(0)->shape().memory_space()) return to;
  }
  if (BuiltinCallOf(x) != BuiltinCall::kIdentity || !CheckSupported(x).ok()) {
    return std::nullopt;
  }
  const std::string& target = x.attrs<CustomCallAttrs>().custom_call_target;
  if (target == "MoveToHost") return kPinnedHost;
  if (target == "MoveToDevice") return kDevice;
  if (target != "annotate_device_placement") return std::nullopt;
  // Unpinned memory is pinned here, since kernels must reach it.
  return absl::StrContains(x.annotation("frontend_attributes"), "pinned_host")
             ? kPinnedHost
             : kDevice;
}

bool UsesOtherSpaces(const Module& module) {
  const auto is_other = [](MemorySpace space) { return space != kDevice; };
  return std::ranges::any_of(ArgumentSpaces(module), is_other) ||
         std::ranges::any_of(module.Computations(), [&](const Computation* c) {
           return std::ranges::any_of(
               c->instructions(), [&](const Instruction* x) {
                 return is_other(DestinationOf(*x).value_or(kDevice));
               });
         });
}

Instruction* CopyLeaves(Instruction& move, MemorySpace space) {
  HloBuilder builder(move);
  std::vector<Instruction*> leaves = builder.Leaves(move.operand(0));
  for (Instruction*& leaf : leaves) {
    if (leaf->shape().byte_size() == 0) continue;
    leaf = builder.Add(kCopy, leaf->shape().InSpace(space), {leaf});
    SetPlacement(*leaf, space);
  }
  return builder.FromLeaves(move.shape(), leaves);
}

bool KeepsBytes(const Instruction& x) {
  return x.opcode() == kReshape ||
         (x.opcode() == kBroadcast && std::ranges::is_sorted(x.dimensions()) &&
          x.shape().element_count() == x.operand(0)->shape().element_count());
}

Instruction* OffloadWholeArray(Instruction& update) {
  // Frameworks add a dimension or two; the bound keeps the search constant.
  constexpr int kMostViews = 4;
  Instruction* copy = update.operand(1);
  for (int i = 0; i < kMostViews && KeepsBytes(*copy); ++i) {
    copy = copy->operand(0);
  }
  if (copy->opcode() != kCopy || PlacementOf(*copy) != kPinnedHost) {
    return nullptr;
  }
  HloBuilder builder(update);
  std::vector<Instruction*> operands(update.operands().begin(),
                                     update.operands().end());
  operands[1] = builder.Reshape(copy->operand(0), operands[1]->shape().dims());
  Instruction* placed = builder.Unary(
      kOptBarrier, update.parent()->AddClone(update, std::move(operands)));
  SetPlacement(*placed, kPinnedHost);
  return placed;
}

Instruction* Rewrite(Instruction& x) {
  if (x.opcode() == kDynamicUpdateSlice) return OffloadWholeArray(x);
  // Inlining leaves tuples between a move and the update that it is for.
  if (x.opcode() == kGetTupleElement) return LookThroughTuple(x);
  if (x.opcode() != kCustomCall) return nullptr;
  const std::optional<MemorySpace> space = DestinationOf(x);
  return space ? CopyLeaves(x, *space) : nullptr;
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  // Otherwise expand-operations drops all moves.
  if (!UsesOtherSpaces(module)) return false;
  // They are told by their operands' layouts, which a rewrite may lose.
  bool marked = false;
  for (const Routine& routine : RoutinesOf(module)) {
    for (Instruction* x : routine.computation->instructions()) {
      if (x->opcode() != kCopy || PlacementOf(*x)) continue;
      if (const std::optional<MemorySpace> space = DestinationOf(*x)) {
        SetPlacement(*x, *space);
        marked = true;
      }
    }
  }
  return RewriteInstructions(module, Rewrite) || marked;
}

}  // namespace

const Pass kCanonicalizePlacementPass = {
    "canonicalize-placement", "Write moves between memory spaces as copies",
    Run};

}  // namespace xla_gpu
