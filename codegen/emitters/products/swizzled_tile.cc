#include "codegen/emitters/products/swizzled_tile.h"

#include <algorithm>
#include <utility>

#include "codegen/kernel/words.h"

namespace xla_gpu {
namespace {

// The banks serve one such row of bytes at a time, in words.
constexpr int64_t kBankRowBytes = 128;
constexpr int64_t kVectorBytes = 16;

}  // namespace

// Each bit of a thread's number moves its access by a power of two. A step
// within a row of the banks changes the bank by itself. A longer one is made to
// flip a bit of the bank that no other step does.
SwizzledTile::SwizzledTile(Array array, int64_t first, Place size,
                           bool is_row_major, const FragmentLayout& fragments,
                           bool may_load_matrices)
    : array_(std::move(array)),
      first_(first),
      size_(size),
      is_row_major_(is_row_major) {
  const int bytes = ByteWidth(array_.type);
  const int64_t bank_row = kBankRowBytes / bytes;
  const std::vector<int64_t> steps =
      StepsServedTogether(fragments, may_load_matrices);
  int64_t bit = kVectorBytes / bytes;
  for (const int64_t step : steps) {
    if (step < bank_row) continue;
    while (bit < bank_row && std::ranges::count(steps, bit) != 0) bit *= 2;
    if (bit == bank_row) break;
    if (!flips_.empty() && flips_.back().from * flips_.back().values == step &&
        flips_.back().to * flips_.back().values == bit) {
      flips_.back().values *= 2;
    } else {
      flips_.push_back({step, bit, 2});
    }
    bit *= 2;
  }
}

std::vector<int64_t> SwizzledTile::StepsServedTogether(
    const FragmentLayout& fragments, bool by_matrices) const {
  const auto offset_of = [&](Place step) {
    return Offset({step.row, step.column}).constant();
  };
  if (by_matrices) {
    const int64_t pitch = is_row_major_ ? size_.column : size_.row;
    return {pitch, 2 * pitch, 4 * pitch};
  }
  const int bytes = ByteWidth(array_.type);
  int64_t lanes = 1;
  while (lanes * bytes < kVectorBytes &&
         std::ranges::count(fragments.element_steps, lanes, offset_of) != 0) {
    lanes *= 2;
  }
  std::vector<int64_t> steps;
  int64_t served = std::max<int64_t>(lanes * bytes, kWordBytes);
  for (const Place step : fragments.thread_steps) {
    if (served == kBankRowBytes) break;
    steps.push_back(offset_of(step));
    served *= 2;
  }
  return steps;
}

Index SwizzledTile::Offset(const Cell& cell) const {
  return is_row_major_ ? cell.row * size_.column + cell.column
                       : cell.column * size_.row + cell.row;
}

Cell SwizzledTile::CellAt(const Index& offset) const {
  return is_row_major_ ? Cell{offset / size_.column, offset % size_.column}
                       : Cell{offset % size_.row, offset / size_.row};
}

Index SwizzledTile::Position(const Cell& cell, const Index& stage) const {
  const Index offset = Offset(cell);
  Index mask;
  for (const auto& [from, to, values] : flips_) {
    mask = mask + offset / from % values * to;
  }
  return (offset ^ mask) + stage * (int64_t{size_.row} * size_.column) + first_;
}

Tile SwizzledTile::Stage(const Index& stage) const {
  return {array_,
          [this, stage](const Cell& cell) { return Position(cell, stage); }};
}

bool SwizzledTile::LoadsMatrices(const Target& target, ElementType type,
                                 bool k_is_minor) {
  return target.loads_matrices && (k_is_minor || ByteWidth(type) == 2);
}

}  // namespace xla_gpu
