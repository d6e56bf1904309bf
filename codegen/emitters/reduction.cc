// Row and column reductions, several of one shape to a kernel.
//
// Each thread folds a strided share of the input, threads combine by shuffles,
// and warps through shared memory. Every thread ends up with the total, so a
// reduction may feed later ones and element-wise results: softmax and layer
// norm are one kernel, which makes a pass over its rows for each stage. Rows
// that fit in registers are read once.

#include <algorithm>
#include <vector>

#include "base/integer_math.h"
#include "codegen/elements/windows.h"
#include "codegen/emitters/fusion_emitter.h"

namespace xla_gpu {
namespace {

// Vectors that a thread takes before more threads share the work.
constexpr int64_t kVectorsPerThread = 4;
// The most vectors of a row that a thread keeps in registers between stages.
constexpr int64_t kMostCachedVectors = 8;
// What neighbouring threads of a column reduction read together.
constexpr int64_t kCoalescedBytes = 128;

// How a block's threads divide the results and the inputs of each.
struct ThreadLayout {
  ThreadLayout(const FusionEmitter& fusion, const ReductionShape& shape) {
    const Target& target = fusion.target();
    const int64_t block = target.threads_per_block;
    (shape.along_rows() ? reduced_lanes : kept_lanes) =
        fusion.LanesFor(shape.sizes.back());
    kept_vectors = shape.kept_count / kept_lanes;
    reduced_vectors = shape.reduced_count / reduced_lanes;
    const int64_t to_share_work =
        PowerOfTwoAtLeast(CeilDiv(reduced_vectors, kVectorsPerThread));
    if (shape.along_rows()) {
      const int64_t to_coalesce = std::min<int64_t>(
          PowerOfTwoAtLeast(reduced_vectors), target.warp_size);
      reducing_threads = std::min(block, std::max(to_coalesce, to_share_work));
    } else {
      const int64_t to_coalesce = kCoalescedBytes / target.vector_bytes *
                                  fusion.LanesFor(0) / kept_lanes;
      reducing_threads = std::min(
          to_share_work,
          CeilDiv(block,
                  std::min(to_coalesce, PowerOfTwoAtLeast(kept_vectors))));
    }
    // Whole warps, but no more of them than have results.
    const int64_t needed = std::max<int64_t>(
        reducing_threads * PowerOfTwoAtLeast(kept_vectors), target.warp_size);
    kept_threads = std::min(block, needed) / reducing_threads;
    stride = shape.along_rows() ? 1 : kept_threads;
  }

  int kept_lanes = 1;
  int reduced_lanes = 1;
  int64_t kept_vectors;
  int64_t reduced_vectors;
  int64_t kept_threads;
  int64_t reducing_threads;
  int64_t stride;  // Between the numbers of threads that share a result.
};

class ReductionKernel {
 public:
  ReductionKernel(FusionKernel& kernel, const Computation& body,
                  const ReductionShape& shape, const ThreadLayout& layout)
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
      if (HeroOf(*instruction) == Hero::kReduce)
        stage(ready_in[instruction->id()] - 1).reduces.push_back(instruction);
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
    std::vector<Variables> totals;
    totals.reserve(stage.reduces.size());
    for (const Instruction* reduce : stage.reduces) {
      totals.emplace_back(
          elements.EmitEach(
              reduce->operands().last(reduce->operand_count() / 2), 0),
          layout_.kept_lanes * layout_.reduced_lanes);
    }
    ForEachInput([&](const Index& at, const Value& exists) {
      for (size_t i = 0; i < totals.size(); ++i) {
        const Instruction& reduce = *stage.reduces[i];
        const Values inputs = elements.EmitEach(
            reduce.operands().first(reduce.operand_count() / 2), at);
        const Values before = totals[i].Get();
        totals[i].Set(Select(
            exists, Combiner(b_, *reduce.callee())(before, inputs), before));
      }
      if (!stage.outputs.empty())
        b_.If(Both(has_result_, exists),
              [&] { kernel_.WriteOutputs(stage.outputs, at); });
    });
    for (size_t i = 0; i < totals.size(); ++i) {
      const Combiner combine(b_, *stage.reduces[i]->callee());
      const Values total =
          AcrossThreads(combine, AcrossLanes(combine, totals[i].Get()));
      elements.Bind(stage.reduces[i], combine.Finish(total));
    }
  }

  // Gives `visit` this thread's positions, and whether each is within its row.
  void ForEachInput(absl::FunctionRef<void(const Index&, const Value&)> visit) {
    const auto visit_round = [&](const Index& round) {
      const Index vector = round * layout_.reducing_threads + reducer_;
      const Index reduced = b_.Lanes(Confine(vector, layout_.reduced_vectors),
                                     layout_.reduced_lanes);
      visit(ReductionInput(shape_, kept_, reduced),
            b_.InRange(vector, layout_.reduced_vectors));
    };
    const int64_t full_rounds =
        layout_.reduced_vectors / layout_.reducing_threads;
    // A block of one thread has its row in the cache, which is as good.
    if (stages_.size() > 1 && full_rounds <= kMostCachedVectors &&
        b_.threads() > 1) {
      b_.Unrolled(full_rounds, visit_round);
    } else {
      b_.For(full_rounds, visit_round);
    }
    if (layout_.reduced_vectors % layout_.reducing_threads != 0)
      visit_round(full_rounds);
  }

  Values AcrossLanes(const Combiner& combine, const Values& partial) const {
    if (layout_.reduced_lanes == 1) return partial;
    Values total = LaneOf(partial, 0);
    for (int lane = 1; lane < layout_.reduced_lanes; ++lane)
      total = combine(total, LaneOf(partial, lane));
    return total;
  }

  Values AcrossThreads(const Combiner& combine, Values total) {
    const int64_t stride = layout_.stride;
    const int64_t group = stride * layout_.reducing_threads;
    const int64_t warp = b_.target().warp_size;
    for (int64_t distance = stride; distance < std::min(group, warp);
         distance *= 2) {
      total = combine(
          total, b_.Shuffle(total, b_.Compute(b_.thread() % warp) ^ distance));
    }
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
    for (const Value& value : total)
      partials.push_back(b_.Shared(value.type, slots * layout_.kept_lanes));
    b_.If(b_.InRange(b_.thread() % span, stride), [&] {
      for (size_t i = 0; i < total.size(); ++i)
        b_.Store(partials[i], slot(b_.thread() / span), total[i]);
    });
    b_.Barrier();
    for (int64_t part = 0; part < group / span; ++part) {
      Values partial;
      for (const Array& array : partials)
        partial.push_back(
            b_.Load(array, slot(b_.thread() / group * (group / span) + part)));
      total = part == 0 ? partial : combine(total, partial);
    }
    return total;
  }

  FusionKernel& kernel_;
  KernelBuilder& b_;
  const ReductionShape& shape_;
  const ThreadLayout& layout_;
  Index reducer_;  // This thread's number among those that share its results.
  Index kept_;
  Value has_result_;
  std::vector<Stage> stages_;
  std::vector<FusionKernel::Output> reduced_outputs_;
};

}  // namespace

void EmitReductions(FusionEmitter& fusion, const Instruction& first_reduce) {
  const ReductionShape shape(first_reduce);
  const ThreadLayout layout(fusion, shape);
  fusion.Launch(fusion.AddKernel(
      CeilDiv(layout.kept_vectors, layout.kept_threads),
      layout.kept_threads * layout.reducing_threads, [&](FusionKernel& kernel) {
        ReductionKernel(kernel, fusion.body(), shape, layout).Emit();
      }));
}

}  // namespace xla_gpu
