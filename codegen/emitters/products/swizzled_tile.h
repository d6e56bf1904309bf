#ifndef XLA_GPU_CODEGEN_EMITTERS_PRODUCTS_SWIZZLED_TILE_H_
#define XLA_GPU_CODEGEN_EMITTERS_PRODUCTS_SWIZZLED_TILE_H_

#include <cstdint>
#include <vector>

#include "codegen/kernel/matrix_ops.h"
#include "target/mma.h"

namespace xla_gpu {

// A matrix in shared memory, with no padding. Its vectors of 16 bytes trade
// places within each row of the banks, so that neither a warp that goes through
// it in order nor one that accesses it as fragments meets a conflict.
class SwizzledTile {
 public:
  using Place = FragmentLayout::Place;

  // It starts at element `first` of `array`, which is a row of the banks. Its
  // sides are powers of two. Warps access it as `fragments`, by `LoadFragments`
  // if `may_load_matrices`, and else each thread by itself.
  SwizzledTile(Array array, int64_t first, Place size, bool is_row_major,
               const FragmentLayout& fragments, bool may_load_matrices);

  const Array& array() const { return array_; }
  Place size() const { return size_; }
  bool is_row_major() const { return is_row_major_; }

  // The cell at `offset` in the order of the tile, before any swizzle.
  Cell CellAt(const Index& offset) const;
  // Several such matrices may follow each other, as stages of a pipeline.
  Index Position(const Cell& cell, const Index& stage = 0) const;
  Tile Stage(const Index& stage) const;

  // Whether a warp can load such a tile's fragments in one step. `k_is_minor`
  // is about the tile of a factor of `type`.
  static bool LoadsMatrices(const Target& target, ElementType type,
                            bool k_is_minor);

 private:
  // A field of `values` at `from` in a position flips the one at `to`.
  struct Flip {
    int64_t from;
    int64_t to;
    int64_t values;
  };

  Index Offset(const Cell& cell) const;
  std::vector<int64_t> StepsServedTogether(const FragmentLayout& fragments,
                                           bool by_matrices) const;

  Array array_;
  int64_t first_;
  Place size_;
  bool is_row_major_;
  std::vector<Flip> flips_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_CODEGEN_EMITTERS_PRODUCTS_SWIZZLED_TILE_H_
