// Jacobi's method. Round r of a sweep rotates, all at once, the pairs of
// indices whose sum is r modulo the size.

#include "passes/linear_algebra/jacobi.h"

#include <cmath>
#include <vector>

#include "hlo/module.h"
#include "passes/building.h"
#include "passes/linear_algebra/matrices.h"

namespace xla_gpu::math {
namespace {

using enum ElementType;

// Convergence is quadratic, and takes about ten.
constexpr int kMostSweeps = 40;

// The rows or columns of `x` at `indices`, which are the same for each matrix
// unless they have a batch dimension.
Array Take(const Array& x, int64_t dimension, const Array& indices) {
  GatherAttrs attrs = {.offset_dims = OtherDims(x.rank(), {dimension}),
                       .collapsed_slice_dims = {dimension},
                       .start_index_map = {dimension},
                       .index_vector_dim = indices.rank(),
                       .slice_sizes = x.dims()};
  attrs.slice_sizes[dimension] = 1;
  if (indices.rank() > 1) {
    attrs.operand_batching_dims = attrs.start_indices_batching_dims = {0};
    attrs.offset_dims.erase(attrs.offset_dims.begin());
    attrs.slice_sizes[0] = 1;
  }
  Dims dims = x.dims();
  dims[dimension] = indices.dims().back();
  return x.With(x.builder().Add(Opcode::kGather, Shape(x.type(), dims),
                                {x.instruction(), indices.instruction()},
                                attrs));
}

// Line i becomes (1 - `shrink`) times itself, plus `sine` times its partner.
// Unlike the cosine, what it lacks of 1 stays accurate for small angles.
Array Rotate(const Array& x, int64_t dimension, const Array& partner,
             const Array& shrink, const Array& sine) {
  return x + (Stretch(sine, x) * Take(x, dimension, partner) -
              TimesReal(x, shrink));
}

// The state is the matrix without its diagonal, the diagonal as a column, and
// the eigenvectors as rows.
State Round(const Array& round, const State& state) {
  const Array& a = state[0];
  const Array& diagonal = state[1];
  const int64_t n = a.dim(kRows);
  const Array own = a.With(a.builder().Iota(Shape(kS32, {n}), 0));
  const Array partner = Select(own > round, round - own + n, round - own);
  const Array is_first = Broadcast(own < partner, diagonal.dims(), {kRows});

  // Both of a pair must see the very same element.
  const Array lower = Take(
      Reshape(a, {a.dim(0), n * n, 1}), kRows,
      Convert(Max(own, partner), kS64) * n + Convert(Min(own, partner), kS64));
  const Array size = Abs(lower);
  const Array gap = 0.5 * diagonal - 0.5 * Take(diagonal, kRows, partner);
  const Array reach = Select(size == 0, 1, Abs(gap) + Abs(Complex(gap, size)));
  const Array divisor =
      Select((gap > 0) | ((gap == 0) & is_first), reach, -reach);
  const Array tangent = size / divisor;
  const Array secant = Sqrt(1 + tangent * tangent);
  const Array shrink = tangent * tangent / (secant * (1 + secant));
  const Array sine =
      OverReal(OverReal(Select(is_first, lower, Conj(lower)), divisor), secant);

  const Array rotated =
      Rotate(Rotate(a, kRows, partner, shrink, Conj(sine)), kColumns, partner,
             Transposed(shrink), Transposed(sine));
  const Array is_cleared =
      OnDiagonal(a) |
      (Broadcast(partner, a.dims(), {kRows}) == Iota(a, kColumns));
  return {Select(is_cleared, 0, rotated), diagonal + tangent * size,
          Rotate(state[2], kRows, partner, shrink, sine)};
}

Array LargestElement(const Array& x) {
  return Reduce(Opcode::kMaximum, Abs(x), 0, {kRows, kColumns});
}

// Sweeps until no matrix has an element above its `threshold` off the diagonal.
State Converge(State state, const Array& threshold) {
  state.push_back(Term(0).Like(threshold, Shape::Scalar(kS32)));
  state.push_back(threshold);
  return While(
      state,
      [](const State& s) {
        return Reduce(Opcode::kOr, LargestElement(s[0]) > s[4], 0, {0}) &
               (s[3] < kMostSweeps);
      },
      [](const State& s) {
        State next = Repeat(s[0].dim(kRows), {s[0], s[1], s[2]}, Round);
        next.push_back(s[3] + 1);
        return next;
      });
}

// Gives each row length 1, and a largest element that is real and positive.
Array Normalize(const Array& rows) {
  const Array squares = SquaredModulus(rows);
  const Array from_end = rows.dim(kColumns) - Iota(rows, kColumns);
  const Array first =
      MaxAlong(Select(squares == Stretch(MaxAlong(squares, kColumns), rows),
                      from_end, 0),
               kColumns);
  const Array pivot =
      SumAlong(Select(from_end == Stretch(first, rows), rows, 0), kColumns);
  const Array phase = Apply(Opcode::kSign, Conj(pivot));
  return rows *
         Stretch(OverReal(phase, Sqrt(SumAlong(squares, kColumns))), rows);
}

// For each matrix, the positions of the elements of `column` in rising order.
Array RisingOrder(const Array& column) {
  const Array keys = Element(column, kColumns, 0);
  const std::vector<Instruction*> operands =
      InstructionsOf({keys, Iota(keys, 1)});
  const Instruction& origin = *keys.instruction();
  Computation* less = AddComparator(origin, "less", operands);
  less->set_root(HloBuilder(*less, origin.location())
                     .Compare(Comparison::kLt, less->parameter(0),
                              less->parameter(1), /*total_order=*/true));
  HloBuilder builder = keys.builder();
  return keys.With(StableSort(builder, operands, 1, less)[1]);
}

}  // namespace

Eigensystem Eigh(const Array& a, bool sorted) {
  const Array lower = Select(Iota(a, kRows) > Iota(a, kColumns), a, 0);
  const Array diagonal = SumAlong(Select(OnDiagonal(a), Real(a), 0), kColumns);
  const Array scale = Max(LargestElement(lower), LargestElement(diagonal));
  // What is left then changes the matrix by less than its own rounding did.
  const double negligible =
      std::ldexp(1, -FormatOf(scale.type()).mantissa_bits - 1) /
      std::sqrt(a.dim(kRows));
  const State end = Converge(
      {lower + Adjoint(lower), diagonal, Convert(OnDiagonal(a), a.type())},
      scale * negligible);

  Array values = end[1];
  Array rows = end[2];
  if (sorted) {
    const Array order = RisingOrder(values);
    values = Take(values, kRows, order);
    rows = Take(rows, kRows, order);
  }
  const auto unless_invalid = [&](const Array& x) {
    return Select(Broadcast(IsFinite(scale), x.dims(), {0}), x, NotANumber(x));
  };
  return {unless_invalid(Transposed(Normalize(rows))), unless_invalid(values)};
}

}  // namespace xla_gpu::math
