#include "codegen/emitters/small_loop_steps.h"

#include <algorithm>
#include <numeric>

#include "base/integer_math.h"
#include "codegen/elements/convolution.h"
#include "codegen/elements/windows.h"
#include "codegen/emitters/scatter/rows.h"
#include "codegen/kernel/float_formats.h"
#include "hlo/patterns/scatter_forms.h"
#include "hlo/patterns/small_loop_storage.h"

namespace xla_gpu {

int BlockSteps::LanesFor(int64_t extent, int64_t count,
                         ElementType type) const {
  return std::gcd(
      extent,
      std::min<int64_t>(b_.target().vector_bytes / std::max(ByteWidth(type), 4),
                        PowerOfTwoAtMost(count / b_.threads())));
}

void BlockSteps::ForEach(int64_t count, ElementType type,
                         absl::FunctionRef<void(const Index&)> visit) {
  if (count == 1) return visit(0);
  b_.ForAcrossBlock(count, LanesFor(count, count, type), visit);
}

void BlockSteps::Compute(ElementEmitter& elements, const Instruction& x,
                         Sink sink) {
  if (x.opcode() == Opcode::kDot) return Dot(elements, x, sink);
  if (HeroOf(x) == Hero::kReduce) return Reduce(elements, x, sink);
  const Shape shape = x.shape().Leaves()[0];
  ForEach(shape.element_count(), shape.type(),
          [&](const Index& at) { sink(at, elements.EmitLeaves(&x, at)); });
}

// The dot is [batch, rows, depth] x [batch, depth, columns].
void BlockSteps::Dot(ElementEmitter& elements, const Instruction& dot,
                     Sink sink) {
  const Shape& shape = dot.shape();
  const ElementType type = SumType(dot);
  const int64_t count = shape.element_count();
  b_.ForAcrossBlock(
      count, LanesFor(shape.dim(2), count, type), [&](const Index& at) {
        const Coordinates place = Delinearize(at, shape.dims());
        Variables sum({b_.FromBits(type, 0)}, at.lanes());
        b_.For(dot.operand(0)->shape().dim(2), [&](const Index& step) {
          const Value left =
              elements.EmitAt(dot.operand(0), {place[0], place[1], step});
          const Value right =
              elements.EmitAt(dot.operand(1), {place[0], step, place[2]});
          sum.Set(
              {MultiplyAdd(Cast(left, type), Cast(right, type), sum.Get()[0])});
        });
        sink(at, {Convert(sum.Get()[0], shape.type(), b_.target())});
      });
}

void BlockSteps::Reduce(ElementEmitter& elements, const Instruction& reduce,
                        Sink sink) {
  const ReductionShape shape(reduce);
  const ElementType type = reduce.operand(0)->shape().type();
  const int lanes =
      shape.along_rows() && PlainCombiner(*reduce.callee())
          ? LanesFor(shape.sizes.back(), Product(shape.sizes), type)
          : 1;
  // The neighbouring threads that share a result.
  const int64_t width =
      std::min(PowerOfTwoAtMost(b_.threads() / shape.kept_count),
               PowerOfTwoAtLeast(shape.reduced_count / lanes));
  if (width == 1 && lanes == 1) {
    return ForEach(shape.kept_count, type, [&](const Index& at) {
      sink(at, EmitShortReduce(elements, reduce, at));
    });
  }
  const Combiner combine(b_, *reduce.callee());
  const int64_t at_once = b_.threads() / width;
  b_.For(CeilDiv(shape.kept_count, at_once), [&](const Index& round) {
    // Spare threads repeat the last result, since all must reach the barriers.
    const Index number = round * at_once + b_.thread() / width;
    const Index result = Confine(number, shape.kept_count);
    const Values total = combine.Finish(AcrossThreads(
        combine, FoldShare(elements, reduce, result, width, lanes), width));
    if (shape.kept_count == 1) return sink(0, total);
    b_.If(Both(b_.InRange(number, shape.kept_count),
               b_.InRange(b_.thread() % width, 1)),
          [&] { sink(result, total); });
  });
}

// A combiner that may not commute gets a contiguous share.
Values BlockSteps::FoldShare(ElementEmitter& elements,
                             const Instruction& reduce, const Index& result,
                             int64_t width, int lanes) {
  const ReductionShape shape(reduce);
  const Combiner combine(b_, *reduce.callee());
  const int64_t vectors = shape.reduced_count / lanes;
  const int64_t rounds = CeilDiv(vectors, width);
  const Index member = b_.thread() % width;
  Variables totals(elements.EmitEach(InitsOf(reduce), 0), lanes);
  b_.For(rounds, [&](const Index& round) {
    b_.IfBelow(PlainCombiner(*reduce.callee()) ? round * width + member
                                               : member * rounds + round,
               vectors, [&](const Index& vector) {
                 const Values inputs = elements.EmitEach(
                     InputsOf(reduce),
                     ReductionInput(shape, result, b_.Lanes(vector, lanes)));
                 totals.Set(combine(totals.Get(), inputs));
               });
  });
  return combine.AcrossLanes(totals.Get(), lanes);
}

// Every thread of a group combines the same values in the same order, so all
// get the same bits, and may branch on them.
Values BlockSteps::AcrossThreads(const Combiner& combine, Values total,
                                 int64_t width) {
  const int64_t warp = b_.target().warp_size;
  for (int64_t distance = 1; distance < std::min(width, warp); distance *= 2) {
    const Value in_warp = b_.Compute(b_.thread() % warp);
    const Values other = b_.Shuffle(total, in_warp ^ distance);
    const Value is_first = (in_warp & distance) == 0;
    const Values first = Select(is_first, total, other);
    total = combine(first, Select(is_first, other, total));
  }
  if (width <= warp) return total;

  std::vector<Array> slots;
  for (const Value& value : total) {
    const auto [entry, is_new] =
        partials_.try_emplace({slots.size(), ByteWidth(value.type)});
    if (is_new) entry->second = b_.Shared(value.type, b_.threads() / warp);
    slots.push_back({entry->second.start, value.type});
  }
  b_.If(b_.InRange(b_.thread() % warp, 1),
        [&] { b_.StoreEach(slots, b_.thread() / warp, total); });
  b_.Barrier();
  for (int64_t part = 0; part < width / warp; ++part) {
    const Values partial =
        b_.LoadEach(slots, b_.thread() / width * (width / warp) + part);
    total = part == 0 ? partial : combine(total, partial);
  }
  b_.Barrier();
  return total;
}

void BlockSteps::Update(ElementEmitter& elements, const Instruction& x,
                        const std::vector<Array>& targets) {
  if (x.opcode() == Opcode::kScatter) return Scatter(elements, x, targets);
  const Array window = WindowOf(targets[0], x, elements);
  const int64_t count = x.operand(1)->shape().element_count();
  b_.ForAcrossBlock(count, LanesFor(count, count, window.type),
                    [&](const Index& at) {
                      b_.Store(window, at, elements.Emit(x.operand(1), at));
                    });
}

// Rows that may collide go in order. A thread keeps its columns throughout, so
// they need no barriers between them.
void BlockSteps::Scatter(ElementEmitter& elements, const Instruction& scatter,
                         const std::vector<Array>& targets) {
  const ScatterRows rows(scatter);
  FusionKernel kernel{b_, elements};
  for (const Array& target : targets) kernel.outputs.push_back({{}, target});
  const int64_t columns = rows.columns();
  const int64_t at_once = HasDisjointRows(scatter) ? rows.count() : 1;
  const int lanes = LanesFor(columns, at_once * columns, targets[0].type);
  b_.ForAcrossBlock(at_once * columns, lanes, [&](const Index& at) {
    b_.For(rows.count() / at_once, [&](const Index& row) {
      ApplyRow(kernel, rows, row + at / columns, at % columns);
    });
  });
}

}  // namespace xla_gpu
