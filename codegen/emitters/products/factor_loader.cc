#include "codegen/emitters/products/factor_loader.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/integer_math.h"
#include "codegen/kernel/float_formats.h"
#include "codegen/kernel/words.h"

namespace xla_gpu {
namespace {

using enum ElementType;

int64_t NumberOf(const Instruction& parameter) {
  return parameter.attrs<ParameterAttrs>().number;
}

// Whether `at` is some whole words of `array`.
bool IsWords(const Array& array, const Index& at) {
  return IsWholeVector(at) && at.lanes() * ByteWidth(array.type) >= kWordBytes;
}

}  // namespace

FactorLoader::FactorLoader(const FusionEmitter& fusion, FusionKernel& kernel,
                           const Factor& factor, const BlockWork& work,
                           Index first_outer, const SwizzledTile& tile,
                           bool may_use_background, int spare_registers)
    : operands_(kernel.operands),
      b_(kernel.b),
      elements_(b_, fusion.body()),
      factor_(factor),
      work_(work),
      first_outer_(std::move(first_outer)),
      tile_(tile) {
  for (const Instruction* parameter : fusion.body().parameters()) {
    elements_.Bind(parameter, [this, parameter](const Index& at) {
      return Values{FromBits(Load({NumberOf(*parameter), at}),
                             parameter->shape().type())};
    });
  }
  // Any step stands for them all.
  const Index step =
      work.steps == 1 ? 0 : b_.AsIndex(b_.Int(kS32, 0), work.steps);
  const int bytes = ByteWidth(tile.array().type);
  const int widest =
      std::min(b_.target().vector_bytes / bytes,
               tile.is_row_major() ? tile.size().column : tile.size().row);
  lanes_ = widest;
  while (lanes_ * bytes >= kWordBytes && !MovesWholeVectors(PieceAt(step, 0))) {
    lanes_ /= 2;
  }
  // What must be gathered is at least stored in one go.
  const bool is_gathered = lanes_ * bytes < kWordBytes;
  if (is_gathered) lanes_ = widest;

  const Piece piece = PieceAt(step, 0);
  const auto [source, at] =
      elements_.Trace(factor.operand, piece.element.position);
  is_plain_ = source->opcode() == Opcode::kParameter &&
              source->shape().type() == tile.array().type;
  if (may_use_background && is_plain_ && !is_gathered && at.lanes() == lanes_) {
    route_ = Route::kBackground;
  } else if (pieces() * RegistersFor(piece) <= spare_registers) {
    route_ = Route::kRegisters;
  }
}

void FactorLoader::StartCopies(const Index& step, const Index& stage, int share,
                               int shares) {
  if (step.min() >= work_.steps) return;
  // A copy that is not wanted reads nothing, and needs no branch.
  const Value is_wanted = b_.InRange(step, work_.steps);
  for (int64_t i = CeilDiv(share * pieces(), shares);
       i < CeilDiv((share + 1) * pieces(), shares); ++i) {
    const Piece piece = PieceAt(step, i);
    const ElementEmitter::Element source =
        elements_.Trace(factor_.operand, piece.element.position);
    const Index to = tile_.Position(piece.cell, stage);
    IfOwned(i, [&] {
      // A piece that lies wholly past an edge has one position for all lanes.
      if (source.at.lanes() != lanes_) {
        return StoreWords(b_, tile_.array(), to, WordsOf(piece));
      }
      StartCopy(b_, tile_.array(), to, operands_[NumberOf(*source.instruction)],
                source.at, Both(is_wanted, piece.element.exists));
    });
  }
}

void FactorLoader::Fetch(const Index& step) {
  for (int64_t i = 0; route_ == Route::kRegisters && i < pieces(); ++i) {
    for (const Read& read : ReadsOf(PieceAt(step, i).element.position)) {
      fetched_.emplace(read, Load(read));
    }
  }
}

void FactorLoader::Store(const Index& step, const Index& stage) {
  const auto store = [&](const Index& i) {
    const Piece piece = PieceAt(step, i);
    const Value words = WordsOf(piece);
    IfOwned(i, [&] {
      StoreWords(b_, tile_.array(), tile_.Position(piece.cell, stage), words);
    });
  };
  // A thread's loads are all in flight together only if it is unrolled.
  if (route_ == Route::kRegisters && (is_plain_ || !fetched_.empty())) {
    b_.Unrolled(pieces(), store);
  } else {
    b_.If(b_.InRange(step, work_.steps), [&] { b_.For(pieces(), store); });
  }
  fetched_.clear();
}

int64_t FactorLoader::vectors() const {
  return int64_t{tile_.size().row} * tile_.size().column / lanes_;
}

int64_t FactorLoader::pieces() const {
  return CeilDiv(vectors(), b_.threads());
}

FactorLoader::Piece FactorLoader::PieceAt(const Index& step,
                                          const Index& piece) const {
  const Index at =
      b_.Lanes((piece * b_.threads() + b_.thread()) % vectors(), lanes_);
  const Cell cell = tile_.CellAt(at);
  const Index first_depth =
      work_.first_depth + Confine(step, work_.steps) * tile_.size().column;
  return {cell, factor_.At(b_, work_.batch, first_outer_ + cell.row,
                           first_depth + cell.column)};
}

void FactorLoader::IfOwned(const Index& piece, absl::FunctionRef<void()> body) {
  b_.If(b_.InRange(piece * b_.threads() + b_.thread(), vectors()), body);
}

std::vector<FactorLoader::Read> FactorLoader::ReadsOf(const Index& position) {
  std::vector<Read> reads;
  std::set<std::pair<int64_t, Index>> seen;
  std::vector<ElementEmitter::Element> pending = {{factor_.operand, position}};
  while (!pending.empty()) {
    const auto [x, at] =
        elements_.Trace(pending.back().instruction, pending.back().at);
    pending.pop_back();
    if (!seen.emplace(x->id(), at).second) continue;
    if (x->opcode() == Opcode::kParameter) reads.push_back({NumberOf(*x), at});
    if (!IsElementwise(x->opcode())) continue;
    for (const Instruction* operand : x->operands()) {
      pending.push_back({operand, at});
    }
  }
  return reads;
}

bool FactorLoader::MovesWholeVectors(const Piece& piece) {
  return piece.element.exists.lanes == 1 &&
         std::ranges::all_of(ReadsOf(piece.element.position), IsWholeVector,
                             &Read::at);
}

int64_t FactorLoader::RegistersFor(const Piece& piece) {
  int64_t registers = 0;
  for (const auto& [operand, at] : ReadsOf(piece.element.position)) {
    const int64_t bytes = ByteWidth(operands_[operand].type);
    registers += IsWholeVector(at) ? CeilDiv(at.lanes() * bytes, kWordBytes)
                                   : at.lanes() * CeilDiv(bytes, kWordBytes);
  }
  return registers;
}

// As words if it can be, since those need no work until they are used.
Value FactorLoader::Load(const Read& read) const {
  if (const auto found = fetched_.find(read); found != fetched_.end()) {
    return found->second;
  }
  const Array& array = operands_[read.operand];
  return IsWords(array, read.at) ? LoadWords(b_, array, read.at)
                                 : b_.Load(BitsOf(array), read.at);
}

Value FactorLoader::WordsOf(const Piece& piece) {
  const auto& [position, exists] = piece.element;
  const ElementType type = tile_.array().type;
  Value stored;
  if (is_plain_) {
    const auto [source, at] = elements_.Trace(factor_.operand, position);
    stored = Load({NumberOf(*source), at});
  } else {
    // The tile's type holds the factor exactly.
    stored = Encode(
        Cast(elements_.Emit(factor_.operand, position), RegisterType(type)),
        type);
  }
  const Value lanes = Widen(Bitcast(stored, BitsType(type)), lanes_);
  return exists.lanes == 1 ? Select(exists, Bitcast(lanes, kU32), 0)
                           : Bitcast(Select(exists, lanes, 0), kU32);
}

}  // namespace xla_gpu
