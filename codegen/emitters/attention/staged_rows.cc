#include "codegen/emitters/attention/staged_rows.h"

#include <numeric>
#include <utility>

#include "base/integer_math.h"
#include "codegen/emitters/attention/views.h"
#include "codegen/kernel/float_formats.h"
#include "codegen/kernel/words.h"

namespace xla_gpu {
namespace {

// A thread transposes so many rows in its registers, to store them together.
constexpr int kTransposedRows = 4;
// More would take too much code, and too many registers.
constexpr int64_t kMostUnrolledLoads = 16;

}  // namespace

StagedRows::StagedRows(QueryBlock& block, const Instruction& source, Form form,
                       Array memory)
    : block_(block),
      b_(block.b),
      source_(source),
      form_(form),
      memory_(std::move(memory)),
      lanes_(std::gcd(source.shape().dim(2),
                      b_.target().vector_bytes / ByteWidth(memory_.type))),
      piece_rows_(form.is_transposed ? kTransposedRows : 1),
      rounds_(CeilDiv(PieceCount(piece_rows_), b_.threads())) {
  if (lanes_ * ByteWidth(memory_.type) >= 4 &&
      (CopiesInBackground() || rounds_ * piece_rows_ <= kMostUnrolledLoads)) {
    array_ = AsArray(block.kernel, &source);
  }
}

Tile StagedRows::TileAt(const Index& slot) const {
  return {memory_, [start = slot * form_.tile.size(), pitch = form_.tile.pitch,
                    is_transposed = form_.is_transposed](const Cell& cell) {
            return start + (is_transposed ? cell.column * pitch + cell.row
                                          : cell.row * pitch + cell.column);
          }};
}

bool StagedRows::CopiesInBackground() const {
  return b_.target().copies_asynchronously && !form_.is_transposed;
}

int64_t StagedRows::PieceCount(int rows) const {
  return form_.rows / rows * (form_.width / lanes_);
}

// Neighbouring threads store to neighbouring places.
StagedRows::Piece StagedRows::PieceAt(const Index& number, int rows) const {
  if (rows == 1) {
    const int64_t across = form_.width / lanes_;
    return {number / across, b_.Lanes(number % across, lanes_)};
  }
  const int64_t down = form_.rows / rows;
  return {number % down * rows, b_.Lanes(number / down, lanes_)};
}

Index StagedRows::PieceOfThread(int64_t round) const {
  return b_.thread() + round * b_.threads();
}

Index StagedRows::SourceAt(const Index& row, const Index& features,
                           Value& exists) const {
  const Dims& sizes = source_.shape().dims();
  exists = Both(b_.InRange(row, sizes[1]), b_.InRange(features, sizes[2]));
  const Index vector = Confine(features / lanes_, sizes[2] / lanes_);
  return Linearize(Coordinates{block_.batch, Confine(row, sizes[1]),
                               b_.Lanes(vector, lanes_)},
                   sizes);
}

void StagedRows::Fill(const Index& first, const Index& slot) {
  b_.ForAcrossBlock(PieceCount(1), 1, [&](const Index& number) {
    const Piece piece = PieceAt(number, 1);
    Value exists;
    const Index at = SourceAt(first + piece.row, piece.features, exists);
    b_.Store(memory_, TileAt(slot).position({piece.row, piece.features}),
             Select(exists, block_.kernel.elements.Emit(&source_, at), 0));
  });
}

void StagedRows::Start(const Index& first, const Index& slot,
                       const Value& is_wanted) {
  if (!array_) return b_.If(is_wanted, [&] { Fill(first, slot); });
  const Array& array = *array_;
  const int64_t count = PieceCount(piece_rows_);
  Value exists;
  if (CopiesInBackground()) {
    const auto copy = [&](const Index& number) {
      const Piece piece = PieceAt(number, 1);
      const Index at = SourceAt(first + piece.row, piece.features, exists);
      StartCopy(b_, memory_, TileAt(slot).position({piece.row, piece.features}),
                array, at, exists);
    };
    b_.If(is_wanted, [&] {
      if (rounds_ > kMostUnrolledLoads)
        return b_.ForAcrossBlock(count, 1, copy);
      for (int64_t round = 0; round < rounds_; ++round) {
        b_.IfBelow(PieceOfThread(round), count, copy);
      }
    });
    return CommitCopies(b_);
  }
  slot_ = slot;
  for (int64_t round = 0; round < rounds_; ++round) {
    const Piece piece =
        PieceAt(Confine(PieceOfThread(round), count), piece_rows_);
    for (int row = 0; row < piece_rows_; ++row) {
      const Index at =
          SourceAt(first + piece.row + row, piece.features, exists);
      in_flight_.push_back(LoadWords(b_, array, at, exists));
    }
  }
}

void StagedRows::Finish() {
  const Values words = std::exchange(in_flight_, {});
  for (int64_t round = 0; round * piece_rows_ < std::ssize(words); ++round) {
    b_.IfBelow(
        PieceOfThread(round), PieceCount(piece_rows_),
        [&](const Index& number) {
          Deposit(PieceAt(number, piece_rows_),
                  std::span(words).subspan(round * piece_rows_, piece_rows_));
        });
  }
}

void StagedRows::Deposit(const Piece& piece, std::span<const Value> words) {
  const Tile tile = TileAt(slot_);
  if (!form_.is_transposed) {
    return StoreWords(b_, memory_, tile.position({piece.row, piece.features}),
                      words[0]);
  }
  Values rows;
  for (const Value& row : words) {
    rows.push_back(Bitcast(row, BitsType(memory_.type)));
  }
  const Index first_feature = SplitLanes(piece.features).base;
  for (int lane = 0; lane < lanes_; ++lane) {
    StoreWords(b_, memory_,
               tile.position({piece.row + b_.Lanes(0, piece_rows_),
                              first_feature + lane}),
               Bitcast(FromLanes(LaneOf(rows, lane)), ElementType::kU32));
  }
}

}  // namespace xla_gpu
