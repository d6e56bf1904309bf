#ifndef XLA_GPU_CODEGEN_KERNEL_FLOAT_FORMATS_H_
#define XLA_GPU_CODEGEN_KERNEL_FLOAT_FORMATS_H_

#include "base/element_type.h"
#include "codegen/kernel/value.h"
#include "target/target.h"

// Kernels hold every float narrower than f32 as the f32 of the same value.

namespace xla_gpu {

// The type of the registers that hold an element of `type`.
inline ElementType RegisterType(ElementType type) {
  return AccumulatorType(type);
}
// The type that an element of `type` is loaded and stored as.
ElementType StorageType(ElementType type);

// From storage to registers, and back. `x` holds a value of `type` exactly.
Value Decode(const Value& stored, ElementType type);
Value Encode(const Value& x, ElementType type);

// The same, where storage is seen as the unsigned integer of its size.
ElementType BitsType(ElementType type);
Value FromBits(const Value& bits, ElementType type);
Value ToBits(const Value& x, ElementType type);

// HLO's `convert` of `x` to `type`, rounding once, to nearest even.
Value Convert(const Value& x, ElementType type, const Target& target);

// HLO's `reduce-precision` of `x`, a value of `type`.
Value ReducePrecision(const Value& x, ElementType type, int exponent_bits,
                      int mantissa_bits);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_KERNEL_FLOAT_FORMATS_H_
