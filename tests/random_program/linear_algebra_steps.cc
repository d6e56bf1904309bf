// The matrices are such that every intermediate is a small whole number, so any
// method gives the same result, up to the signs of zeros.

#include <cstdint>

#include "tests/random_program/steps.h"

namespace xla_gpu::random_program {
namespace {

using enum ElementType;
using enum Opcode;
using math::Array;

// Matrices with more rows than this are worked on in blocks.
constexpr int64_t kBlockRows = 64;

Shape ChooseSquareMatrices(Dice& dice) {
  const int64_t n = dice.Size(2 * kBlockRows);
  const ElementType type =
      dice.OneOf({kF32, kF32, kF32, kF64, kC64, kC128, kBF16, kF16});
  const Dims batch = dice.Sizes(dice.OneOf({0, 0, 1, 2}), n > 16 ? 2 : 12);
  return Shape(type, Join(batch, {n, n}));
}

Array Rows(const Array& a) { return Iota(a, a.rank() - 2); }
Array Columns(const Array& a) { return Iota(a, a.rank() - 1); }

// `a` where it is to be read, and anything elsewhere.
Instruction* AmidNoise(Scope& scope, const Array& a, const Array& is_read) {
  const Array noise = scope.ArrayOf(scope.Shaped(a.type(), a.dims()));
  return Select(is_read, a, noise).instruction();
}

void KeepWithPositiveZeros(Scope& scope, Instruction* x) {
  scope.Keep((scope.ArrayOf({x}) + 0).instruction(), kUnbounded);
}

}  // namespace

// Of a product l l^H. A NaN or an infinity in l makes the whole factor NaN.
void AddCholesky(Scope& scope) {
  HloBuilder& b = scope.builder();
  const Shape shape = ChooseSquareMatrices(scope.dice());
  const Array x =
      scope.ArrayOf(scope.Tamed(scope.Shaped(shape.type(), shape.dims()), 1));
  const Array i = Rows(x);
  const Array j = Columns(x);
  const Array diagonal = Convert(i % 2 + 1, x.type());
  const Array l = Select(i > j, x, Select(i == j, diagonal, 0));
  const Dims batch = AllDims(shape.rank() - 2);
  const Dims last = {shape.rank() - 1};
  const Array a =
      x.With(b.Add(kDot, shape, {l.instruction(), Conj(l).instruction()},
                   DotAttrs{batch, last, batch, last}));
  const bool lower = scope.dice().Chance(50);
  KeepWithPositiveZeros(
      scope,
      b.Add(kCholesky, shape, {AmidNoise(scope, a, lower ? i >= j : i <= j)},
            CholeskyAttrs{lower}));
}

void AddTriangularSolve(Scope& scope) {
  Dice& dice = scope.dice();
  const Shape shape = ChooseSquareMatrices(dice);
  const ElementType type = shape.type();
  const int64_t n = shape.dims().back();
  const TriangularSolveAttrs attrs = {
      dice.Chance(50), dice.Chance(50), dice.Chance(30),
      static_cast<Transposition>(dice.Between(0, 2))};
  // How far a NaN spreads depends on the method, beyond plain substitution.
  const bool is_finite = n > kBlockRows || IsComplex(type);
  const auto small = [&](const Dims& dims, double bound) {
    const Value value = scope.Shaped(type, dims);
    return scope.ArrayOf(is_finite ? scope.Quantized(value, bound)
                                   : scope.Tamed(value, bound));
  };
  Array a = small(shape.dims(), 1);
  const Array i = Rows(a);
  const Array j = Columns(a);
  // The inverse of a dense matrix grows exponentially. This part squares to 0.
  if (n > 8) a = Select(i % 2 > j % 2, a, 0);
  a = Select(i == j, Convert(i % 3 % 2 * 2 - 1, type), a);
  Array is_read = attrs.lower ? i >= j : i <= j;
  if (attrs.unit_diagonal) is_read = is_read & (i != j);
  Dims dims = shape.dims();
  dims[shape.rank() - (attrs.left_side ? 1 : 2)] = dice.Size(33);
  const Array sides = small(dims, kSmallBound);
  KeepWithPositiveZeros(
      scope, scope.builder().Add(
                 kTriangularSolve, sides.shape(),
                 {AmidNoise(scope, a, is_read), sides.instruction()}, attrs));
}

}  // namespace xla_gpu::random_program
