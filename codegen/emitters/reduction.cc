// Row and column reductions, several of one shape to a kernel.
//
// Each thread folds a strided share of the input, threads combine by shuffles,
// and warps through shared memory. Every thread ends up with the total, so a
// reduction may feed later ones and element-wise results: softmax and layer
// norm are one kernel, which makes a pass over its rows for each stage. Rows
// that fit in registers are read once.
//
// A combiner that may not commute gets the elements in order: each warp takes a
// contiguous share, and folds every round across its threads at once. One that
// picks a side, as that of an argmax does, needs less: each thread remembers
// where its pick came from, and threads meet once, the earlier pick on the
// left.

#include <algorithm>
#include <vector>

#include "base/integer_math.h"
#include "codegen/elements/combiner.h"
#include "codegen/elements/windows.h"
#include "codegen/emitters/fusion_emitter.h"
#include "codegen/emitters/reduction_layout.h"
#include "hlo/patterns/problems.h"
#include "target/lowering_config.h"

namespace xla_gpu {
namespace {

// The most vectors of a row that a thread keeps in registers between stages.
constexpr int64_t kMostCachedVectors = 8;

// Applies `combiner`, which picks a side, to totals that end in their places.
Values PickInOrder(KernelBuilder& b, const Computation& combiner,
                   const Values& earlier, const Values& later) {
  ElementEmitter elements(b, combiner);
  const size_t count = earlier.size() - 1;
  for (size_t i = 0; i < count; ++i) {
    elements.Bind(combiner.parameter(i), Values{earlier[i]});
    elements.Bind(combiner.parameter(count + i), Values{later[i]});
  }
  return Select(elements.Emit(PredicateOfResult(combiner, 0), 0), earlier,
                later);
}

class ReductionKernel {
 public:
  ReductionKernel(FusionKernel& kernel, const Computation& body,
                  const ReductionShape& shape, const ReductionLayout& layout)
      : kernel_(kernel), b_(kernel.b), shape_(shape), layout_(layout) {
    reducer_ = b_.thread() / layout.stride % layout.reducing_threads;
    const Index slot = shape.along_rows()
                           ? b_.thread() / layout.reducing_threads
                           : b_.thread() % layout.kept_threads;
    const Index vector = b_.block() * layout.kept_threads + slot;
    // Spare threads repeat the last result, since all must reach the barriers.
    has_result_ = b_.InRange(vector, layout.kept_vectors);
    kept_ = b_.Lanes(Confine(vector, layout.kept_vectors), layout.kept_lanes);
    SortIntoStages(body);
  }

  void Emit() {
    for (const Stage& stage : stages_) EmitStage(stage);
    b_.If(Both(has_result_, b_.InRange(reducer_, 1)),
          [&] { kernel_.WriteOutputs(reduced_outputs_, kept_); });
  }

 private:
  // What one pass over the input can compute from the stages before it.
  struct Stage {
    std::vector<const Instruction*> reduces;
    std::vector<FusionKernel::Output> outputs;  // Of the input's size.
  };

  void SortIntoStages(const Computation& body) {
    const auto stage = [&](size_t number) -> Stage& {
      stages_.resize(std::max(stages_.size(), number + 1));
      return stages_[number];
    };
    const std::vector<int> ready_in = ReductionStages(body);
    for (const Instruction* instruction : body.instructions()) {
      if (HeroOf(*instruction) == Hero::kReduce) {
        stage(ready_in[instruction->id()] - 1).reduces.push_back(instruction);
      }
    }
    for (const FusionKernel::Output& output : kernel_.outputs) {
      const bool is_reduced =
          output.instruction->shape().Leaves()[0].element_count() ==
          shape_.kept_count;
      (is_reduced ? reduced_outputs_
                  : stage(ready_in[output.instruction->id()]).outputs)
          .push_back(output);
    }
  }

  void EmitStage(const Stage& stage) {
    ElementEmitter& elements = kernel_.elements;
    std::vector<Values> inits;
    std::vector<Variables> totals;
    for (const Instruction* reduce : stage.reduces) {
      inits.push_back(elements.EmitEach(InitsOf(*reduce), 0));
      Values initial = inits.back();
      if (TracksPlaces(reduce)) {
        initial.push_back(b_.Int(TypeToCount(shape_.reduced_count), -1));
      }
      totals.emplace_back(
          initial,
          NeedsOrder(reduce) ? 1 : layout_.kept_lanes * layout_.reduced_lanes);
    }
    ForEachInput(
        [&](const Index& at, const Index& vector, const Value& exists) {
          for (size_t i = 0; i < totals.size(); ++i) {
            const Instruction& reduce = *stage.reduces[i];
            const Values inputs = elements.EmitEach(InputsOf(reduce), at);
            totals[i].Set(Fold(reduce, totals[i].Get(), inputs, inits[i],
                               vector, exists));
          }
          if (!stage.outputs.empty()) {
            b_.If(Both(has_result_, exists),
                  [&] { kernel_.WriteOutputs(stage.outputs, at); });
          }
        });
    for (size_t i = 0; i < totals.size(); ++i) {
      const Instruction& reduce = *stage.reduces[i];
      const Combiner combine(b_, *reduce.callee());
      Values total = totals[i].Get();
      if (TracksPlaces(&reduce)) {
        total = AcrossWarp(reduce, total);
        total.pop_back();
      } else if (!NeedsOrder(&reduce)) {
        total = AcrossWarp(reduce,
                           combine.AcrossLanes(total, layout_.reduced_lanes));
      }
      elements.Bind(&reduce, combine.Finish(AcrossBlock(combine, total)));
    }
  }

