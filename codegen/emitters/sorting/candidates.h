#ifndef XLA_GPU_CODEGEN_EMITTERS_SORTING_CANDIDATES_H_
#define XLA_GPU_CODEGEN_EMITTERS_SORTING_CANDIDATES_H_

#include <cstdint>

#include "codegen/emitters/sorting/selection_tile.h"
#include "codegen/emitters/sorting/sort_problem.h"

// What the two ways to cut the rows of a top-k down to candidates share.

namespace xla_gpu {

// The two columns of the problem.
enum TopKColumn : uint8_t { kValues, kPlaces };

// The largest tile that has `quarter_bytes` / 4 of shared memory for each slot.
int64_t TileThatFits(const Target& target, int64_t quarter_bytes);
// As many as one access to a tile's keys can take.
int LanesForKeys(const FusionEmitter& fusion, const SortProblem& from,
                 int64_t tile);
// The top digit comes first. The last may overlap the one before it.
Value ShiftOf(const Value& digit, int digit_bits, const SortKey& key);

// `problem` with rows of `length` in new scratch arrays.
SortProblem Candidates(FusionEmitter& fusion, SortProblem problem,
                       int64_t length);

// One block's tile of the rows of `from`.
struct RowPiece {
  RowPiece(FusionKernel& kernel, const SortProblem& from, const Index& row,
           const Index& number, int64_t size)
      : kernel(kernel),
        from(from),
        row(row),
        first(number * size),
        size(size) {}

  Value WholeCount() const;
  SelectionTile Load(const Value& count, int lanes) const;
  // Makes the element in `slot` candidate `i` of its row.
  void Keep(const SortProblem& to, const Index& i, const Index& slot,
            const Value& key) const;

  FusionKernel& kernel;
  const SortProblem& from;
  Index row;
  Index first;
  int64_t size;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_EMITTERS_SORTING_CANDIDATES_H_
