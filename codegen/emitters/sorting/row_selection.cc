#include "codegen/emitters/sorting/row_selection.h"

#include <algorithm>
#include <cstdint>

#include "base/integer_math.h"
#include "codegen/emitters/sorting/block_tools.h"
#include "codegen/emitters/sorting/candidates.h"
#include "codegen/emitters/sorting/selection_tile.h"

namespace xla_gpu {
namespace {

using enum ElementType;

constexpr int kDigitBitsInRow = 11;

class RowSelection {
 public:
  RowSelection(FusionEmitter& fusion, const SortProblem& input)
      : fusion_(fusion),
        key_(input.keys[0]),
        digit_bits_(std::min(kDigitBitsInRow, BitWidth(key_.type))),
        tile_(TileThatFits(
            fusion.target(),
            4 * (ByteWidth(OrderedKeyType(key_)) + ByteWidth(kU16)))),
        tiles_(CeilDiv(input.length, tile_)),
        input_(input),
        survivors_(Candidates(fusion, input, input.length)),
        best_(Candidates(fusion, input, input.kept)),
        survivor_counts_(
            FusionArray::NewScratch(fusion, kU32, input.rows * tiles_)),
        thresholds_(FusionArray::NewScratch(fusion, OrderedKeyType(key_),
                                            input.rows * Threshold::kWords)),
        state_(FusionArray::NewScratch(fusion, LookBack::WordType(input.length),
                                       StateWords())) {}

  const SortProblem& best() const { return best_; }

  void Emit() const {
    fusion_.Launch(AddClearingKernel(fusion_, state_, StateWords()));
    fusion_.Launch(AddKernel(tiles_, &RowSelection::CountFirstDigit));
    const int narrow = AddKernel(1, &RowSelection::Narrow, /*scalar_count=*/1);
    fusion_.Launch(narrow, {0});
    fusion_.Launch(AddKernel(tiles_, &RowSelection::KeepSurvivors));
    if (const int digits = CeilDiv(key_.bits, digit_bits_); digits > 1) {
      const int count =
          AddKernel(tiles_, &RowSelection::CountLaterDigit, /*scalar_count=*/1);
      for (int digit = 1; digit < digits; ++digit) {
        fusion_.Launch(count, {digit});
        fusion_.Launch(narrow, {digit});
      }
    }
    fusion_.Launch(AddKernel(tiles_, &RowSelection::KeepBest));
  }

 private:
  // Tiles look back for these.
  enum Count : uint8_t { kChosen, kTies, kCounts };

  // The state is each row's histogram, then its look-back words, then a ticket.
  Index LookBackAt(const Index& row) const {
    return row * (tiles_ * kCounts) + (input_.rows << digit_bits_);
  }
  int64_t StateWords() const { return LookBackAt(input_.rows).constant() + 1; }

  int AddKernel(int64_t blocks_per_row,
                void (RowSelection::*build)(FusionKernel&) const,
                int scalar_count = 0) const {
    return fusion_.AddKernel(
        input_.rows * blocks_per_row, fusion_.target().threads_per_block,
        [&](FusionKernel& kernel) { (this->*build)(kernel); }, scalar_count);
  }

  RowPiece PieceOf(FusionKernel& kernel, const SortProblem& from,
                   const Index& tile) const {
    return {kernel, from, tile % input_.rows, tile / input_.rows, tile_};
  }

  SelectionTile LoadInput(const RowPiece& piece) const {
    return piece.Load(piece.WholeCount(), LanesForKeys(fusion_, input_, tile_));
  }

  SelectionTile LoadSurvivors(const RowPiece& piece, const Index& tile) const {
    return piece.Load(
        piece.kernel.b.Load(survivor_counts_.In(piece.kernel), tile), 1);
  }

  Threshold ThresholdOf(FusionKernel& kernel, const Index& row) const {
    return Threshold::Load(kernel.b, thresholds_.In(kernel),
                           row * Threshold::kWords);
  }

  Threshold InitialThreshold(KernelBuilder& b) const {
    return Threshold::Initial(b, OrderedKeyType(key_),
                              b.Int(kS64, input_.kept));
  }

  void AddToHistogram(const RowPiece& piece, SelectionTile tile,
                      const Threshold& threshold, const Value& digit) const {
    KernelBuilder& b = piece.kernel.b;
    const Histogram own{.counts = b.Shared(kU32, int64_t{1} << digit_bits_),
                        .digit_bits = digit_bits_,
                        .shift = ShiftOf(digit, digit_bits_, key_)};
    own.Clear(b);
    b.Barrier();
    tile.CountTies(threshold, own);
    b.Barrier();
    b.ForAcrossBlock(own.bins(), 1, [&](const Index& bin) {
      const Value count = b.Load(own.counts, bin);
      b.If(count != 0, [&] {
        b.AtomicUpdate(Atomic::kAdd, state_.In(piece.kernel),
                       piece.row * own.bins() + bin, count);
      });
    });
  }

