#include "passes/loops/unroller.h"

#include <algorithm>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/options.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/trip_count.h"
#include "passes/inlining.h"
#include "passes/loops/loop_state.h"
#include "passes/rewrite.h"
#include "passes/side_effects.h"

namespace xla_gpu {
namespace {

constexpr int64_t kDefaultFactor = 4;
constexpr std::string_view kAnnotation = "frontend_attributes";
constexpr std::string_view kFactorKey = "xla_gpu_unroll=\"";
// Instructions that become no code count for this much.
constexpr double kPlumbingSize = 1.0 / 8;

// Stops counting above `limit`. Calls are not copied, so their callees are
// free.
double SizeOf(const Computation& computation, double limit) {
  using enum Opcode;
  constexpr Opcode kPlumbing[] = {kBroadcast, kConstant, kGetTupleElement,
                                  kParameter, kReshape,  kTuple};
  double size = 0;
  for (const Instruction* x : computation.instructions()) {
    if (size > limit) break;
    size += std::ranges::count(kPlumbing, x->opcode()) != 0 ? kPlumbingSize : 1;
    if (!IsControlFlow(*x)) continue;
    for (const Computation* callee : x->callees()) {
      size += SizeOf(*callee, limit - size);
    }
  }
  return size;
}

Instruction* Inline(const Computation& routine, Instruction* state) {
  Computation& caller = *state->parent();
  const size_t first_copy = caller.instructions().size();
  Instruction* result = InlineComputation(routine, {&state, 1}, caller);
  for (size_t i = first_copy; i < caller.instructions().size(); ++i) {
    OwnCallees(*caller.instructions()[i]);
  }
  return result;
}

Instruction* RunTrips(const Instruction& loop, Instruction* state,
                      int64_t trips) {
  for (int64_t i = 0; i < trips; ++i) state = Inline(*loop.callee(1), state);
  return state;
}

// Makes a loop like `loop` that takes `factor` of its trips at a time.
class Rounds {
 public:
  Rounds(const Instruction& loop, int64_t factor)
      : loop_(loop),
        factor_(factor),
        counter_(*InductionVariable(loop)),
        condition_(RoutineLike(*loop.callee(0))),
        builder_(condition_, loop.location()) {}

  // No value comes up twice in a loop that ends, so the counter's value after
  // the last round marks that alone.
  Instruction* Exactly(int64_t rounds) {
    Instruction* counter =
        builder_.Leaves(condition_.parameter(0))[counter_.leaf];
    return Finish(builder_.Compare(
        Comparison::kNe, builder_.Reshape(counter, {}),
        builder_.Constant(Literal::IntScalar(
            counter_.type, counter_.After(rounds * factor_)))));
  }

  // Asks the condition about each trip, which is exact even if the counter
  // wraps.
  Instruction* WhileAllTripsWould() {
    Instruction* state = condition_.parameter(0);
    std::vector<Instruction*> leaves = builder_.Leaves(state);
    Instruction*& counter = leaves[counter_.leaf];
    Instruction* step =
        builder_.Splat(Literal::IntScalar(counter_.type, counter_.step),
                       counter->shape().dims());
    Instruction* goes_on = Inline(*loop_.callee(0), state);
    for (int64_t i = 1; i < factor_; ++i) {
      counter = builder_.Binary(Opcode::kAdd, counter, step);
      goes_on =
          builder_.Binary(Opcode::kAnd, goes_on,
                          Inline(*loop_.callee(0),
                                 builder_.FromLeaves(state->shape(), leaves)));
    }
    return Finish(goes_on);
  }

 private:
  static Computation& RoutineLike(const Computation& original) {
    Computation& routine =
        *original.parent()->AddComputation(original.name() + ".unrolled");
    routine.AddClone(*original.parameter(0), {});
    return routine;
  }

  Instruction* Finish(Instruction* goes_on) {
    condition_.set_root(goes_on);
    Computation& body = RoutineLike(*loop_.callee(1));
    body.set_root(RunTrips(loop_, body.parameter(0), factor_));
    Instruction* rounds =
        HloBuilder(loop_).Add(Opcode::kWhile, loop_.shape(), {loop_.operand(0)},
                              {}, {&condition_, &body});
    KeepRolled(*rounds);
    return rounds;
  }

  const Instruction& loop_;
  int64_t factor_;
  Counter counter_;
  Computation& condition_;
  HloBuilder builder_;
};

Instruction* Decline(const Instruction& loop, std::string_view reason,
                     PassContext& context) {
  context.remarks.push_back(
      {loop.location(),
       absl::StrCat("%", loop.name(), " is not unrolled: ", reason)});
  return nullptr;
}

Instruction* Unroll(Instruction& loop, const SideEffects& side_effects,
                    PassContext& context) {
  const std::optional<int64_t> own_factor = UnrollFactorOf(loop);
  if (own_factor == 1) return nullptr;
  if (side_effects.In(loop)) {
    return Decline(loop, "it has side effects", context);
  }
  const std::optional<int64_t> trips = TripCount(loop);
  const int64_t room = TripsWithin(context.options.unroll_budget, loop);
  if (trips && *trips <= std::max<int64_t>(room, 1)) {
    return RunTrips(loop, loop.operand(0), *trips);
  }
  int64_t factor = own_factor.value_or(context.options.unroll_factor);
  if (factor == 1) return nullptr;
  if (!InductionVariable(loop)) {
    return Decline(loop, "no counter decides when it ends", context);
  }
  factor = std::min(factor == 0 ? kDefaultFactor : factor, room);
  while (factor > 1 && factor + (trips ? *trips % factor : 1) > room) --factor;
  if (factor <= 1) {
    return Decline(
        loop, "that would take more instructions than 'unroll_budget' allows",
        context);
  }
  if (trips) {
    return RunTrips(loop, Rounds(loop, factor).Exactly(*trips / factor),
                    *trips % factor);
  }
  Instruction* rest = loop.parent()->AddClone(
      loop, {Rounds(loop, factor).WhileAllTripsWould()});
  KeepRolled(*rest);
  return rest;
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  if (context.options.unroll_budget <= 0) return false;
  const SideEffects side_effects(module);
  const bool changed = RewriteInstructions(module, [&](Instruction& x) {
    return x.opcode() == Opcode::kWhile ? Unroll(x, side_effects, context)
                                        : nullptr;
  });
  if (changed) module.RemoveUnreachableComputations();
  return changed;
}

}  // namespace

std::optional<int64_t> UnrollFactorOf(const Instruction& loop) {
  const std::string_view text = loop.annotation(kAnnotation);
  const size_t key = text.find(kFactorKey);
  if (key == std::string_view::npos) return std::nullopt;
  const std::string_view rest = text.substr(key + kFactorKey.size());
  int64_t factor = 0;
  if (!absl::SimpleAtoi(rest.substr(0, rest.find('"')), &factor) ||
      factor <= 0) {
    return std::nullopt;
  }
  return factor;
}

// Other front-end attributes mean nothing here, and so are not kept.
void KeepRolled(Instruction& loop) {
  loop.SetAnnotation(kAnnotation, absl::StrCat("{", kFactorKey, "1\"}"));
}

int64_t TripsWithin(int64_t budget, const Instruction& loop) {
  const double size = std::max(SizeOf(*loop.callee(1), budget), 1.0);
  return std::min<double>(budget / size, std::numeric_limits<int32_t>::max());
}

const Pass kUnrollerPass = {
    "while-loop-unroller",
    "Unroll loops, in full or by a factor, within a budget", Run};

}  // namespace xla_gpu
