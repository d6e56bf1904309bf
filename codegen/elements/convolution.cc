#include "codegen/elements/convolution.h"

#include "base/integer_math.h"
#include "codegen/kernel/float_formats.h"
#include "target/contraction_tiles.h"

namespace xla_gpu {

ConvolutionAsProduct::ConvolutionAsProduct(const Instruction& convolution)
    : convolution_(convolution),
      attrs_(convolution.attrs<ConvolutionAttrs>()),
      axes_(convolution),
      row_sizes_(Pick(convolution.shape().dims(), axes_.rows)),
      depth_sizes_(Pick(convolution.operand(1)->shape().dims(), axes_.depth)),
      columns_(convolution.shape().dim(attrs_.dim_labels.output_feature) /
               attrs_.feature_group_count) {}

Coordinates ConvolutionAsProduct::InOutput(const Index& row) const {
  return Put(Coordinates(axes_.rows.size() + 1), axes_.rows,
             Delinearize(row, row_sizes_));
}

Coordinates ConvolutionAsProduct::InFilter(const Index& step) const {
  return Put(Coordinates(axes_.depth.size() + 1), axes_.depth,
             Delinearize(step, depth_sizes_));
}

Place ConvolutionAsProduct::InputPlace(KernelBuilder& b, const Index& group,
                                       const Index& row,
                                       const Index& step) const {
  const ConvolutionLabels& labels = attrs_.dim_labels;
  const Shape& input = convolution_.operand(0)->shape();
  const Coordinates output = InOutput(row);
  const Coordinates filter = InFilter(step);
  const Place spatial = PlaceInWindow(
      b, attrs_.window, Pick(input.dims(), labels.input_spatial),
      Take(output, labels.output_spatial), Take(filter, labels.kernel_spatial));
  Coordinates at =
      Put(Coordinates(input.rank()), labels.input_spatial, spatial.coordinates);
  at[labels.input_batch] = output[labels.output_batch];
  at[labels.input_feature] =
      group * (input.dim(labels.input_feature) / attrs_.feature_group_count) +
      filter[labels.kernel_input_feature];
  return {at, spatial.exists};
}

Index ConvolutionAsProduct::FilterPosition(const Index& group,
                                           const Index& step,
                                           const Index& column) const {
  Coordinates at = InFilter(step);
  at[attrs_.dim_labels.kernel_output_feature] = group * columns_ + column;
  return Linearize(at, convolution_.operand(1)->shape().dims());
}

Index ConvolutionAsProduct::OutputPosition(const Index& group, const Index& row,
                                           const Index& column) const {
  Coordinates at = InOutput(row);
  at[attrs_.dim_labels.output_feature] = group * columns_ + column;
  return Linearize(at, convolution_.shape().dims());
}

Value ConvolutionAsProduct::EmitSerially(ElementEmitter& elements,
                                         const Index& at) const {
  KernelBuilder& b = elements.builder();
  const Coordinates output = Delinearize(at, convolution_.shape().dims());
  const Index row = Linearize(Take(output, axes_.rows), row_sizes_);
  const Index& feature = output[attrs_.dim_labels.output_feature];
  const ElementType type = SumType(convolution_);
  Variables sum = elements.Accumulators({b.FromBits(type, 0)}, at);
  b.For(Product(depth_sizes_), [&](const Index& step) {
    const Place place = InputPlace(b, feature / columns_, row, step);
    const Value input =
        Select(place.exists,
               elements.EmitAt(convolution_.operand(0), place.coordinates), 0);
    const Value weight = elements.Emit(
        convolution_.operand(1),
        FilterPosition(feature / columns_, step, feature % columns_));
    sum.Set({MultiplyAdd(Cast(input, type), Cast(weight, type), sum.Get()[0])});
  });
  return Convert(sum.Get()[0], convolution_.shape().type(), b.target());
}

ElementType SumType(const Instruction& product) {
  return SumTypeOf({.left = product.operand(0)->shape().type(),
                    .right = product.operand(1)->shape().type(),
                    .result = product.shape().type()});
}

}  // namespace xla_gpu