  void CountFirstDigit(FusionKernel& kernel) const {
    KernelBuilder& b = kernel.b;
    const RowPiece piece = PieceOf(kernel, input_, b.block());
    AddToHistogram(piece, LoadInput(piece), InitialThreshold(b),
                   b.Int(kS64, 0));
    b.If(b.InRange(piece.first + b.thread(), 1), [&] {
      InitialThreshold(b).Store(b, thresholds_.In(kernel),
                                piece.row * Threshold::kWords);
    });
  }

  void CountLaterDigit(FusionKernel& kernel) const {
    KernelBuilder& b = kernel.b;
    const RowPiece piece = PieceOf(kernel, survivors_, b.block());
    const Threshold threshold = ThresholdOf(kernel, piece.row);
    b.If(threshold.is_settled == 0, [&] {
      AddToHistogram(piece, LoadSurvivors(piece, b.block()), threshold,
                     b.ScalarArgument(0));
    });
  }

  void Narrow(FusionKernel& kernel) const {
    KernelBuilder& b = kernel.b;
    const Histogram histogram{
        state_.In(kernel), b.block() * (int64_t{1} << digit_bits_), digit_bits_,
        ShiftOf(b.ScalarArgument(0), digit_bits_, key_)};
    const Threshold threshold = ThresholdOf(kernel, b.block());
    b.If(threshold.is_settled == 0, [&] {
      histogram.Narrow(b, threshold, thresholds_.In(kernel),
                       b.block() * Threshold::kWords);
    });
  }

  // Each tile's survivors stay at the start of its own part of the row.
  void KeepSurvivors(FusionKernel& kernel) const {
    KernelBuilder& b = kernel.b;
    const RowPiece piece = PieceOf(kernel, input_, b.block());
    SelectionTile tile = LoadInput(piece);
    b.Barrier();
    tile.Compact(
        ThresholdOf(kernel, piece.row), tile_,
        [&](const Value& chosen, const Value& ties) {
          b.If(b.InRange(b.thread(), 1), [&] {
            b.Store(survivor_counts_.In(kernel), b.block(), chosen + ties);
          });
          return ties;
        },
        [&](const Index& number, const Index& slot, const Value& ordered) {
          piece.Keep(survivors_, piece.first + number, slot, ordered);
        });
  }

  void KeepBest(FusionKernel& kernel) const {
    KernelBuilder& b = kernel.b;
    const Array state = state_.In(kernel);
    const Index ticket =
        LookBack::TakeTicket(b, state, StateWords() - 1, input_.rows * tiles_);
    const RowPiece piece = PieceOf(kernel, survivors_, ticket);
    const Value zero = b.Int(kS64, 0);
    const LookBack look_back(b, state, LookBackAt(piece.row), kCounts,
                             ticket / input_.rows, zero);
    const Threshold threshold = ThresholdOf(kernel, piece.row);
    const Array before = b.Shared(kS64, kCounts);
    SelectionTile tile = LoadSurvivors(piece, ticket);
    b.Barrier();
    Index first_kept;
    tile.Compact(
        threshold, tile_,
        [&](const Value& chosen, const Value& ties) {
          b.ForAcrossBlock(kCounts, 1, [&](const Index& which) {
            const Value count =
                Select(b.Compute(which) == kChosen, chosen, ties);
            look_back.Publish(which, count);
            b.Store(before, which,
                    Cast(look_back.SumBefore(which, count, zero), kS64));
          });
          b.Barrier();
          const Value wanted = Cast(threshold.wanted, kS64);
          const Value earlier_ties = Min(b.Load(before, kTies), wanted);
          first_kept = b.AsIndex(b.Load(before, kChosen) + earlier_ties,
                                 best_.length + 1);
          return wanted - earlier_ties;
        },
        [&](const Index& number, const Index& slot, const Value& ordered) {
          piece.Keep(best_, first_kept + number, slot, ordered);
        });
  }

  FusionEmitter& fusion_;
  SortKey key_;
  int digit_bits_;
  int64_t tile_;
  int64_t tiles_;
  SortProblem input_;
  SortProblem survivors_;
  SortProblem best_;
  FusionArray survivor_counts_;
  FusionArray thresholds_;
  FusionArray state_;
};

}  // namespace

EmitKernels PlanSelectionInRows(FusionEmitter& fusion, SortProblem& problem) {
  const RowSelection selection(fusion, problem);
  problem = selection.best();
  return [selection] { selection.Emit(); };
}

}  // namespace xla_gpu
