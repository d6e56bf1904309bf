#ifndef XLA_GPU_CODEGEN_EMITTERS_REDUCTION_LAYOUT_H_
#define XLA_GPU_CODEGEN_EMITTERS_REDUCTION_LAYOUT_H_

#include <cstdint>

#include "codegen/emitters/fusion_emitter.h"
#include "hlo/patterns/heroes.h"
#include "target/lowering_config.h"

namespace xla_gpu {

// Whether it is a reduce that must get its elements in order.
bool MayNotCommute(const Instruction* instruction);

// How the rows of a reduction lie in the array that it reads. They may be the
// pieces of longer rows, padded to divide.
struct RowsInMemory {
  RowsInMemory(const Instruction& reduce, const ReductionShape& shape);

  Index StartOf(const Index& row) const {
    return row / pieces * length + row % pieces * piece;
  }

  int64_t piece;
  int64_t length;
  int64_t pieces = 1;
};

// How a block's threads divide the results and the inputs of each.
class ReductionLayout {
 public:
  ReductionLayout(const FusionEmitter& fusion, const Instruction& reduce,
                  const ReductionShape& shape, const LoweringConfig& config);

  RowsInMemory rows;
  // Threads start at the last multiple of this before their row, so that warps
  // read whole sectors. A sum may not, or equal rows would round differently.
  int64_t alignment = 1;
  int kept_lanes = 1;
  int reduced_lanes = 1;
  int64_t kept_vectors = 0;
  int64_t reduced_vectors = 0;
  int64_t kept_threads = 1;
  int64_t reducing_threads = 1;
  int64_t stride = 1;  // Between the numbers of threads that share a result.
  int64_t adjacent_threads =
      1;  // Of those, how many read one contiguous share.

 private:
  // `block` is the most threads that a block may have.
  int LanesFor(const FusionEmitter& fusion, const ReductionShape& shape,
               const LoweringConfig& config, int64_t block) const;
  int64_t ThreadsToShare(const FusionEmitter& fusion,
                         const ReductionShape& shape, int64_t block) const;
  void ChooseThreads(const FusionEmitter& fusion, const ReductionShape& shape,
                     const LoweringConfig& config, int64_t block);
};

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_EMITTERS_REDUCTION_LAYOUT_H_
