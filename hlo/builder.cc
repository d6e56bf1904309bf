#include "hlo/builder.h"

#include <algorithm>
#include <iterator>
#include <string>

#include "base/integer_math.h"
#include "hlo/module.h"

namespace xla_gpu {
namespace {

using enum Opcode;

// The shape of `x` without its layout.
Shape Plain(const Instruction* x) {
  return x->shape().is_array() ? x->shape().WithType(x->shape().type())
                               : x->shape();
}

}  // namespace

Instruction* HloBuilder::Add(Opcode opcode, Shape shape,
                             std::vector<Instruction*> operands,
                             Attributes attributes,
                             std::vector<Computation*> callees) {
  return computation_->Add({opcode, std::move(shape), std::move(operands),
                            std::move(attributes), std::move(callees), "",
                            location_});
}

Instruction* HloBuilder::Parameter(Shape shape) {
  return computation_->AddParameter(std::move(shape), "", location_);
}

Instruction* HloBuilder::Constant(Literal value) {
  Shape shape = value.shape();
  return Add(kConstant, std::move(shape), {}, ConstantAttrs{std::move(value)});
}

Instruction* HloBuilder::Splat(Literal scalar, const Dims& dims) {
  return Broadcast(Constant(std::move(scalar)), dims, {});
}

Instruction* HloBuilder::Zeros(const Shape& shape) {
  std::vector<Instruction*> leaves;
  leaves.reserve(shape.leaf_count());
  for (const Shape& leaf : shape.Leaves()) {
    leaves.push_back(
        leaf.is_token()
            ? Add(kAfterAll, leaf, {})
            : Splat(Literal(Shape::Scalar(leaf.type())), leaf.dims()));
  }
  return FromLeaves(shape, leaves);
}

Instruction* HloBuilder::Iota(Shape shape, int64_t dimension) {
  return Add(kIota, std::move(shape), {}, IotaAttrs{dimension});
}

Instruction* HloBuilder::Unary(Opcode opcode, Instruction* x) {
  Shape shape = Plain(x);
  if (opcode == kIsFinite) shape = shape.WithType(ElementType::kPred);
  if (opcode == kAbs || opcode == kImag || opcode == kReal) {
    shape = shape.WithType(PartType(shape.type()));
  }
  return Add(opcode, std::move(shape), {x});
}

Instruction* HloBuilder::Binary(Opcode opcode, Instruction* x, Instruction* y) {
  const ElementType type = x->shape().type();
  return Add(
      opcode,
      opcode == kComplex ? x->shape().WithType(ComplexType(type)) : Plain(x),
      {x, y});
}

Instruction* HloBuilder::Compare(Comparison direction, Instruction* x,
                                 Instruction* y, bool total_order) {
  return Add(kCompare, x->shape().WithType(ElementType::kPred), {x, y},
             CompareAttrs{direction, total_order});
}

Instruction* HloBuilder::Select(Instruction* predicate, Instruction* on_true,
                                Instruction* on_false) {
  return Add(kSelect, Plain(on_true), {predicate, on_true, on_false});
}

Instruction* HloBuilder::Convert(Instruction* x, ElementType type) {
  if (x->shape().type() == type) return x;
  return Add(kConvert, x->shape().WithType(type), {x});
}

Instruction* HloBuilder::Copy(Instruction* x) {
  return Add(kCopy, Plain(x), {x});
}

Instruction* HloBuilder::Reshape(Instruction* x, Dims dims) {
  if (x->shape().dims() == dims) return x;
  return Add(kReshape, Shape(x->shape().type(), std::move(dims)), {x});
}

Instruction* HloBuilder::Transpose(Instruction* x, Dims permutation) {
  if (std::ranges::is_sorted(permutation)) return x;
  Shape shape(x->shape().type(), Pick(x->shape().dims(), permutation));
  return Add(kTranspose, std::move(shape), {x},
             DimensionsAttrs{std::move(permutation)});
}

Instruction* HloBuilder::Broadcast(Instruction* x, Dims dims, Dims mapping) {
  if (mapping.size() == dims.size() && std::ranges::is_sorted(mapping)) {
    return x;
  }
  return Add(kBroadcast, Shape(x->shape().type(), std::move(dims)), {x},
             DimensionsAttrs{std::move(mapping)});
}

Instruction* HloBuilder::Slice(Instruction* x, std::vector<SliceRange> ranges) {
  Dims dims;
  for (const SliceRange& range : ranges) {
    dims.push_back(CeilDiv(range.limit - range.start, range.stride));
  }
  if (x->shape().dims() == dims) return x;
  return Add(kSlice, Shape(x->shape().type(), std::move(dims)), {x},
             SliceAttrs{std::move(ranges)});
}

Instruction* HloBuilder::SliceInDim(Instruction* x, int64_t dimension,
                                    int64_t start, int64_t limit) {
  std::vector<SliceRange> ranges;
  for (int64_t size : x->shape().dims()) ranges.push_back({0, size});
  ranges[dimension] = {start, limit};
  return Slice(x, std::move(ranges));
}

Instruction* HloBuilder::Concatenate(std::vector<Instruction*> parts,
                                     int64_t dimension) {
  Dims dims = parts[0]->shape().dims();
  dims[dimension] = 0;
  for (const Instruction* part : parts) {
    dims[dimension] += part->shape().dim(dimension);
  }
  Shape shape(parts[0]->shape().type(), std::move(dims));
  return Add(kConcatenate, std::move(shape), std::move(parts),
             DimensionsAttrs{{dimension}});
}

Instruction* HloBuilder::Pad(Instruction* x, Instruction* value,
                             std::vector<Padding> padding) {
  Dims dims = x->shape().dims();
  for (size_t d = 0; d < dims.size(); ++d) {
    dims[d] += padding[d].low + padding[d].high +
               std::max<int64_t>(dims[d] - 1, 0) * padding[d].interior;
  }
  return Add(kPad, Shape(x->shape().type(), std::move(dims)), {x, value},
             PadAttrs{std::move(padding)});
}

Instruction* HloBuilder::PadTo(Instruction* x, const Dims& dims) {
  if (x->shape().dims() == dims) return x;
  std::vector<Padding> padding(dims.size());
  for (size_t d = 0; d < dims.size(); ++d) {
    padding[d].high = dims[d] - x->shape().dim(d);
  }
  return Pad(x, Zeros(Shape::Scalar(x->shape().type())), std::move(padding));
}

Instruction* HloBuilder::Reduce(std::vector<Instruction*> inputs,
                                std::vector<Instruction*> inits,
                                Dims dimensions, Computation* combiner) {
  const Shape& input = inputs[0]->shape();
  const Dims kept = Pick(input.dims(), OtherDims(input.rank(), dimensions));
  std::vector<Shape> shapes;
  shapes.reserve(inits.size());
  for (Instruction* init : inits) {
    shapes.emplace_back(init->shape().type(), kept);
  }
  std::ranges::move(inits, std::back_inserter(inputs));
  return Add(kReduce, shapes.size() == 1 ? shapes[0] : Shape::Tuple(shapes),
             std::move(inputs), DimensionsAttrs{std::move(dimensions)},
             {combiner});
}

Instruction* HloBuilder::Tuple(std::vector<Instruction*> elements) {
  std::vector<Shape> shapes;
  shapes.reserve(elements.size());
  for (const Instruction* element : elements) {
    shapes.push_back(element->shape());
  }
  return Add(kTuple, Shape::Tuple(std::move(shapes)), std::move(elements));
}

Instruction* HloBuilder::GetTupleElement(Instruction* tuple, int64_t index) {
  if (tuple->opcode() == kTuple) return tuple->operand(index);
  return Add(kGetTupleElement, tuple->shape().elements()[index], {tuple},
             TupleIndexAttrs{index});
}

std::vector<Instruction*> HloBuilder::Leaves(Instruction* x) {
  if (!x->shape().is_tuple()) return {x};
  std::vector<Instruction*> leaves;
  for (size_t i = 0; i < x->shape().elements().size(); ++i) {
    for (Instruction* leaf : Leaves(GetTupleElement(x, i))) {
      leaves.push_back(leaf);
    }
  }
  return leaves;
}

Instruction* HloBuilder::FromLeaves(const Shape& shape,
                                    std::span<Instruction* const> leaves) {
  if (!shape.is_tuple()) return leaves.front();
  std::vector<Instruction*> elements;
  for (const Shape& element : shape.elements()) {
    elements.push_back(FromLeaves(element, leaves));
    leaves = leaves.subspan(element.leaf_count());
  }
  return Tuple(std::move(elements));
}

Computation* HloBuilder::BinaryComputation(Opcode opcode, ElementType type) {
  Computation* computation = computation_->parent()->AddComputation(
      std::string(OpcodeName(opcode))
          .append("_")
          .append(ElementTypeName(type)));
  HloBuilder builder(*computation, location_);
  Instruction* x = builder.Parameter(Shape::Scalar(type));
  Instruction* y = builder.Parameter(Shape::Scalar(type));
  computation->set_root(builder.Binary(opcode, x, y));
  return computation;
}

}  // namespace xla_gpu
