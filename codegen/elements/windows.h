#ifndef XLA_GPU_CODEGEN_ELEMENTS_WINDOWS_H_
#define XLA_GPU_CODEGEN_ELEMENTS_WINDOWS_H_

#include <cstdint>
#include <span>

#include "codegen/elements/element_emitter.h"
#include "hlo/patterns/heroes.h"

// Operations whose every element is a short loop in one thread.

namespace xla_gpu {

// The two halves of the operands of a reduce or a reduce-window.
std::span<Instruction* const> InputsOf(const Instruction& reduce);
std::span<Instruction* const> InitsOf(const Instruction& reduce);

// A place in an array, and whether it really is one rather than padding. The
// coordinates are safe to load from either way.
struct Place {
  Coordinates coordinates;
  Value exists;

  // Adds the next dimension: `position` along `size` elements `spacing` apart.
  void Append(KernelBuilder& b, const Index& position, int64_t size,
              int64_t spacing);
};

// Where in an array of `sizes` the window for `output` has its `offset`.
Place PlaceInWindow(KernelBuilder& b, const Window& window, const Dims& sizes,
                    const Coordinates& output, const Coordinates& offset);

// The position in a reduce's operand of its `reduced`-th input to result
// `kept`.
Index ReductionInput(const ReductionShape& shape, const Index& kept,
                     const Index& reduced);

Values EmitShortReduce(ElementEmitter& elements, const Instruction& reduce,
                       const Index& at);
Values EmitReduceWindow(ElementEmitter& elements, const Instruction& reduce,
                        const Index& at);
// Each element looks at the windows that cover it, so no two threads collide.
Value EmitSelectAndScatter(ElementEmitter& elements, const Instruction& scatter,
                           const Index& at);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_ELEMENTS_WINDOWS_H_
