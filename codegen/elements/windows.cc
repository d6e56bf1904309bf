#include "codegen/elements/windows.h"

#include "base/integer_math.h"
#include "codegen/kernel/float_formats.h"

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

ConvolutionAsProduct::ConvolutionAsProduct(const Instruction& convolution)
    : convolution_(convolution),
      attrs_(convolution.attrs<ConvolutionAttrs>()),
      row_dims_(Join({attrs_.dim_labels.output_batch},
                     attrs_.dim_labels.output_spatial)),
      row_sizes_(Pick(convolution.shape().dims(), row_dims_)),
      depth_dims_(Join(attrs_.dim_labels.kernel_spatial,
                       {attrs_.dim_labels.kernel_input_feature})),
      depth_sizes_(Pick(convolution.operand(1)->shape().dims(), depth_dims_)),
      columns_(convolution.shape().dim(attrs_.dim_labels.output_feature) /
               groups()) {}

int64_t ConvolutionAsProduct::rows() const { return Product(row_sizes_); }
int64_t ConvolutionAsProduct::depth() const { return Product(depth_sizes_); }

Value ConvolutionAsProduct::Input(ElementEmitter& elements, const Index& group,
                                  const Index& row, const Index& step) const {
  const ConvolutionLabels& labels = attrs_.dim_labels;
  const Instruction* input = convolution_.operand(0);
  const Coordinates output = Delinearize(row, row_sizes_);
  const Coordinates offset = Delinearize(step, depth_sizes_);
  const Place place =
      PlaceInWindow(elements.builder(), attrs_.window,
                    Pick(input->shape().dims(), labels.input_spatial),
                    {output.begin() + 1, output.end()}, offset);
  Coordinates at = Put(Coordinates(input->shape().rank()), labels.input_spatial,
                       place.coordinates);
  at[labels.input_batch] = output.front();
  at[labels.input_feature] = group * depth_sizes_.back() + offset.back();
  return Select(place.exists, elements.EmitAt(input, at), 0);
}

Value ConvolutionAsProduct::Filter(ElementEmitter& elements, const Index& group,
                                   const Index& step,
                                   const Index& column) const {
  Coordinates at = Put(Coordinates(depth_dims_.size() + 1), depth_dims_,
                       Delinearize(step, depth_sizes_));
  at[attrs_.dim_labels.kernel_output_feature] = group * columns_ + column;
  return elements.EmitAt(convolution_.operand(1), at);
}

Index ConvolutionAsProduct::OutputPosition(const Index& group, const Index& row,
                                           const Index& column) const {
  Coordinates at = Put(Coordinates(row_dims_.size() + 1), row_dims_,
                       Delinearize(row, row_sizes_));
  at[attrs_.dim_labels.output_feature] = group * columns_ + column;
  return Linearize(at, convolution_.shape().dims());
}

Value ConvolutionAsProduct::EmitSerially(ElementEmitter& elements,
                                         const Index& at) const {
  KernelBuilder& b = elements.builder();
  const Coordinates output = Delinearize(at, convolution_.shape().dims());
  const Index row = Linearize(Take(output, row_dims_), row_sizes_);
  const Index& feature = output[attrs_.dim_labels.output_feature];
  const ElementType type = SumType(convolution_);
  Variables sum = elements.Accumulators({b.FromBits(type, 0)}, at);
  b.For(depth(), [&](const Index& step) {
    const Value input =
        Cast(Input(elements, feature / columns_, row, step), type);
    const Value weight = Cast(
        Filter(elements, feature / columns_, step, feature % columns_), type);
    sum.Set({MultiplyAdd(input, weight, sum.Get()[0])});
  });
  return Convert(sum.Get()[0], convolution_.shape().type(), b.target());
}

ElementType SumType(const Instruction& product) {
  const ElementType result = product.shape().type();
  if (result == ElementType::kPred) return ElementType::kU32;
  for (const Instruction* operand : product.operands()) {
    if (IsFloat(result) && operand->shape().type() == ElementType::kF64) {
      return ElementType::kF64;
    }
  }
  return AccumulatorType(result);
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
