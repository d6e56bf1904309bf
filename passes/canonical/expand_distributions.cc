#include "passes/canonical/expand_distributions.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/status_macros.h"
#include "hlo/builder.h"
#include "hlo/math/array.h"
#include "hlo/patterns/control_flow.h"
#include "passes/inlining.h"

namespace xla_gpu {
namespace {

using enum ElementType;
using enum Opcode;
using math::Array;

// An odd number that keeps the trips of an inner loop clear of the streams of
// the outer loop's other trips.
constexpr int64_t kStreamSpacing = 0x1E3779B97F4A7C15;

Array RandomBits(const Array& stream, int64_t key, const Dims& dims) {
  HloBuilder builder = stream.builder();
  const Array start = stream.With(builder.Constant(
      Literal::FromValues(Shape(kU64, {2}), std::vector<int64_t>{key, 0})));
  const Array state = math::Concatenate({start, Reshape(stream, {1})}, 0);
  return stream.With(builder.GetTupleElement(
      builder.Add(
          kRngBitGenerator, Shape::Tuple({state.shape(), Shape(kU64, dims)}),
          {state.instruction()}, RngBitGeneratorAttrs{RngAlgorithm::kPhilox}),
      1));
}

// In [0, 1).
Array Fraction(const Array& bits, ElementType type) {
  const int digits = FormatOf(type).mantissa_bits + 1;
  return Convert(bits >> (64 - digits), type) * std::ldexp(1, -digits);
}

// Uses the keys `key` and `key + 1`.
Array Draw(const Instruction& op, const Array& stream, int64_t key) {
  const ElementType type = op.shape().type();
  const ElementType wide = IsFloat(type) ? AccumulatorType(type) : kU64;
  const std::vector<Array> operands = math::OperandsOf(op);
  const Array a = Convert(operands[0], wide);
  const Array b = Convert(operands[1], wide);
  const Array bits = RandomBits(stream, key, op.shape().dims());
  if (!IsFloat(type)) return Convert(a + bits % Max(b - a, 1), type);
  const Array u = Fraction(bits, wide);
  if (op.attrs<RngAttrs>().distribution == RngDistribution::kUniform) {
    // Rounding can reach the upper limit, which is excluded.
    const Array value = Convert(Max(a * (1 - u) + b * u, a), type);
    return Select(value < operands[1], value, operands[0]);
  }
  // The transform of Box and Muller.
  const Array v = Fraction(RandomBits(stream, key + 1, u.dims()), wide);
  return Convert(a + b * Sqrt(-2 * Log(1 - u)) * Cos(2 * std::numbers::pi * v),
                 type);
}

class Expander {
 public:
  explicit Expander(const Module& module) {
    for (const Computation* computation : module.Computations()) {
      if (std::ranges::any_of(
              computation->instructions(),
              [&](const Instruction* x) { return Draws(*x); })) {
        drawing_.insert(computation);
      }
    }
  }

  bool Draws(const Computation& computation) const {
    return drawing_.contains(&computation);
  }

  absl::Status Expand(Computation& computation, Instruction* stream) {
    std::unordered_set<const Instruction*> replaced;
    for (Instruction* x : std::vector(computation.instructions())) {
      if (!Draws(*x)) continue;
      const Array here(HloBuilder(*x), stream);
      Instruction* replacement = nullptr;
      if (x->opcode() == kRng) {
        replacement = Draw(*x, here, next_key_ += 2).instruction();
      } else if (IsControlFlow(*x)) {
        ASSIGN_OR_RETURN(replacement, WithStream(*x, here));
      } else {
        return ErrorAt(*x,
                       "rng cannot run within a combiner or comparator. Draw "
                       "the numbers beforehand, as a whole array.",
                       absl::StatusCode::kUnimplemented);
      }
      computation.ReplaceUses(x, replacement);
      replaced.insert(x);
    }
    computation.RemoveIf(
        [&](const Instruction& x) { return replaced.contains(&x); });
    return absl::OkStatus();
  }

 private:
  bool Draws(const Instruction& x) const {
    return x.opcode() == kRng ||
           std::ranges::any_of(x.callees(),
                               [&](const Computation* c) { return Draws(*c); });
  }

  // The loop or branch `op`, whose callees take (what they took, a stream).
  absl::StatusOr<Instruction*> WithStream(const Instruction& op,
                                          const Array& stream) {
    const bool is_loop = op.opcode() == kWhile;
    std::vector<Computation*> callees;
    for (const Computation* old : op.callees()) {
      Computation* callee =
          callees.emplace_back(old->parent()->AddComputation(old->name()));
      HloBuilder inner(*callee, op.location());
      Instruction* input = inner.Parameter(
          Shape::Tuple({old->parameter(0)->shape(), stream.shape()}));
      Instruction* argument = inner.GetTupleElement(input, 0);
      const Array own(inner, inner.GetTupleElement(input, 1));
      Instruction* result = InlineComputation(*old, {&argument, 1}, *callee);
      const bool is_body = is_loop && callees.size() == 2;
      callee->set_root(is_body ? inner.Tuple({result, (own + 1).instruction()})
                               : result);
      RETURN_IF_ERROR(Expand(*callee, own.instruction()));
    }
    HloBuilder builder(op);
    Instruction* first = (stream * kStreamSpacing).instruction();
    std::vector<Instruction*> operands(op.operands().begin(),
                                       op.operands().end());
    for (size_t i = is_loop ? 0 : 1; i < operands.size(); ++i) {
      operands[i] = builder.Tuple({operands[i], first});
    }
    Instruction* copy =
        builder.Add(op.opcode(), is_loop ? operands[0]->shape() : op.shape(),
                    operands, {}, std::move(callees));
    return is_loop ? builder.GetTupleElement(copy, 0) : copy;
  }

  std::unordered_set<const Computation*> drawing_;
  int64_t next_key_ = 0;
};

}  // namespace

absl::StatusOr<bool> ExpandDistributions(Module& module) {
  Expander expander(module);
  Computation& entry = *module.entry();
  if (!expander.Draws(entry)) return false;
  RETURN_IF_ERROR(expander.Expand(
      entry, HloBuilder(*entry.root()).Constant(Literal::IntScalar(kU64, 0))));
  module.RemoveUnreachableComputations();
  return true;
}

}  // namespace xla_gpu
