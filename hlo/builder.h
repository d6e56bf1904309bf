#ifndef XLA_GPU_HLO_BUILDER_H_
#define XLA_GPU_HLO_BUILDER_H_

#include <cstdint>
#include <vector>

#include "hlo/computation.h"

namespace xla_gpu {

// Adds instructions to a computation, working out their shapes. They take the
// location of the instruction being rewritten. Operands must be valid for the
// operation. A reshape, transpose, broadcast, slice or convert that would
// change nothing returns its operand.
class HloBuilder {
 public:
  explicit HloBuilder(const Instruction& origin)
      : HloBuilder(*origin.parent(), origin.location()) {}
  HloBuilder(Computation& computation, Location location)
      : computation_(&computation), location_(location) {}

  Instruction* Add(Opcode opcode, Shape shape,
                   std::vector<Instruction*> operands,
                   Attributes attributes = {},
                   std::vector<Computation*> callees = {});

  Instruction* Parameter(Shape shape);
  Instruction* Constant(Literal value);
  // An array of `dims` with `scalar` everywhere.
  Instruction* Splat(Literal scalar, const Dims& dims);
  // A value of `shape` with zeros in its arrays, and fresh tokens.
  Instruction* Zeros(const Shape& shape);
  Instruction* Iota(Shape shape, int64_t dimension);

  Instruction* Unary(Opcode opcode, Instruction* x);
  Instruction* Binary(Opcode opcode, Instruction* x, Instruction* y);
  Instruction* Compare(Comparison direction, Instruction* x, Instruction* y,
                       bool total_order = false);
  Instruction* Select(Instruction* predicate, Instruction* on_true,
                      Instruction* on_false);
  Instruction* Convert(Instruction* x, ElementType type);
  Instruction* Copy(Instruction* x);

  Instruction* Reshape(Instruction* x, Dims dims);
  Instruction* Transpose(Instruction* x, Dims permutation);
  // Dimension i of `x` becomes dimension `mapping[i]` of an array of `dims`.
  Instruction* Broadcast(Instruction* x, Dims dims, Dims mapping);
  Instruction* Slice(Instruction* x, std::vector<SliceRange> ranges);
  Instruction* SliceInDim(Instruction* x, int64_t dimension, int64_t start,
                          int64_t limit);
  Instruction* Concatenate(std::vector<Instruction*> parts, int64_t dimension);
  Instruction* Pad(Instruction* x, Instruction* value,
                   std::vector<Padding> padding);
  // Adds zeros at the high end of each dimension, or cuts it short there.
  Instruction* PadTo(Instruction* x, const Dims& dims);
  // A tuple if there are several inputs.
  Instruction* Reduce(std::vector<Instruction*> inputs,
                      std::vector<Instruction*> inits, Dims dimensions,
                      Computation* combiner);

  Instruction* Tuple(std::vector<Instruction*> elements);
  // Looks through a `tuple` instruction.
  Instruction* GetTupleElement(Instruction* tuple, int64_t index);
  // The arrays and tokens within `x`, in the order of `Shape::Leaves`.
  std::vector<Instruction*> Leaves(Instruction* x);
  // The reverse: a value of `shape` from its leaves.
  Instruction* FromLeaves(const Shape& shape,
                          std::span<Instruction* const> leaves);

  // A new computation of the module that applies `opcode` to two scalars.
  Computation* BinaryComputation(Opcode opcode, ElementType type);

 private:
  Computation* computation_;
  Location location_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_BUILDER_H_
