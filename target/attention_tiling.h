#ifndef XLA_GPU_TARGET_ATTENTION_TILING_H_
#define XLA_GPU_TARGET_ATTENTION_TILING_H_

#include <cstdint>

#include "base/kernel_problem.h"
#include "target/lowering_config.h"
#include "target/mma.h"
#include "target/target.h"

namespace xla_gpu {

// The most features of a query or a value.
inline constexpr int64_t kWidestAttentionHead = 256;
// The most reductions along a row, beside its maximum.
inline constexpr int kMostAttentionTotals = 7;

// All that follows from a config for the attention kernel: what a block and a
// warp take, and what is kept where.
struct AttentionTiling {
  // A matrix in shared memory, whose rows lie `pitch` elements apart.
  struct Tile {
    int64_t size() const { return rows * pitch; }
    int64_t rows = 0;
    int64_t pitch = 0;
  };

  // Without matrix instructions, a thread works on patches of so many vectors
  // of queries by so many keys or features.
  static constexpr int kPatchVectors = 2;
  static constexpr int kPatchColumns = 4;

  // `config` is complete, and its intrinsic, if any, chains products.
  AttentionTiling(const KernelProblem& problem, const LoweringConfig& config,
                  const Target& target);

  int64_t SharedBytes() const;

  int64_t queries = 0;  // Of a block.
  int64_t keys = 0;     // Of a step.
  int warps = 1;
  int threads = 1;
  int stages = 1;
  // With zeros up to whole instructions or patches.
  int64_t key_width = 0;
  int64_t value_width = 0;

  // For the two products. Null for plain multiply-adds.
  const MmaIntrinsic* first = nullptr;
  const MmaIntrinsic* second = nullptr;
  // Whether the queries are their left factor. Else both are transposed.
  bool queries_are_left = true;
  // Whether the values' tile has a row for each feature, not for each key.
  bool transposes_values = false;
  // A rough count of a thread's registers that hold matrices.
  int64_t matrix_registers = 0;
  // How many blocks should share a multiprocessor's registers.
  int resident_blocks = 1;

  // The tiles in shared memory, of which any may be empty. The queries are
  // otherwise in registers.
  ElementType tile_type = ElementType::kF32;
  Tile query_tile;
  Tile key_tile;    // For each stage.
  Tile value_tile;  // Likewise. If empty, the values take the keys' place.
  // What plain multiply-adds keep there too, with a column for each query.
  Tile score_tile;
  Tile sum_tile;
  Tile row_tile;
  // The 32-bit words of a set of steps, of which a block keeps `kStepSets` and
  // a flag. 0 if there are too many steps to skip any.
  static constexpr int kStepSets = 3;
  int64_t step_words = 0;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_TARGET_ATTENTION_TILING_H_
