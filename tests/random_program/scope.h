#ifndef XLA_GPU_TESTS_RANDOM_PROGRAM_SCOPE_H_
#define XLA_GPU_TESTS_RANDOM_PROGRAM_SCOPE_H_

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "hlo/builder.h"
#include "hlo/math/array.h"
#include "hlo/module.h"
#include "tests/random_program/dice.h"
#include "tests/random_program/leeway.h"

namespace xla_gpu::random_program {

// How the names of the entry's parameters start. Others take small values.
inline constexpr std::string_view kWildPrefix = "wild";
inline constexpr std::string_view kSpecialPrefix = "special";
inline constexpr std::string_view kIndexPrefix = "index_to_";  // Then a limit.

inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();

// An array of the program, and what is known about its elements.
struct Value {
  const Shape& shape() const { return x->shape(); }
  ElementType type() const { return shape().type(); }
  const Dims& dims() const { return shape().dims(); }
  int64_t rank() const { return shape().rank(); }

  Instruction* x = nullptr;
  // Unless unbounded, the elements, or both their parts, are whole numbers of
  // at most this magnitude. In the full repertoire, floats may also be NaN or
  // infinite.
  double bound = kUnbounded;
};

std::vector<Instruction*> InstructionsOf(const std::vector<Value>& values);
std::vector<double> BoundsOf(const std::vector<Value>& values);
std::vector<Shape> ShapesOf(const std::vector<Value>& values);

// The shape of one array, or the tuple of several.
Shape OneOrTuple(std::vector<Shape> shapes);

// An array whose last bits are open. So it is a result, and nothing reads it.
struct InexactResult {
  Instruction* x;
  Leeway leeway;
};

// That of `GenerateProgram`, or that of `GenerateFullProgram`.
enum class Repertoire : uint8_t { kExact, kFull };

// Whether its arithmetic rounds: a float or a complex type.
inline bool Rounds(ElementType type) { return IsFloat(PartType(type)); }

// The magnitude up to which `type` holds every whole number. Unbounded for
// integers, whose arithmetic is exact even when it wraps.
double ExactLimit(ElementType type);

// A computation being generated, with the values that further steps may use.
class Scope {
 public:
  // Adds a computation to `module`. `depth` is 0 for the entry.
  Scope(Module& module, Dice& dice, Repertoire repertoire,
        std::string_view name, int depth);
  Scope Nested(std::string_view name) const;

  Dice& dice() const { return *dice_; }
  HloBuilder& builder() { return builder_; }
  Computation* computation() const { return computation_; }
  int depth() const { return depth_; }
  int64_t device_count() const {
    return computation_->parent()->device_count();
  }
  bool is_full() const { return repertoire_ == Repertoire::kFull; }
  const std::vector<Value>& values() const { return values_; }
  const std::vector<InexactResult>& inexact() const { return inexact_; }

  // Never true in the exact repertoire.
  bool ChanceIfFull(int percent) { return is_full() && dice_->Chance(percent); }
  math::Array ArrayOf(Value value) const { return {builder_, value.x}; }

  // Offers `x` to further steps.
  Value Keep(Instruction* x, double bound);
  // The same, and the next call of `Any` takes it if its rank will do.
  void KeepForNextStep(Instruction* x, double bound);
  // The same for `x`, or each element if it is a tuple of arrays.
  void KeepAll(Instruction* x, const std::vector<double>& bounds);
  // Makes `x` a result of the program, if this is the entry.
  void KeepInexact(Instruction* x, Leeway leeway);
  // Makes `root` the root.
  Computation* Finish(Instruction* root);

  // An earlier value, preferably a recent one, or now and then a new one.
  Value Any(int64_t min_rank = 0);
  // An array of this shape, made from an earlier value where one fits.
  Value Shaped(ElementType type, const Dims& dims);
  // Integers that are mostly from 0 to `limit`.
  Instruction* Indices(ElementType type, const Dims& dims, int64_t limit);

  Value Converted(Value value, ElementType type);
  // Floats become whole numbers of at most `bound`, which is at least 1. The
  // full repertoire mostly lets NaN, infinities and -0 through.
  Value Tamed(Value value, double bound = kUnbounded);
  // Whatever its bound, passes `value` through integers, which also makes all
  // zeros positive and leaves nothing that is not finite.
  Value Quantized(Value value, double bound);
  // Arithmetic leaves the sign and the payload of a NaN open. This settles
  // them, for a bitcast or a total order.
  Value WithKnownBits(Value value);
  // Without NaN, so that `<` is a strict weak order.
  Value WithoutNan(Value value);

 private:
  Value Fresh(const Shape& shape);
  Value Recent();
  Value Whole(Value value, double bound, bool keeps_specials);
  Value WithNanAs(Value value, double replacement);

  Dice* dice_;
  Repertoire repertoire_;
  Computation* computation_;
  HloBuilder builder_;
  int depth_;
  std::vector<Value> values_;
  bool insists_on_last_ = false;
  std::vector<InexactResult> inexact_;
};

}  // namespace xla_gpu::random_program

#endif  // XLA_GPU_TESTS_RANDOM_PROGRAM_SCOPE_H_
