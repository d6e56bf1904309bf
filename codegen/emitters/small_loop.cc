// A whole loop in one block, by the steps of its `SmallLoopPlan`.
//
// Every thread computes every scalar for itself, from the same data. So all
// take the same branches and trips, and barriers may stand within them. A block
// of one thread, such as the host's, is left with plain nested loops.

#include "hlo/patterns/small_loop.h"

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "base/integer_math.h"
#include "codegen/emitters/fusion_emitter.h"
#include "codegen/emitters/small_loop_steps.h"

namespace xla_gpu {
namespace {

using PlaceKind = LoopPlace::Kind;

int64_t BytesOf(const LoopPlace& place) {
  return RoundUp(place.count * ByteWidth(place.type),
                 OpWriter::kBufferAlignment);
}

// For each place, its scratch array if it is local but finds no room in shared
// memory. The smallest get that first.
std::vector<std::optional<int>> SpillPlaces(const SmallLoopPlan& plan,
                                            FusionEmitter& fusion) {
  Dims order = AllDims(plan.places.size());
  std::ranges::stable_sort(order, {},
                           [&](int64_t i) { return BytesOf(plan.places[i]); });
  std::vector<std::optional<int>> scratch(plan.places.size());
  int64_t room =
      fusion.target().shared_bytes_per_block - BlockSteps::kSharedBytes;
  for (const int64_t i : order) {
    const LoopPlace& place = plan.places[i];
    if (place.kind != PlaceKind::kLocal) continue;
    room -= BytesOf(place);
    if (room < 0) scratch[i] = fusion.AddScratch(place.type, place.count);
  }
  return scratch;
}

class LoopKernel {
 public:
  LoopKernel(FusionKernel& kernel, const SmallLoopPlan& plan,
             const std::vector<std::optional<int>>& scratch)
      : b_(kernel.b),
        plan_(plan),
        steps_(b_),
        arrays_(plan.places.size()),
        registers_(plan.places.size()) {
    for (size_t i = 0; i < plan.places.size(); ++i) {
      const LoopPlace& place = plan.places[i];
      switch (place.kind) {
        case PlaceKind::kRegister:
          registers_[i].emplace(Values{b_.FromBits(place.type, 0)});
          break;
        case PlaceKind::kLocal:
          arrays_[i] = scratch[i] ? kernel.scratch[*scratch[i]]
                                  : b_.Shared(place.type, place.count);
          break;
        case PlaceKind::kOperand:
          arrays_[i] = kernel.operands[place.number];
          break;
        case PlaceKind::kResult:
          arrays_[i] = kernel.outputs[place.number].array;
          break;
      }
    }
  }

  void Emit(const LoopRoutine& routine) {
    ElementEmitter elements(b_, *routine.computation);
    for (const auto& [instruction, places] : routine.stored) {
      elements.Bind(instruction, SourceOf(places));
    }
    for (const LoopStep& step : routine.steps) EmitStep(step, elements);
  }

 private:
  Value Load(int64_t place, const Index& at) {
    return registers_[place] ? registers_[place]->Get()[0]
                             : b_.Load(arrays_[place], at);
  }

  void Store(int64_t place, const Index& at, const Value& value) {
    if (registers_[place]) return registers_[place]->Set({value});
    // Every thread has a scalar, but one is enough to write it.
    b_.If(plan_.places[place].count == 1 ? b_.InRange(b_.thread(), 1) : Value(),
          [&] { b_.Store(arrays_[place], at, value); });
  }

  Value LoadUniform(int64_t place) {
    Value value = Load(place, 0);
    value.uniform = true;
    return value;
  }

  ElementEmitter::Source SourceOf(const Dims& places) {
    return [this, &places](const Index& at) {
      Values values;
      for (const int64_t place : places) values.push_back(Load(place, at));
      return values;
    };
  }

