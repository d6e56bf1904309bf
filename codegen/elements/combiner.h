#ifndef XLA_GPU_CODEGEN_ELEMENTS_COMBINER_H_
#define XLA_GPU_CODEGEN_ELEMENTS_COMBINER_H_

#include <optional>

#include "codegen/kernel/kernel_builder.h"
#include "hlo/computation.h"

namespace xla_gpu {

// Applies a computation of scalars, such as a comparator, in every lane. An
// argument that it does not use may be empty.
Values Call(KernelBuilder& b, const Computation& computation,
            const Values& arguments);

// The combiner of a reduction or scan. Plain sums and products of narrow floats
// stay in f32 until `Finish`.
class Combiner {
 public:
  Combiner(KernelBuilder& builder, const Computation& computation);
  Values operator()(const Values& left, const Values& right) const;
  // Combines the `lanes` lanes in their order. With one, there is nothing to
  // do.
  Values AcrossLanes(const Values& by_lane, int lanes) const;
  Values Finish(const Values& totals) const;

 private:
  KernelBuilder& b_;
  const Computation& computation_;
  std::optional<Opcode> unrounded_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_ELEMENTS_COMBINER_H_
