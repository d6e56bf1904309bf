#ifndef XLA_GPU_HLO_PATTERNS_SCATTER_FORMS_H_
#define XLA_GPU_HLO_PATTERNS_SCATTER_FORMS_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "hlo/computation.h"

// What the scatter passes and the scatter emitters must agree on.

namespace xla_gpu {

// The three parts of a scatter's operands.
std::span<Instruction* const> TargetsOf(const Instruction& scatter);
Instruction* IndicesOf(const Instruction& scatter);
std::span<Instruction* const> UpdatesOf(const Instruction& scatter);

// A scatter, seen as batches of rows. A row goes to one destination along the
// operand's moving dimensions, and its columns cover the window in the fixed
// ones. Two rows then hit either the same elements or none in common. A window
// that extends along a moving dimension is several rows.
struct ScatterShape {
  explicit ScatterShape(const Instruction& scatter);

  int64_t rows_per_index() const { return rows / indices; }
  // The dimensions of the updates, ordered by batch, row and column.
  Dims UpdateOrder() const;

  Dims sizes;   // Of the operand.
  Dims window;  // A size for each of its dimensions.
  // Of the operand. Each is in one of the first three.
  Dims batch_dims;
  Dims moving_dims;
  Dims fixed_dims;
  Dims window_dims;  // Those that the updates have too.

  // Of the updates: those that pick an index vector, and the others.
  Dims update_index_dims;
  Dims update_window_dims;
  // Places in `update_index_dims`: the batching dimensions, then the rest.
  Dims index_order;

  int64_t batches;
  int64_t indices;       // In each batch,
  int64_t rows;          // as are these,
  int64_t destinations;  // and these.
  int64_t columns;
};

// Whether no two updates of `scatter` can hit the same element.
bool HasDisjointRows(const Instruction& scatter);

// If `combiner` treats each operand on its own, with an operation known to be
// associative, those operations. `kCopy` stands for overwriting. On pred they
// are `kAnd`, `kOr`, `kXor` or `kCopy`.
std::optional<std::vector<Opcode>> AssociativeOperations(
    const Computation& combiner);

// The scalar that `operation` leaves every other unchanged with, if any.
std::optional<Literal> IdentityOf(Opcode operation, ElementType type);

// What a block of the target offers.
struct BlockLimits {
  // This layer does not know the type of a target.
  template <typename Target>
  explicit BlockLimits(const Target& target)
      : threads(target.threads_per_block),
        warp_size(target.warp_size),
        shared_bytes(target.shared_bytes_per_block) {}

  int threads;
  int warp_size;
  int64_t shared_bytes;
};

// Up to here, applying rows one after another beats sorting them.
inline constexpr int64_t kMostSerialRows = 32;

// The ways in which a kernel applies a scatter as it stands. Each gives the
// same bits on every run.
enum class ScatterMethod : uint8_t {
  kAtOnce,       // No two rows collide.
  kRowByRow,     // A thread takes a column through all rows of a batch.
  kByIndex,      // A launch for each of a few huge windows.
  kAtomic,       // Integers, for which order does not matter.
  kTables,       // Copies of a small output, in shared memory.
  kRuns,         // Sorted rows, reduced in tiles.
  kRunsInOrder,  // Sorted rows, of which a thread applies a whole run.
};
// None if the rows must be sorted first.
std::optional<ScatterMethod> MethodOf(const Instruction& scatter,
                                      const BlockLimits& limits);

// The copies of a batch's output in a block of `kTables`. Each has a thread for
// every column.
struct Tables {
  int count = 1;
  // With fewer, a block spends longer on its tables than on its rows.
  int64_t worthwhile_rows = 1;
};
std::optional<Tables> FitTables(const Instruction& scatter,
                                const BlockLimits& limits);

// Whether the scatter's kernels should write its targets, which are constants,
// themselves. They then need not read what they update.
bool FillsTargets(const Instruction& scatter, const BlockLimits& limits);

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_PATTERNS_SCATTER_FORMS_H_
