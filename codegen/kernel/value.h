#ifndef XLA_GPU_CODEGEN_KERNEL_VALUE_H_
#define XLA_GPU_CODEGEN_KERNEL_VALUE_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/element_type.h"

namespace xla_gpu {

class OpWriter;

// What one thread holds in registers: a scalar, or a short vector of lanes.
// Its type is pred, an integer, f32 or f64; narrower floats travel as f32.
//
// The functions below append to the kernel that their operands belong to.
// Operands have one type, and a scalar beside a vector is repeated.
struct Value {
  OpWriter* writer = nullptr;
  void* handle = nullptr;  // An mlir::Value.
  ElementType type = ElementType::kPred;
  int lanes = 1;
  bool uniform = false;  // The same in every thread of a block.
  int scope = 0;         // See `OpWriter::IsVisible`.

  bool empty() const { return handle == nullptr; }
};
using Values = std::vector<Value>;

// A value, or a number that takes the type of the value beside it.
class Operand {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor)
  Operand(const Value& value) : value_(value) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  Operand(int64_t number) : number_(number) {}
  Value Like(const Value& other) const;

 private:
  Value value_;
  int64_t number_ = 0;
};

// A constant of the type of `other`, which is a float.
Value FloatLike(const Value& other, double number);

// Integers wrap. Dividing by zero, or shifting by the width, is undefined.
Value operator+(const Value& a, const Operand& b);
Value operator-(const Value& a, const Operand& b);
Value operator*(const Value& a, const Operand& b);
Value operator/(const Value& a, const Operand& b);
Value operator%(const Value& a, const Operand& b);
Value operator&(const Value& a, const Operand& b);
Value operator|(const Value& a, const Operand& b);
Value operator^(const Value& a, const Operand& b);
Value operator<<(const Value& a, const Operand& b);
Value operator>>(const Value& a, const Operand& b);  // Arithmetic if signed.
Value operator-(const Value& a);
Value operator~(const Value& a);

// As in C++: with a NaN, only `!=` holds.
Value operator==(const Value& a, const Operand& b);
Value operator!=(const Value& a, const Operand& b);
Value operator<(const Value& a, const Operand& b);
Value operator<=(const Value& a, const Operand& b);
Value operator>(const Value& a, const Operand& b);
Value operator>=(const Value& a, const Operand& b);
Value IsNan(const Value& x);
Value IsFinite(const Value& x);

// NaN wins, and -0 is below +0.
Value Min(const Value& a, const Operand& b);
Value Max(const Value& a, const Operand& b);

// An empty `condition` counts as true, in `Select` and `Both` alike, so that
// checks which provably hold cost nothing.
Value Select(const Value& condition, const Value& on_true,
             const Operand& on_false);
Values Select(const Value& condition, const Values& on_true,
              const Values& on_false);
Value Both(const Value& a, const Value& b);

// a * b + c, rounded once.
Value MultiplyAdd(const Value& a, const Value& b, const Value& c);
// An operation of MLIR's math dialect, such as "exp".
Value Math(std::string_view name, const Value& x);
Value Math(std::string_view name, const Value& x, const Value& y);
// 2^x for an f32, by one instruction on a GPU: within 2 ulp, and 0 in place of
// a subnormal result.
Value FastExp2(const Value& x);

// The nearest value of `type`. Floats saturate to integers, NaN giving 0.
Value Cast(const Value& x, ElementType type);
// The same bits as another type. Where that is wider or narrower, there are
// fewer or more lanes, the first in the lowest bits.
Value Bitcast(const Value& x, ElementType type);
// The same bits as an integer of the same width.
Value AsSigned(const Value& x);
Value AsUnsigned(const Value& x);

// `x`, repeated if it is a scalar.
Value Widen(const Value& x, int lanes);
Value LaneOf(const Value& x, int lane);
Values LaneOf(const Values& values, int lane);
Value FromLanes(std::span<const Value> lanes);
Value AnyLane(const Value& condition);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_KERNEL_VALUE_H_
