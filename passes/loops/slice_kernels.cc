#include "passes/loops/slice_kernels.h"

#include <algorithm>

#include "base/options.h"
#include "hlo/evaluator/support.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/small_loop_storage.h"
#include "hlo/patterns/trip_count.h"
#include "passes/fusion/fusible.h"
#include "passes/libraries/match.h"
#include "passes/loops/kernel_merger.h"
#include "passes/loops/slice_offset.h"
#include "passes/loops/sliced_call.h"
#include "passes/side_effects.h"

namespace xla_gpu {
namespace {

// What any buffer that a call is given starts at a multiple of.
constexpr int64_t kCallAlignment = 32;
// Bounds the nodes that recording each trip of one loop puts in a graph.
constexpr int64_t kMostRecordedKernels = 1024;

bool IsFusion(const Instruction& x) { return x.opcode() == Opcode::kFusion; }

bool IsPlainArray(const Shape& shape) {
  return shape.is_array() && shape.element_count() > 0;
}

// The last instruction of `kernel` that is not a reshape.
Site LastOf(const Instruction& kernel) {
  if (!IsFusion(kernel)) return {&kernel};
  return {ArraySource(kernel.callee()->root()).producer, 0, {&kernel}};
}

// Whether operand `i` of `site` is an operand of its kernel, perhaps reshaped.
bool ReadsOperand(const Site& site, int64_t i) {
  return site.callers.empty() ||
         ArraySource(site.instruction->operand(i)).producer->opcode() ==
             Opcode::kParameter;
}

}  // namespace

bool IsKernel(const Instruction& x) {
  if (IsFusion(x)) return !AsksForLibrary(x);
  if (IsExternalCustomCall(x)) {
    return !IsSinkCustomCall(x) && x.shape().leaf_count() > 0 &&
           std::ranges::all_of(x.shape().elements(), &Shape::is_array);
  }
  return IsFusible(x) && x.opcode() != Opcode::kConstant &&
         x.opcode() != Opcode::kReshape;
}

std::vector<const Instruction*> InstructionsOf(const Instruction& kernel) {
  if (!IsFusion(kernel)) return {&kernel};
  return {kernel.callee()->instructions().begin(),
          kernel.callee()->instructions().end()};
}

Hero HeroIn(const Instruction& kernel) {
  const Instruction* hero = IsFusion(kernel) ? FindHero(kernel) : &kernel;
  return hero == nullptr ? Hero::kNone : HeroOf(*hero);
}

const Instruction* ExternalCallIn(const Instruction& kernel) {
  for (const Instruction* x : InstructionsOf(kernel)) {
    if (x->opcode() == Opcode::kCustomCall) return x;
  }
  return nullptr;
}

bool HasSideEffect(const Instruction& kernel) {
  return std::ranges::any_of(InstructionsOf(kernel),
                             &Instruction::HasSideEffect);
}

bool HasFixedResults(const Instruction& kernel) {
  return HeroIn(kernel) == Hero::kSort || ExternalCallIn(kernel) != nullptr;
}

std::optional<Site> MatchSliceKernel(const Instruction& x) {
  if (!IsKernel(x) || !x.shape().is_array()) return std::nullopt;
  Site last = LastOf(x);
  const Opcode opcode = last.instruction->opcode();
  if ((opcode != Opcode::kSlice && opcode != Opcode::kDynamicSlice) ||
      !ReadsOperand(last, 0) || HeroIn(x) != Hero::kNone) {
    return std::nullopt;
  }
  return last;
}

std::optional<Site> MatchUpdateKernel(const Instruction& x) {
  const Instruction& root = IsFusion(x) ? *x.callee()->root() : x;
  if (root.opcode() != Opcode::kDynamicUpdateSlice || !IsKernel(x) ||
      (IsFusion(x) && FindHero(x) != nullptr) || ExternalCallIn(x) != nullptr) {
    return std::nullopt;
  }
  return LastOf(x);
}

bool OnlyMovesSlice(const Site& update) { return ReadsOperand(update, 1); }

bool IsEpilogueOf(const Instruction& writer, const Instruction& producer) {
  const Instruction& update = *LastOf(writer).instruction;
  const int64_t count = WindowShape(update).element_count();
  std::vector<bool> depends(update.parent()->id_limit());
  for (int64_t i = 0; i < writer.operand_count(); ++i) {
    const ArraySource source(writer.operand(i));
    if (source.producer != &producer) continue;
    // A result that is itself updated in place is never computed whole.
    const bool is_computed =
        IsFusion(producer) ? OutputsOf(producer)[source.leaf].update == nullptr
                           : producer.opcode() != Opcode::kDynamicUpdateSlice;
    if (!is_computed || writer.operand(i)->shape().element_count() != count ||
        (!IsFusion(writer) && i != 1)) {
      return false;
    }
    if (IsFusion(writer)) depends[writer.callee()->parameter(i)->id()] = true;
  }
  if (!IsFusion(writer)) return true;
  for (const Instruction* x : writer.callee()->instructions()) {
    for (int64_t i = 0; i < x->operand_count(); ++i) {
      if (!depends[x->operand(i)->id()]) continue;
      if (x == &update
              ? i != 1
              : !ReadsInStep(*x) || x->shape().element_count() != count) {
        return false;
      }
      depends[x->id()] = true;
    }
  }
  return true;
}

bool FeedsCallDirectly(const Instruction& mover, const Instruction& reader) {
  const std::optional<SlicedCall> sliced = MatchSlicedCall(reader);
  return !sliced ||
         std::ranges::none_of(
             sliced->operands, [&](const SlicedCall::Part& part) {
               return part.slice &&
                      ArraySource(reader.operand(part.buffer)).producer ==
                          &mover;
             });
}

std::unordered_map<const Computation*, RecordedTrips> FindRecordableLoops(
    const Module& module, const Options& options) {
  std::unordered_map<const Computation*, RecordedTrips> loops;
  if (options.unroll_budget <= 0) return loops;
  const SideEffects side_effects(module);
  const auto has_side_effect = [&](const Instruction* x) {
    return side_effects.In(*x);
  };
  for (const Routine& routine : RoutinesOf(module)) {
    for (const Instruction* loop : routine.computation->instructions()) {
      if (loop->opcode() != Opcode::kWhile) continue;
      const std::vector<Instruction*>& body = loop->callee(1)->instructions();
      const std::optional<int64_t> trips = TripCount(*loop);
      const int64_t kernels = std::ranges::count_if(
          body, [](const Instruction* x) { return IsKernel(*x); });
      // Routines within it would be recorded again for each trip, as would
      // theirs.
      if (trips && kernels > 0 && *trips <= kMostRecordedKernels / kernels &&
          std::ranges::none_of(
              body, [](const Instruction* x) { return IsControlFlow(*x); }) &&
          std::ranges::none_of(loop->callee(0)->instructions(),
                               has_side_effect)) {
        loops[loop->callee(1)] = {loop, std::max<int64_t>(*trips, 1)};
      }
    }
  }
  return loops;
}

std::string_view ObstacleToOffset(const Instruction& call, const Site& slice,
                                  const RecordedTrips& trips) {
  if (!call.attrs<CustomCallAttrs>().output_to_operand_aliasing.empty() ||
      std::ranges::any_of(
          call.operands(),
          [](const Instruction* x) { return !IsPlainArray(x->shape()); }) ||
      !std::ranges::all_of(call.shape().Leaves(), IsPlainArray)) {
    return "the call has aliases, tuples, tokens or empty arrays";
  }
  if (!IsContiguous(*slice.instruction)) {
    return "a call needs contiguous memory";
  }
  for (int64_t trip = 0; trip < trips.count; ++trip) {
    const std::optional<int64_t> offset =
        SliceOffset(slice, {trips.loop, trip});
    if (!offset) {
      return "a call needs starts that are constants, or that follow the trips "
             "of a short, innermost loop with a known trip count";
    }
    if (*offset % kCallAlignment != 0) return "a call needs aligned memory";
  }
  return "";
}

}  // namespace xla_gpu
