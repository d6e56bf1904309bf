#ifndef XLA_GPU_PASSES_TYPES_RETYPE_H_
#define XLA_GPU_PASSES_TYPES_RETYPE_H_

#include <functional>
#include <vector>

#include "hlo/module.h"

// What the passes that change element types share.

namespace xla_gpu {

using TypeTest = bool (*)(ElementType type);
using ArrayMap = std::function<Shape(const Shape& array)>;

// The types that take a byte but that kernels do not compute with.
bool IsNarrow(ElementType type);

// Whether any array within has a type that passes `test`.
bool Holds(const Shape& shape, TypeTest test);
// Whether the result or an operand does.
bool Touches(const Instruction& instruction, TypeTest test);
bool Touches(const Module& module, TypeTest test);

// `shape` with `map` applied to the arrays whose type passes `test`.
Shape MapArrays(const Shape& shape, TypeTest test, const ArrayMap& map);

// Whether it only hands arrays on, or takes them from outside.
bool IsPlumbing(Opcode opcode);
// Whether it copies elements without looking at them.
bool OnlyCopiesElements(Opcode opcode);

// A copy of `op` with other operands, whose arrays have `types` in turn. One
// array is not put in a tuple unless the original was.
Instruction* Retyped(const Instruction& op,
                     const std::vector<ElementType>& types,
                     std::vector<Instruction*> operands,
                     std::vector<Computation*> callees = {});

// The complex result of `op` from two copies of it, one on the real parts of
// its complex operands and one on the imaginary parts.
Instruction* OnEachPart(const Instruction& op,
                        const std::vector<Computation*>& callees = {});

// A copy of the custom call `call` with other operands and another shape, which
// remembers the shapes that the program declared.
Instruction* RetypedCall(const Instruction& call, Shape shape,
                         std::vector<Instruction*> operands);

}  // namespace xla_gpu

#endif  // XLA_GPU_PASSES_TYPES_RETYPE_H_
