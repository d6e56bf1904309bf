#include "passes/loops/dynamic_slice_fusion.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/patterns/control_flow.h"
#include "hlo/patterns/heroes.h"
#include "hlo/patterns/reshapes.h"
#include "passes/cleanup/dce.h"
#include "passes/cleanup/inline_calls.h"
#include "passes/loops/kernel_graph.h"
#include "passes/loops/kernel_merger.h"
#include "passes/loops/own_window.h"
#include "passes/loops/slice_kernels.h"
#include "passes/loops/slice_offset.h"
#include "passes/rewrite.h"

namespace xla_gpu {
namespace {

using Use = KernelGraph::Use;

// These bound a kernel's code, registers and arguments.
constexpr int64_t kMostInstructions = 768;
constexpr int64_t kMostOperands = 384;
constexpr int64_t kMostResults = 24;
// The most kernels that get a copy of one slice.
constexpr size_t kMostReaders = 8;

bool FitInOneKernel(const Instruction& a, const Instruction& b) {
  return InstructionsOf(a).size() + InstructionsOf(b).size() <=
             kMostInstructions &&
         a.operand_count() + b.operand_count() <= kMostOperands;
}

class SliceFuser {
 public:
  SliceFuser(Computation& routine, const RecordedTrips& trips,
             PassContext& context)
      : routine_(routine), trips_(trips), context_(context), graph_(routine) {}

  bool Run() && {
    const std::vector<Instruction*> order = routine_.instructions();
    for (Instruction* x : order) {
      if (const std::optional<Site> update = MatchUpdateKernel(*x)) {
        FuseUpdate(*x, *update);
      }
    }
    for (Instruction* x : order) {
      if (graph_.IsReplaced(*x)) continue;
      if (const std::optional<Site> slice = MatchSliceKernel(*x)) {
        FuseSlice(*x, *slice);
      }
    }
    return std::move(graph_).Finish();
  }

 private:
  void Decline(const Site& slice, std::string_view reason) {
    const Instruction& x = *slice.instruction;
    const Shape& window = WindowShape(x);
    if (window.element_count() == 1) return;
    context_.remarks.push_back(
        {x.location(), absl::StrCat("%", x.name(), " (", window.ToString(),
                                    ") goes through a temporary: ", reason)});
  }

  // The last kernel whose results `writer` needs only element by element.
  Instruction* ProducerFor(const Instruction& writer) const {
    Instruction* latest = nullptr;
    for (Instruction* operand : writer.operands()) {
      Instruction* producer = ArraySource(operand).producer;
      if (IsKernel(*producer) &&
          (latest == nullptr ||
           graph_.TimeOf(producer) > graph_.TimeOf(latest)) &&
          IsEpilogueOf(writer, *producer)) {
        latest = producer;
      }
    }
    return latest;
  }

  // Whether `writer` can run as early as `producer`, with no copy of its
  // target.
  bool CanAdvance(const Instruction& writer, const Instruction& producer,
                  const Instruction* read_in_place) const {
    const int64_t time = graph_.TimeOf(&producer);
    const int64_t last_read = read_in_place != nullptr ? time : time - 1;
    for (int64_t i = 0; i < writer.operand_count(); ++i) {
      const ArraySource source(writer.operand(i));
      if (source.producer == &producer) continue;
      if (graph_.TimeOf(source.producer) >= time) return false;
      if (!UpdatesOperand(writer, i)) continue;
      const auto uses = graph_.UsesOf(*BeforeReshapes(writer.operand(i)));
      if (!uses || std::ranges::any_of(*uses, [&](const Use& use) {
            return use.user != &writer && graph_.TimeOf(use.user) > last_read;
          })) {
        return false;
      }
    }
    return true;
  }

  // Whether `reader` could still read all that it does at `time`.
  bool OperandsLastUntil(const Instruction& reader, int64_t time,
                         const Instruction* read_in_place = nullptr) const {
    for (int64_t i = 0; i < reader.operand_count(); ++i) {
      if (!UpdatesOperand(reader, i) && reader.operand(i) != read_in_place &&
          graph_.IsOverwrittenBy(reader.operand(i), time)) {
        return false;
      }
    }
    return true;
  }

  // When the two could run as one.
  std::optional<int64_t> TimeTogether(const Instruction& producer,
                                      const Instruction& writer,
                                      const std::vector<Use>& other_uses,
                                      const Instruction* read_in_place) const {
    if (CanAdvance(writer, producer, read_in_place)) {
      return graph_.TimeOf(&producer);
    }
    const int64_t time = graph_.TimeOf(&writer);
    const bool can_wait = !HasSideEffect(producer) &&
                          OperandsLastUntil(producer, time, read_in_place) &&
                          std::ranges::all_of(other_uses, [&](const Use& use) {
                            return graph_.TimeOf(use.user) > time;
                          });
    return can_wait ? std::optional(time) : std::nullopt;
  }

  // Empty if there is none.
  std::string_view ObstacleToWriting(const Instruction& producer,
                                     const Instruction& writer,
                                     const Site& update,
                                     bool is_also_needed) const {
    if (HeroIn(producer) == Hero::kScatter || HeroIn(producer) == Hero::kLoop) {
      return "what computes it works in a buffer of its own";
    }
    if (!FitInOneKernel(producer, writer) ||
        producer.shape().leaf_count() >= kMostResults) {
      return "the kernel that computes it would grow too large";
    }
    if (!HasFixedResults(producer)) return "";
    if (is_also_needed || !OnlyMovesSlice(update)) {
      return "a sort or an external call writes each result once, as it is";
    }
    return ExternalCallIn(producer) != nullptr
               ? ObstacleToOffset(*ExternalCallIn(producer), update, trips_)
               : "";
  }