  // Whether neighbouring lanes and threads must be combined in order.
  bool NeedsOrder(const Instruction* reduce) const {
    return shape_.along_rows() && MayNotCommute(reduce);
  }

  bool TracksPlaces(const Instruction* reduce) const {
    return NeedsOrder(reduce) && PicksOneSide(*reduce->callee());
  }

  // This thread's total, once it has taken in the `inputs` of `vector`.
  Values Fold(const Instruction& reduce, const Values& total,
              const Values& inputs, const Values& init, const Index& vector,
              const Value& exists) {
    const Combiner combine(b_, *reduce.callee());
    if (!NeedsOrder(&reduce)) {
      return Select(exists, combine(total, inputs), total);
    }
    Values own = combine.AcrossLanes(inputs, layout_.reduced_lanes);
    if (!TracksPlaces(&reduce)) {
      return combine(total, AcrossWarp(reduce, Select(exists, own, init)));
    }
    own.push_back(Cast(b_.Compute(vector), total.back().type));
    return Select(exists, PickInOrder(b_, *reduce.callee(), total, own), total);
  }

  // Gives `visit` this thread's positions, their numbers as vectors of the row,
  // and whether each is within the row.
  void ForEachInput(
      absl::FunctionRef<void(const Index&, const Index&, const Value&)> visit) {
    const Index lead =
        layout_.rows.StartOf(kept_) % layout_.alignment / layout_.reduced_lanes;
    const int64_t rounds =
        CeilDiv(layout_.reduced_vectors + lead.max(), layout_.reducing_threads);
    const int64_t adjacent = layout_.adjacent_threads;
    const auto visit_round = [&](const Index& round) {
      const Index vector = (reducer_ / adjacent * rounds + round) * adjacent +
                           reducer_ % adjacent - lead;
      const Index reduced = b_.Lanes(Confine(vector, layout_.reduced_vectors),
                                     layout_.reduced_lanes);
      visit(ReductionInput(shape_, kept_, reduced), vector,
            b_.InRange(vector, layout_.reduced_vectors));
    };
    // With a single share, only the last round can overrun the row.
    const int64_t alike = adjacent == layout_.reducing_threads && lead == 0
                              ? layout_.reduced_vectors / adjacent
                              : rounds;
    // A block of one thread has its row in the cache, which is as good.
    if (stages_.size() > 1 && alike <= kMostCachedVectors && b_.threads() > 1) {
      b_.Unrolled(alike, visit_round);
    } else {
      b_.For(alike, visit_round);
    }
    if (alike < rounds) visit_round(alike);
  }

  Values AcrossWarp(const Instruction& reduce, Values total) {
    const Combiner combine(b_, *reduce.callee());
    const int64_t warp = b_.target().warp_size;
    const Value in_warp = b_.Compute(b_.thread() % warp);
    for (int64_t distance = layout_.stride;
         distance < std::min(layout_.stride * layout_.reducing_threads, warp);
         distance *= 2) {
      const Values other = b_.Shuffle(total, in_warp ^ distance);
      const bool by_place = TracksPlaces(&reduce);
      const Value is_first = by_place ? total.back() < other.back()
                             : MayNotCommute(&reduce)
                                 ? (in_warp & distance) == 0
                                 : Value();
      const Values first = Select(is_first, total, other);
      const Values second = Select(is_first, other, total);
      total = by_place ? PickInOrder(b_, *reduce.callee(), first, second)
                       : combine(first, second);
    }
    return total;
  }

  Values AcrossBlock(const Combiner& combine, Values total) {
    const int64_t stride = layout_.stride;
    const int64_t group = stride * layout_.reducing_threads;
    const int64_t warp = b_.target().warp_size;
    // The first `stride` threads of each span now hold a partial result.
    const int64_t span = std::max(warp, stride);
    if (group <= span) return total;
    // Lanes lie apart, so that neighbouring threads use neighbouring banks.
    const int64_t slots = b_.threads() / span * stride;
    const auto slot = [&](const Index& span_number) {
      return b_.Lanes(0, layout_.kept_lanes) * slots + span_number * stride +
             b_.thread() % stride;
    };
    std::vector<Array> partials;
    for (const Value& value : total) {
      partials.push_back(b_.Shared(value.type, slots * layout_.kept_lanes));
    }
    b_.If(b_.InRange(b_.thread() % span, stride),
          [&] { b_.StoreEach(partials, slot(b_.thread() / span), total); });
    b_.Barrier();
    for (int64_t part = 0; part < group / span; ++part) {
      const Values partial = b_.LoadEach(
          partials, slot(b_.thread() / group * (group / span) + part));
      total = part == 0 ? partial : combine(total, partial);
    }
    return total;
  }

  FusionKernel& kernel_;
  KernelBuilder& b_;
  const ReductionShape& shape_;
  const ReductionLayout& layout_;
  Index reducer_;  // This thread's number among those that share its results.
  Index kept_;
  Value has_result_;
  std::vector<Stage> stages_;
  std::vector<FusionKernel::Output> reduced_outputs_;
};

}  // namespace

void EmitReductions(FusionEmitter& fusion, const Instruction& first_reduce) {
  const ReductionShape shape(first_reduce);
  // The passes have verified it.
  const LoweringConfig config = ParseConfig(ConfigTextOf(fusion.instruction()))
                                    .value_or(LoweringConfig());
  const ReductionLayout layout(fusion, first_reduce, shape, config);
  fusion.Launch(fusion.AddKernel(
      CeilDiv(layout.kept_vectors, layout.kept_threads),
      layout.kept_threads * layout.reducing_threads, [&](FusionKernel& kernel) {
        ReductionKernel(kernel, fusion.body(), shape, layout).Emit();
      }));
}

}  // namespace xla_gpu
