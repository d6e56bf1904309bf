#include "codegen/emitters/products/result_tile.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <utility>

#include "codegen/emitters/products/swizzled_tile.h"
#include "codegen/kernel/float_formats.h"
#include "codegen/kernel/words.h"

namespace xla_gpu {
namespace {

using Place = FragmentLayout::Place;

// The layout of the fragments of sums that interleave, taken together.
FragmentLayout Interleaved(const WarpSums& sums) {
  FragmentLayout layout = sums.layout;
  for (auto* steps : {&layout.thread_steps, &layout.element_steps}) {
    for (Place& step : *steps) {
      step = {step.row * sums.rows.interleave(),
              step.column * sums.columns.interleave()};
    }
  }
  for (int row = 1; row < sums.rows.interleave(); row *= 2) {
    layout.element_steps.push_back({.row = row});
  }
  for (int column = 1; column < sums.columns.interleave(); column *= 2) {
    layout.element_steps.push_back({.column = column});
  }
  return layout;
}

// One thread's sums of `product`, by how far they lie from its first along the
// major side and the minor one.
std::map<std::pair<int, int>, Value> InMemoryOrder(const WarpSums& sums,
                                                   int product,
                                                   bool is_row_major) {
  std::map<std::pair<int, int>, Value> ordered;
  const int per_product = sums.rows.fragments() * sums.columns.fragments();
  for (int i = 0; i < per_product; ++i) {
    for (int element = 0; element < sums.layout.elements(); ++element) {
      const Place place = sums.layout.PlaceOf(0, element);
      const int row = sums.rows.RowOf(i / sums.columns.fragments(), place.row);
      const int column =
          sums.columns.RowOf(i % sums.columns.fragments(), place.column);
      ordered[is_row_major ? std::pair(row, column) : std::pair(column, row)] =
          LaneOf(sums.fragments[product * per_product + i], element);
    }
  }
  return ordered;
}

// `first` is the cell of the tile that takes the thread's first sum.
void StoreSums(KernelBuilder& b, const SwizzledTile& tile, const Cell& first,
               const WarpSums& sums, int product) {
  const Array& array = tile.array();
  const size_t widest = b.target().vector_bytes / ByteWidth(array.type);
  const auto ordered = InMemoryOrder(sums, product, tile.is_row_major());
  for (auto next = ordered.begin(); next != ordered.end();) {
    const auto [major, minor] = next->first;
    Values run;
    while (next != ordered.end() && run.size() < widest &&
           next->first == std::pair<int, int>(major, minor + run.size())) {
      run.push_back((next++)->second);
    }
    const Index lanes = b.Lanes(0, run.size()) + minor;
    const Index at = tile.Position(
        tile.is_row_major() ? Cell{first.row + major, first.column + lanes}
                            : Cell{first.row + lanes, first.column + major},
        product);
    if (run.size() * ByteWidth(array.type) >= kWordBytes) {
      StoreWords(b, array, at, ToWords(b, FromLanes(run), array.type));
    } else {
      b.Store(array, at, Convert(run[0], array.type, b.target()));
    }
  }
}

// Hands on what `tile` has of the result from `first_row` on.
void WriteTile(const FusionEmitter& fusion, FusionKernel& kernel,
               const Contraction& contraction, const BlockWork& work,
               const SwizzledTile& tile, const Index& first_row) {
  KernelBuilder& b = kernel.b;
  const KernelProblem& problem = contraction.problem;
  const int rows = tile.size().row;
  const int columns = tile.size().column;
  const int lanes = std::min(
      fusion.LanesFor(tile.is_row_major() ? std::gcd(columns, problem.n)
                                          : std::gcd(rows, problem.m)),
      b.target().vector_bytes / ByteWidth(tile.array().type));
  b.ForAcrossBlock(int64_t{rows} * columns, lanes, [&](const Index& at) {
    const Cell cell = tile.CellAt(at);
    const Index row = first_row + cell.row;
    const Index column = work.first_column + cell.column;
    b.If(Both(b.InRange(row, problem.m), b.InRange(column, problem.n)), [&] {
      Values sums;
      sums.reserve(problem.products);
      for (int i = 0; i < problem.products; ++i) {
        sums.push_back(b.Load(tile.array(), tile.Position(cell, i)));
      }
      contraction.Write(kernel, work, Confine(row, problem.m),
                        Confine(column, problem.n), sums, tile.array().type);
    });
  });
}

}  // namespace

void WriteThroughSharedMemory(const FusionEmitter& fusion, FusionKernel& kernel,
                              const Contraction& contraction,
                              const BlockWork& work, const MatrixTiles& tiles,
                              const Array& shared, const WarpSums& sums) {
  KernelBuilder& b = kernel.b;
  const int rows = contraction.config.tile_m / tiles.result_turns;
  const FragmentLayout layout = Interleaved(sums);
  const SwizzledTile tile({shared.start, tiles.result_type}, 0,
                          {rows, static_cast<int>(contraction.config.tile_n)},
                          !contraction.rows_are_minor, layout,
                          /*may_load_matrices=*/false);
  const Cell own = CellOf(b, layout);
  const Cell first = {sums.rows.first_row() % rows + own.row,
                      sums.columns.first_row() + own.column};
  b.For(tiles.result_turns, [&](const Index& turn) {
    b.If(b.InRange(sums.rows.first_row() / rows - turn, 1), [&] {
      for (int i = 0; i < contraction.problem.products; ++i) {
        StoreSums(b, tile, first, sums, i);
      }
    });
    b.Barrier();
    WriteTile(fusion, kernel, contraction, work, tile,
              work.first_row + turn * rows);
    if (tiles.result_turns > 1) b.Barrier();
  });
}

}  // namespace xla_gpu