  void FuseUpdate(Instruction& writer, const Site& update) {
    Instruction* producer = ProducerFor(writer);
    if (producer == nullptr) return;
    const std::optional<std::vector<Use>> uses = graph_.UsesOf(*producer);
    if (!uses) return;
    std::vector<bool> is_written(producer->shape().leaf_count());
    std::vector<bool> is_needed(is_written.size());
    std::vector<Use> other_uses;
    for (const Use& use : *uses) {
      if (use.user != &writer) other_uses.push_back(use);
      if (use.leaf < 0) {
        is_needed.assign(is_needed.size(), true);
      } else {
        (use.user == &writer ? is_written : is_needed)[use.leaf] = true;
      }
    }
    const int64_t written =
        std::ranges::find(is_written, true) - is_written.begin();
    const std::string_view obstacle =
        ObstacleToWriting(*producer, writer, update, is_needed[written]);
    if (!obstacle.empty()) return Decline(update, obstacle);
    const Instruction* read_in_place =
        ArrayUpdatedFromOwnWindow(*producer, writer);
    const std::optional<int64_t> time =
        TimeTogether(*producer, writer, other_uses, read_in_place);
    if (!time) {
      return Decline(update, "the array that it goes into is still being read");
    }

    // The update takes the place of a result that nothing else needs.
    KernelMerger merger(*producer, read_in_place);
    std::vector<Instruction*> results = merger.Absorb(*producer);
    const size_t slot = is_needed[written] ? results.size() : written;
    results.resize(std::max(results.size(), slot + 1));
    results[slot] = merger.Absorb(writer)[0];
    Instruction* fusion = merger.Finish(results, results.size() > 1);
    std::vector<Instruction*> leaves = HloBuilder(*fusion).Leaves(fusion);
    Instruction* const updated = std::exchange(leaves[slot], nullptr);
    leaves.resize(is_needed.size());
    graph_.Replace(writer, {&updated, 1}, *time);
    graph_.Replace(*producer, leaves, *time);
  }

  // Whether `reader` can take the result of `mover` as an offset.
  bool CanRead(const Instruction* reader, Instruction& mover,
               const Site& slice) {
    if (reader == nullptr || !IsKernel(*reader) ||
        HeroIn(*reader) == Hero::kLoop || !FitInOneKernel(mover, *reader)) {
      return false;
    }
    for (int64_t i = 0; i < reader->operand_count(); ++i) {
      if (ArraySource(reader->operand(i)).producer == &mover &&
          UpdatesOperand(*reader, i)) {
        return false;
      }
    }
    const bool lasts = OperandsLastUntil(mover, graph_.TimeOf(reader));
    const Instruction* call = ExternalCallIn(*reader);
    if (call == nullptr) {
      // The fusion pass weighs the other slices against their strides and the
      // memory that they free.
      return lasts && slice.instruction->opcode() == Opcode::kDynamicSlice &&
             IsContiguous(*slice.instruction);
    }
    std::string_view obstacle = ObstacleToOffset(*call, slice, trips_);
    if (!lasts || !FeedsCallDirectly(mover, *reader)) {
      obstacle =
          "its array is updated, or it is sliced again, on the way to the call";
    }
    if (!obstacle.empty()) Decline(slice, obstacle);
    return obstacle.empty();
  }

  void FuseSlice(Instruction& mover, const Site& slice) {
    std::vector<Instruction*> readers;
    for (const Use& use : graph_.UsesOf(mover).value_or(std::vector<Use>())) {
      if (std::ranges::count(readers, use.user) != 0) continue;
      if (readers.size() == kMostReaders || !CanRead(use.user, mover, slice)) {
        return;
      }
      readers.push_back(use.user);
    }
    for (Instruction* reader : readers) {
      KernelMerger merger(*reader);
      merger.Absorb(mover);
      Instruction* fusion =
          merger.Finish(merger.Absorb(*reader), reader->shape().is_tuple());
      graph_.Replace(*reader, HloBuilder(*fusion).Leaves(fusion),
                     graph_.TimeOf(reader));
    }
  }

  Computation& routine_;
  const RecordedTrips& trips_;
  PassContext& context_;
  KernelGraph graph_;
};

bool HasOpcode(const Module& module, Opcode opcode) {
  return std::ranges::any_of(
      module.Computations(), [&](const Computation* computation) {
        return std::ranges::count(computation->instructions(), opcode,
                                  &Instruction::opcode) != 0;
      });
}

absl::StatusOr<bool> Run(Module& module, PassContext& context) {
  if (!HasOpcode(module, Opcode::kDynamicSlice) &&
      !HasOpcode(module, Opcode::kDynamicUpdateSlice) &&
      !HasOpcode(module, Opcode::kCustomCall)) {
    return false;
  }
  bool changed = false;
  if (HasOpcode(module, Opcode::kCall)) {
    ASSIGN_OR_RETURN(changed, kInlineCallsPass.run(module, context));
    changed |= RewriteInstructions(module, LookThroughTuple);
    RETURN_IF_ERROR(kDcePass.run(module, context).status());
  }
  std::unordered_map<const Computation*, RecordedTrips> trips =
      FindRecordableLoops(module, context.options);
  for (const Routine& routine : RoutinesOf(module)) {
    changed |=
        SliceFuser(*routine.computation, trips[routine.computation], context)
            .Run();
  }
  if (changed) RETURN_IF_ERROR(kDcePass.run(module, context).status());
  return changed;
}

}  // namespace

const Pass kDynamicSliceFusionPass = {
    "dynamic-slice-fusion",
    "Make slices offsets of the kernels and calls beside them", Run};

}  // namespace xla_gpu
