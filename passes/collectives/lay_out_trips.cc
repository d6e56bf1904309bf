#include "passes/collectives/lay_out_trips.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "base/options.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/transfers.h"
#include "hlo/patterns/trip_count.h"
#include "passes/side_effects.h"

namespace xla_gpu {
namespace {

// A launch costs far less to record than an instruction does to compile.
constexpr double kLaunchesPerInstruction = 4;

bool Launches(const Instruction& x) {
  return x.opcode() == Opcode::kFusion || x.opcode() == Opcode::kCustomCall ||
         x.opcode() == Opcode::kCopy || x.opcode() == Opcode::kCopyStart ||
         CollectiveOf(x) != nullptr;
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  if (module.device_count() == 1) return false;
  const SideEffects side_effects(module);
  const CollectiveHolders collectives(module);
  const double most = kLaunchesPerInstruction * context.options.unroll_budget;
  std::unordered_map<const Computation*, double> launches;
  bool changed = false;
  for (const Routine& routine : RoutinesOf(module)) {
    double total = 0;
    for (Instruction* x : routine.computation->instructions()) {
      double own = Launches(*x);
      for (const Computation* callee : x->callees()) own += launches[callee];
      if (x->opcode() == Opcode::kWhile && collectives.Has(*x) &&
          std::ranges::none_of(
              x->callee(0)->instructions(),
              [&](const Instruction* y) { return side_effects.In(*y); })) {
        const std::optional<int64_t> trips = TripCount(*x);
        if (trips && own * *trips <= most) {
          LayOutByTrip(*x);
          own *= *trips;
          changed = true;
        }
      }
      total += own;
    }
    launches[routine.computation] = total;
  }
  return changed;
}

}  // namespace

const Pass kLayOutTripsPass = {
    "lay-out-trips", "Keep short loops that hold collectives in the graph",
    Run};

}  // namespace xla_gpu