  void EmitStep(const LoopStep& step, ElementEmitter& elements) {
    if (step.kind == LoopStep::Kind::kLoop) return EmitWhile(step);
    if (step.kind == LoopStep::Kind::kBranch) return EmitBranches(step);
    WaitForHazards(step);
    if (step.kind == LoopStep::Kind::kCopy) {
      const LoopPlace& from = plan_.places[step.reads[0]];
      steps_.ForEach(from.count, from.type, [&](const Index& at) {
        Store(step.writes[0], at, Load(step.reads[0], at));
      });
    } else if (step.kind == LoopStep::Kind::kUpdate) {
      std::vector<Array> targets;
      for (const int64_t place : step.writes) targets.push_back(arrays_[place]);
      steps_.Update(elements, *step.instruction, targets);
    } else {
      elements.Bind(step.instruction, ElementEmitter::Source());
      steps_.Compute(elements, *step.instruction,
                     [&](const Index& at, const Values& values) {
                       for (size_t i = 0; i < values.size(); ++i) {
                         Store(step.writes[i], at, values[i]);
                       }
                     });
      elements.Bind(step.instruction, SourceOf(step.writes));
    }
  }

  void EmitWhile(const LoopStep& loop) {
    Synchronize();
    b_.While(
        [&] {
          EmitNested(loop.routines[0]);
          return LoadUniform(loop.reads[0]);
        },
        [&] { EmitNested(loop.routines[1]); }, /*uniform=*/true);
  }

  void EmitBranches(const LoopStep& step) {
    Synchronize();
    const Value selector = LoadUniform(step.reads[0]);
    const int64_t last = std::ssize(step.routines) - 1;
    const Value chosen = ChosenBranch(selector, last);
    for (int64_t i = 0; i <= last; ++i) {
      b_.If(chosen == i, [&] { EmitNested(step.routines[i]); });
    }
  }

  // Nested routines start and end with no access outstanding.
  void EmitNested(const LoopRoutine& routine) {
    Emit(routine);
    Synchronize();
  }

  // Adds a barrier if `step` could race with one since the last.
  void WaitForHazards(const LoopStep& step) {
    const auto is_written = [&](int64_t place) {
      return written_.contains(place);
    };
    const auto is_in_use = [&](int64_t place) {
      return written_.contains(place) || read_.contains(place);
    };
    if (std::ranges::any_of(step.reads, is_written) ||
        std::ranges::any_of(step.writes, is_in_use)) {
      Synchronize();
    }
    const auto note = [&](const Dims& places, std::set<int64_t>& accessed) {
      for (const int64_t place : places) {
        const PlaceKind kind = plan_.places[place].kind;
        if (kind == PlaceKind::kLocal || kind == PlaceKind::kResult) {
          accessed.insert(place);
        }
      }
    };
    note(step.reads, read_);
    note(step.writes, written_);
  }

  void Synchronize() {
    if (!read_.empty() || !written_.empty()) b_.Barrier();
    read_.clear();
    written_.clear();
  }

  KernelBuilder& b_;
  const SmallLoopPlan& plan_;
  BlockSteps steps_;
  // By place. Each has one or the other.
  std::vector<Array> arrays_;
  std::vector<std::optional<Variables>> registers_;
  // The places that threads share, and have accessed since the last barrier.
  std::set<int64_t> read_;
  std::set<int64_t> written_;
};

}  // namespace

void EmitSmallLoop(FusionEmitter& fusion) {
  const absl::StatusOr<SmallLoopPlan> plan = PlanSmallLoop(fusion.body());
  if (!plan.ok()) return fusion.Fail(plan.status());
  const Target& target = fusion.target();
  const int threads =
      plan->widest == 1
          ? 1
          : std::clamp<int64_t>(PowerOfTwoAtLeast(plan->widest),
                                target.warp_size, target.threads_per_block);
  const std::vector<std::optional<int>> scratch = SpillPlaces(*plan, fusion);
  fusion.Launch(fusion.AddKernel(1, threads, [&](FusionKernel& kernel) {
    LoopKernel(kernel, *plan, scratch).Emit(plan->main);
  }));
}

}  // namespace xla_gpu
