#ifndef XLA_GPU_CODEGEN_EMITTERS_SMALL_LOOP_STEPS_H_
#define XLA_GPU_CODEGEN_EMITTERS_SMALL_LOOP_STEPS_H_

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "codegen/elements/combiner.h"
#include "codegen/emitters/fusion_emitter.h"

namespace xla_gpu {

// Spreads single instructions over the threads of one block. The caller puts
// barriers between them.
class BlockSteps {
 public:
  // Takes the leaves of a result at a position.
  using Sink = absl::FunctionRef<void(const Index&, const Values&)>;

  // The shared memory that it may take.
  static constexpr int64_t kSharedBytes = 2 << 10;

  explicit BlockSteps(KernelBuilder& builder) : b_(builder) {}

  // Gives `visit` each position of an array once. A scalar's goes to every
  // thread.
  void ForEach(int64_t count, ElementType type,
               absl::FunctionRef<void(const Index&)> visit);

  // Gives `sink` the elements of `x` likewise.
  void Compute(ElementEmitter& elements, const Instruction& x, Sink sink);

  // `x` is a dynamic-update-slice or a scatter, and `targets` hold its
  // operands.
  void Update(ElementEmitter& elements, const Instruction& x,
              const std::vector<Array>& targets);

 private:
  // The lanes that divide `extent` and leave work for every thread.
  int LanesFor(int64_t extent, int64_t count, ElementType type) const;

  void Dot(ElementEmitter& elements, const Instruction& dot, Sink sink);
  void Reduce(ElementEmitter& elements, const Instruction& reduce, Sink sink);
  Values FoldShare(ElementEmitter& elements, const Instruction& reduce,
                   const Index& result, int64_t width, int lanes);
  Values AcrossThreads(const Combiner& combine, Values total, int64_t width);
  void Scatter(ElementEmitter& elements, const Instruction& scatter,
               const std::vector<Array>& targets);

  KernelBuilder& b_;
  // A slot for each warp, by leaf and width. All reductions take turns.
  std::map<std::pair<size_t, int>, Array> partials_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_EMITTERS_SMALL_LOOP_STEPS_H_
