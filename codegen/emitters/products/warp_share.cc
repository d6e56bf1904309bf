#include "codegen/emitters/products/warp_share.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "codegen/emitters/products/swizzled_tile.h"
#include "codegen/kernel/words.h"

namespace xla_gpu {
namespace {

constexpr int kMostInterleaved = 4;

// These take two words as the rows of squares of side two, and transpose them.
void CrossHalves(Value& upper, Value& lower) {
  const Values halves = {Bitcast(upper, ElementType::kU16),
                         Bitcast(lower, ElementType::kU16)};
  upper = Bitcast(FromLanes(LaneOf(halves, 0)), ElementType::kU32);
  lower = Bitcast(FromLanes(LaneOf(halves, 1)), ElementType::kU32);
}

void CrossBytes(Value& upper, Value& lower) {
  constexpr int64_t kEven = 0x00ff00ff;
  const Value evens = (upper & kEven) | ((lower & kEven) << 8);
  lower = ((upper >> 8) & kEven) | (lower & (kEven << 8));
  upper = evens;
}

// Of a square whose one, two or four rows are each a word.
Values Transposed(Values words) {
  const size_t half = words.size() / 2;
  for (size_t i = 0; i < half; ++i) CrossHalves(words[i], words[i + half]);
  if (words.size() == 4) {
    CrossBytes(words[0], words[1]);
    CrossBytes(words[2], words[3]);
  }
  return words;
}

}  // namespace

WarpShare::WarpShare(const Target& target, FragmentLayout layout,
                     ElementType type, bool k_is_minor, int rows,
                     Index first_row)
    : layout_(std::move(layout)),
      rows_of_fragment_(layout_.Size().row),
      fragments_(rows / rows_of_fragment_),
      loads_matrices_(SwizzledTile::LoadsMatrices(target, type, k_is_minor)),
      first_row_(std::move(first_row)) {
  const int lanes = std::min(fragments_, kMostInterleaved);
  if (!k_is_minor && !loads_matrices_ &&
      lanes * ByteWidth(type) >= kWordBytes) {
    interleave_ = lanes;
  }
}

int WarpShare::RowOf(int fragment, int row) const {
  return (fragment / interleave_ * rows_of_fragment_ + row) * interleave_ +
         fragment % interleave_;
}

FragmentLayout WarpShare::Accesses() const {
  FragmentLayout accesses = layout_;
  for (auto* steps : {&accesses.thread_steps, &accesses.element_steps}) {
    for (FragmentLayout::Place& step : *steps) step.row *= interleave_;
  }
  for (int row = 1; row < interleave_; row *= 2) {
    accesses.element_steps.push_back({.row = row});
  }
  return accesses;
}

Values WarpShare::Load(KernelBuilder& b, const Tile& tile, int first_k) const {
  if (interleave_ == 1) {
    return LoadFragments(b, layout_, tile, {first_row_, first_k}, fragments_,
                         {.row = rows_of_fragment_});
  }
  Values fragments;
  for (int i = 0; i < fragments_; i += interleave_) {
    LoadInterleaved(b, tile, i, first_k, fragments);
  }
  return fragments;
}

void WarpShare::LoadInterleaved(KernelBuilder& b, const Tile& tile,
                                int fragment, int first_k,
                                Values& fragments) const {
  const int per_word = kWordBytes / ByteWidth(tile.array.type);
  std::vector<Values> words(interleave_);
  for (int first = 0; first < layout_.elements(); first += per_word) {
    Values vectors;
    for (int element = first; element < first + per_word; ++element) {
      const Cell cell = CellOf(b, layout_, element);
      const Index rows =
          first_row_ + RowOf(fragment, 0) + b.Lanes(cell.row, interleave_);
      vectors.push_back(LoadWords(
          b, tile.array, tile.position({rows, cell.column + first_k})));
    }
    for (int row = 0; row < interleave_; row += per_word) {
      const Values square = Transposed(LaneOf(vectors, row / per_word));
      for (int i = 0; i < per_word; ++i) words[row + i].push_back(square[i]);
    }
  }
  for (const Values& own : words) fragments.push_back(FromLanes(own));
}

}  // namespace xla_gpu
