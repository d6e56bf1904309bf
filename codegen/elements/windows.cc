#include "codegen/elements/windows.h"

#include "base/integer_math.h"
#include "codegen/elements/combiner.h"

namespace xla_gpu {
namespace {

Dims WindowSizes(const Window& window) {
  Dims sizes;
  for (const WindowDim& dim : window) sizes.push_back(dim.size);
  return sizes;
}

// The position in the operand that the window for `output` selects, or -1.
Value SelectInWindow(ElementEmitter& elements, const Instruction& scatter,
                     const Coordinates& output, const Index& at) {
  KernelBuilder& b = elements.builder();
  const Window& window = scatter.attrs<WindowAttrs>().window;
  const Shape& shape = scatter.shape();
  const Dims window_sizes = WindowSizes(window);
  const ElementType position_type = TypeToCount(shape.element_count());
  Variables best = elements.Accumulators(
      {b.FromBits(shape.type(), 0), b.Int(position_type, -1)}, at);
  b.For(Product(window_sizes), [&](const Index& step) {
    const Place place = PlaceInWindow(b, window, shape.dims(), output,
                                      Delinearize(step, window_sizes));
    const Index position = Linearize(place.coordinates, shape.dims());
    const Values candidate = {elements.Emit(scatter.operand(0), position),
                              Cast(b.Compute(position), position_type)};
    const Values current = best.Get();
    const Value keeps = (current[1] >= 0) & Call(b, *scatter.callee(0),
                                                 {current[0], candidate[0]})[0];
    best.Set(Select(Both(place.exists, ~keeps), candidate, current));
  });
  return best.Get()[1];
}

}  // namespace

std::span<Instruction* const> InputsOf(const Instruction& reduce) {
  return reduce.operands().first(reduce.operand_count() / 2);
}
std::span<Instruction* const> InitsOf(const Instruction& reduce) {
  return reduce.operands().last(reduce.operand_count() / 2);
}

void Place::Append(KernelBuilder& b, const Index& position, int64_t size,
                   int64_t spacing) {
  const int64_t extent = (size - 1) * spacing + 1;
  const Index inside = Confine(position, extent);
  exists = Both(exists, Both(b.InRange(position, extent),
                             b.InRange(inside % spacing, 1)));
  coordinates.push_back(inside / spacing);
}

Place PlaceInWindow(KernelBuilder& b, const Window& window, const Dims& sizes,
                    const Coordinates& output, const Coordinates& offset) {
  Place place;
  for (size_t d = 0; d < window.size(); ++d) {
    const WindowDim& dim = window[d];
    place.Append(
        b, output[d] * dim.stride + offset[d] * dim.rhs_dilate - dim.pad_low,
        sizes[d], dim.lhs_dilate);
  }
  return place;
}

Index ReductionInput(const ReductionShape& shape, const Index& kept,
                     const Index& reduced) {
  const Coordinates outer =
      Put(Coordinates(shape.sizes.size()), shape.kept,
          Delinearize(kept, Pick(shape.sizes, shape.kept)));
  return Linearize(Put(outer, shape.reduced,
                       Delinearize(reduced, Pick(shape.sizes, shape.reduced))),
                   shape.sizes);
}

Values EmitShortReduce(ElementEmitter& elements, const Instruction& reduce,
                       const Index& at) {
  const ReductionShape shape(reduce);
  const Combiner combine(elements.builder(), *reduce.callee());
  Variables totals =
      elements.Accumulators(elements.EmitEach(InitsOf(reduce), 0), at);
  elements.builder().For(shape.reduced_count, [&](const Index& step) {
    const Values inputs =
        elements.EmitEach(InputsOf(reduce), ReductionInput(shape, at, step));
    totals.Set(combine(totals.Get(), inputs));
  });
  return combine.Finish(totals.Get());
}

Values EmitReduceWindow(ElementEmitter& elements, const Instruction& reduce,
                        const Index& at) {
  KernelBuilder& b = elements.builder();
  const Window& window = reduce.attrs<WindowAttrs>().window;
  const Dims window_sizes = WindowSizes(window);
  const Dims& sizes = reduce.operand(0)->shape().dims();
  const Coordinates output = Delinearize(at, reduce.shape().Leaves()[0].dims());
  const Combiner combine(b, *reduce.callee());
  Variables totals =
      elements.Accumulators(elements.EmitEach(InitsOf(reduce), 0), at);
  b.For(Product(window_sizes), [&](const Index& step) {
    const Place place = PlaceInWindow(b, window, sizes, output,
                                      Delinearize(step, window_sizes));
    const Values inputs = elements.EmitEach(
        InputsOf(reduce), Linearize(place.coordinates, sizes));
    const Values before = totals.Get();
    totals.Set(Select(place.exists, combine(before, inputs), before));
  });
  return combine.Finish(totals.Get());
}

Value EmitSelectAndScatter(ElementEmitter& elements, const Instruction& scatter,
                           const Index& at) {
  KernelBuilder& b = elements.builder();
  const Window& window = scatter.attrs<WindowAttrs>().window;
  const Instruction* source = scatter.operand(1);
  const Coordinates element = Delinearize(at, scatter.shape().dims());
  Dims overlaps;  // In each dimension, the most windows that cover one element.
  for (const WindowDim& dim : window) {
    overlaps.push_back(
        CeilDiv((dim.size - 1) * dim.rhs_dilate + 1, dim.stride));
  }

  Variables total =
      elements.Accumulators({elements.Emit(scatter.operand(2), 0)}, at);
  b.For(Product(overlaps), [&](const Index& step) {
    const Coordinates which = Delinearize(step, overlaps);
    Place output;
    for (size_t d = 0; d < window.size(); ++d) {
      const Index last =
          (element[d] * window[d].lhs_dilate + window[d].pad_low) /
          window[d].stride;
      output.Append(b, last - (overlaps[d] - 1) + which[d],
                    source->shape().dim(d), 1);
    }
    const Value selected =
        SelectInWindow(elements, scatter, output.coordinates, at);
    const Value is_selected =
        Both(output.exists, selected == Cast(b.Compute(at), selected.type));
    const Value update = elements.EmitAt(source, output.coordinates);
    const Values before = total.Get();
    total.Set(Select(is_selected,
                     Call(b, *scatter.callee(1), {before[0], update}), before));
  });
  return total.Get()[0];
}

}  // namespace xla_gpu
