#include "codegen/emitters/scatter/rows.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "codegen/elements/combiner.h"
#include "codegen/kernel/float_formats.h"

namespace xla_gpu {
namespace {

Value Apply(Opcode operation, const Value& left, const Value& right) {
  switch (operation) {
    case Opcode::kAdd:
      return left + right;
    case Opcode::kMultiply:
      return left * right;
    case Opcode::kMinimum:
      return Min(left, right);
    case Opcode::kMaximum:
      return Max(left, right);
    case Opcode::kAnd:
      return left & right;
    case Opcode::kOr:
      return left | right;
    case Opcode::kXor:
      return left ^ right;
    default:
      return right;
  }
}

}  // namespace

std::vector<RowSource::Row> RowSource::LoadGroup(FusionKernel& kernel,
                                                 const Index& start,
                                                 int64_t length,
                                                 const Index& group, int size,
                                                 const Index& column) const {
  KernelBuilder& b = kernel.b;
  const int lanes = std::gcd(size, length);
  std::vector<Row> rows;
  rows.reserve(size);
  for (int i = 0; i < size / lanes; ++i) {
    const Index vector = group * (size / lanes) + i;
    const Index safe = Confine(vector, length / lanes);
    const Index adjacent = start + b.Lanes(safe, lanes);
    const Value destinations = Select(b.InRange(vector, length / lanes),
                                      Destination(kernel, adjacent), nowhere_);
    const Values scalars =
        columns_ == 1 ? Updates(kernel, adjacent, 0) : Values();
    for (int lane = 0; lane < lanes; ++lane) {
      rows.push_back(
          {LaneOf(destinations, lane),
           columns_ == 1
               ? LaneOf(scalars, lane)
               : Updates(kernel, start + safe * lanes + lane, column)});
    }
  }
  return rows;
}

ScatterRows::ScatterRows(const Instruction& scatter, ScatterShape shape)
    : RowSource(shape.columns, shape.batches * shape.destinations),
      scatter_(scatter),
      shape_(std::move(shape)) {}

Value ScatterRows::Destination(FusionKernel& kernel, const Index& row) const {
  KernelBuilder& b = kernel.b;
  const auto& attrs = scatter_.attrs<ScatterAttrs>();
  const Dims index_sizes =
      Pick(UpdatesOf(scatter_)[0]->shape().dims(), shape_.update_index_dims);
  const Coordinates vector =
      Put(Coordinates(index_sizes.size()), shape_.index_order,
          Delinearize(row / shape_.rows_per_index(),
                      Pick(index_sizes, shape_.index_order)));
  Coordinates place = Put(Coordinates(shape_.sizes.size()), shape_.moving_dims,
                          Delinearize(row % shape_.rows_per_index(),
                                      Pick(shape_.window, shape_.moving_dims)));
  Value fits;
  for (size_t i = 0; i < attrs.scatter_dims_to_operand_dims.size(); ++i) {
    const int64_t d = attrs.scatter_dims_to_operand_dims[i];
    const Value start = EmitIndexComponent(kernel.elements, IndicesOf(scatter_),
                                           attrs.index_vector_dim, vector, i);
    // As an unsigned number, a negative start is beyond any last one.
    const int64_t last = shape_.sizes[d] - shape_.window[d];
    const Value wide = Cast(
        start,
        IntegerType(std::max(BitWidth(start.type), BitWidth(TypeToCount(last))),
                    /*is_signed=*/false));
    fits = Both(fits, wide <= last);
    place[d] = place[d] + b.AsIndex(Min(wide, last), last + 1);
  }
  const Index destination = row / shape_.rows * shape_.destinations +
                            Linearize(Take(place, shape_.moving_dims),
                                      Pick(shape_.sizes, shape_.moving_dims));
  return Select(fits, Cast(b.Compute(destination), TypeToCount(nowhere())),
                nowhere());
}

Values ScatterRows::Updates(FusionKernel& kernel, const Index& row,
                            const Index& column) const {
  const Dims& sizes = UpdatesOf(scatter_)[0]->shape().dims();
  const Dims order = shape_.UpdateOrder();
  const Coordinates at =
      Put(Coordinates(sizes.size()), order,
          Delinearize(row * columns() + column, Pick(sizes, order)));
  return kernel.elements.EmitEach(UpdatesOf(scatter_), Linearize(at, sizes));
}

Index ScatterRows::Position(const Index& destination,
                            const Index& column) const {
  const Dims outer = Join(shape_.batch_dims, shape_.moving_dims);
  const Coordinates place =
      Put(Coordinates(shape_.sizes.size()), outer,
          Delinearize(destination, Pick(shape_.sizes, outer)));
  return Linearize(
      Put(place, shape_.fixed_dims,
          Delinearize(column, Pick(shape_.window, shape_.fixed_dims))),
      shape_.sizes);
}

Values LoadOutputs(FusionKernel& kernel, const Index& position) {
  Values values;
  for (const FusionKernel::Output& output : kernel.outputs) {
    values.push_back(kernel.b.Load(output.array, position));
  }
  return values;
}

void StoreOutputs(FusionKernel& kernel, const Index& position,
                  const Values& values) {
  for (size_t i = 0; i < values.size(); ++i) {
    kernel.b.Store(kernel.outputs[i].array, position, values[i]);
  }
}

Values CombineRow(FusionKernel& kernel, const ScatterRows& rows, Values current,
                  const Index& row, const Index& column) {
  for (const Value& update : rows.Updates(kernel, row, column)) {
    current.push_back(update);
  }
  return Call(kernel.b, *rows.scatter().callee(), current);
}

void ApplyAt(FusionKernel& kernel, const ScatterRows& rows,
             const Value& destination, const Index& row, const Index& column) {
  const Index at = rows.Position(kernel.b, destination, column);
  StoreOutputs(kernel, at,
               CombineRow(kernel, rows, LoadOutputs(kernel, at), row, column));
}

void ApplyRow(FusionKernel& kernel, const ScatterRows& rows, const Index& row,
              const Index& column) {
  const Value destination = rows.Destination(kernel, row);
  kernel.b.If(destination < rows.nowhere(),
              [&] { ApplyAt(kernel, rows, destination, row, column); });
}

AssociativeCombiner::AssociativeCombiner(const Instruction& scatter)
    : scatter_(scatter),
      operations_(AssociativeOperations(*scatter.callee())
                      .value_or(std::vector<Opcode>())) {
  for (const Instruction* target : TargetsOf(scatter)) {
    types_.push_back(AccumulatorType(target->shape().type()));
  }
}

Value AssociativeCombiner::Identity(KernelBuilder& b, int operand) const {
  const ElementType type = types_[operand];
  return b.FromBits(type, IdentityOf(operations_[operand], type)
                              .value_or(Literal(Shape::Scalar(type)))
                              .GetBits(0));
}

Values AssociativeCombiner::operator()(const Values& left,
                                       const Values& right) const {
  Values result;
  for (size_t i = 0; i < operations_.size(); ++i) {
    result.push_back(Apply(operations_[i], left[i], right[i]));
  }
  return result;
}

Values AssociativeCombiner::Finish(const Target& target, Values totals) const {
  for (size_t i = 0; i < totals.size(); ++i) {
    const ElementType type = scatter_.operand(i)->shape().type();
    if (type != types_[i] && (operations_[i] == Opcode::kAdd ||
                              operations_[i] == Opcode::kMultiply)) {
      totals[i] = Convert(totals[i], type, target);
    }
  }
  return totals;
}

}  // namespace xla_gpu
