#ifndef XLA_GPU_TARGET_CONTRACTION_TILES_H_
#define XLA_GPU_TARGET_CONTRACTION_TILES_H_

#include <cstdint>

#include "base/kernel_problem.h"
#include "target/lowering_config.h"
#include "target/mma.h"
#include "target/target.h"

// What follows from a contraction's config. The verifier and the emitter both
// read it from here, so that they count alike.

namespace xla_gpu {

// The `intrinsic` of a config that uses plain multiply-adds.
inline constexpr char kNoIntrinsic[] = "none";

// Of one of its products.
double MultiplyAdds(const KernelProblem& problem);

// The type in which the products are added up.
ElementType SumTypeOf(const KernelProblem& problem);

// Whether every value of `narrow` is one of `wide`.
bool HoldsExactly(ElementType wide, ElementType narrow);

// Whether `intrinsic` takes the factors with no loss, other than one to TF32
// that `problem` allows, and adds them up in the right type.
bool Fits(const MmaIntrinsic& intrinsic, const KernelProblem& problem);

// Whether `problem` takes long enough for rounding its factors to pay.
bool GainsFromRounding(const KernelProblem& problem);

// The compiler's choice; null for plain multiply-adds.
const MmaIntrinsic* PreferredIntrinsic(const KernelProblem& problem,
                                       const Target& target);

// How the blocks of a kernel share the work.
struct ContractionGrid {
  ContractionGrid(const KernelProblem& problem, const LoweringConfig& config);

  int64_t row_tiles;
  int64_t column_tiles;
  int64_t steps;  // Of one block along k.
};

// The shared memory of a kernel of matrix instructions: the stages of the left
// factor, and then those of each right one. The sums later pass through the
// same bytes on their way out.
struct MatrixTiles {
  MatrixTiles(const KernelProblem& problem, const LoweringConfig& config,
              const MmaIntrinsic& intrinsic, const Target& target);

  int64_t left_bytes;  // Of all stages.
  int64_t right_bytes;
  ElementType result_type;
  // The rows of warps take this many turns to write their sums there.
  int result_turns = 1;
  int64_t shared_bytes;
};

// The tiles of a kernel of plain multiply-adds.
struct PlainTiles {
  // One side of the result's tile: `threads` threads, each with `vectors` of
  // `lanes` elements, interleaved so that shared memory is read with no
  // conflict.
  struct Side {
    int64_t size() const { return threads * vectors * lanes; }

    int64_t threads = 1;
    int64_t vectors = 1;
    int lanes = 1;
    // Of that side's factor in shared memory, in elements.
    int64_t outer_stride = 1;
    int64_t depth_stride = 1;
    int64_t count = 0;
  };

  PlainTiles(const KernelProblem& problem, const LoweringConfig& config,
             const Target& target);

  // How the threads of one warp lie over the result.
  static FragmentLayout::Place WarpShape(const Target& target);
  static int WidestLanes(const KernelProblem& problem, const Target& target);

  Side rows;
  Side columns;
  int64_t shared_bytes;
};

// Exactly what a block takes under a complete `config`.
int64_t ContractionSharedBytes(const KernelProblem& problem,
                               const LoweringConfig& config,
                               const Target& target);

}  // namespace xla_gpu

#endif  // XLA_GPU_TARGET_CONTRACTION_TILES_H_
