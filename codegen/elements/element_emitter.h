#ifndef XLA_GPU_CODEGEN_ELEMENTS_ELEMENT_EMITTER_H_
#define XLA_GPU_CODEGEN_ELEMENTS_ELEMENT_EMITTER_H_

#include <functional>
#include <map>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "codegen/kernel/kernel_builder.h"
#include "hlo/computation.h"

namespace xla_gpu {

// Computes any element of any instruction in one computation, by following the
// index back through the operands. Each (instruction, position) is emitted once
// while its value is visible, so shared producers cost nothing more.
//
// Positions are row-major. A position with several lanes gives as many values,
// or a single one that holds for them all.
class ElementEmitter {
 public:
  // Gives the leaves of an instruction that the caller computes itself.
  using Source = std::function<Values(const Index&)>;

  struct Element {
    const Instruction* instruction;
    Index at;
  };

  // `lanes` is the most that a `Source` gives for a position of one lane.
  ElementEmitter(KernelBuilder& builder, const Computation& computation,
                 int lanes = 1);

  KernelBuilder& builder() const { return b_; }
  void Bind(const Instruction* instruction, Source source);
  // Makes `instruction` be `values` at whichever position is asked for next.
  void Bind(const Instruction* instruction, const Values& values);

  // One value for each array of the instruction's result.
  Values EmitLeaves(const Instruction* instruction, const Index& at);
  Value Emit(const Instruction* instruction, const Index& at) {
    return EmitLeaves(instruction, at)[0];
  }
  Value EmitAt(const Instruction* instruction, const Coordinates& coordinates);
  Values EmitEach(std::span<Instruction* const> instructions, const Index& at);

  // The same element, before all instructions that only moved it there.
  Element Trace(const Instruction* instruction, Index at);

  // For a computation that has no hero, and whose parameters are bound.
  Values EmitRoot(const Index& at);

  // Registers for a loop that computes the element at `at`.
  Variables Accumulators(const Values& initial, const Index& at) const;
  // The clamped start of a window of `sizes` in `operand`, from scalar
  // `starts`.
  Coordinates WindowStart(std::span<Instruction* const> starts,
                          const Shape& operand, const Dims& sizes);

 private:
  Values Compute(const Instruction& instruction, const Index& at);
  // Where in its first operand an instruction that moves elements finds one.
  Index SourceOf(const Instruction& instruction, const Index& at);
  Coordinates Rearrange(const Instruction& instruction, const Index& at);
  Value Concatenate(const Instruction& concatenate, const Index& at);
  Value Pad(const Instruction& pad, const Index& at);
  Coordinates Gather(const Instruction& gather, const Index& at);
  Index ClampedStart(const Value& start, int64_t last);
  Value UpdateSlice(const Instruction& update, const Index& at);
  Value Constant(const Instruction& constant, const Index& at);
  Values Conditional(const Instruction& conditional, const Index& at);
  Values Loop(const Instruction& loop);
  Values EmitCallee(const Computation& callee, Source argument, const Index& at,
                    const Value& active);
  Values Unsupported(const Instruction& instruction, std::string_view what);

  KernelBuilder& b_;
  const Computation& computation_;
  int depth_ = 0;
  int lanes_;
  Value active_;  // Within a branch or loop: the lanes that really run it.
  std::vector<Source> sources_;                 // By instruction id.
  std::vector<std::map<Index, Values>> known_;  // Likewise.
  std::map<std::pair<void*, int64_t>, Index> clamped_starts_;
};

// The number, as a u32, of the branch that a conditional runs. True picks the
// first, and an index out of range the `last`.
Value ChosenBranch(const Value& selector, int64_t last);

// The index at `position` of `indices`, whose vectors lie along `vector_dim`
// (or are implicit, if that is the rank), as gather and scatter read it.
Value EmitIndexComponent(ElementEmitter& elements, const Instruction* indices,
                         int64_t vector_dim, Coordinates position,
                         int64_t component);

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_ELEMENTS_ELEMENT_EMITTER_H_
