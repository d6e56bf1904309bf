#include "passes/canonical/expand_rng.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/integer_math.h"
#include "passes/rewrite.h"

// The ciphers are Threefry-2x32-20 and Philox-4x32-10, from Salmon et al.,
// "Parallel random numbers: as easy as 1, 2, 3".

namespace xla_gpu {
namespace {

using enum ElementType;

// An array of unsigned integers with operators, so that the ciphers read as
// they are published. A scalar operand is broadcast to the other's shape.
class Word {
 public:
  Word(HloBuilder& builder, Instruction* value)
      : builder_(&builder), value_(value) {}

  Instruction* value() const { return value_; }

  Word operator+(Word y) const { return Apply(Opcode::kAdd, y); }
  Word operator^(Word y) const { return Apply(Opcode::kXor, y); }
  Word operator|(Word y) const { return Apply(Opcode::kOr, y); }
  Word operator+(int64_t y) const { return *this + Constant(y); }
  Word operator^(int64_t y) const { return *this ^ Constant(y); }
  Word operator&(int64_t y) const { return Apply(Opcode::kAnd, Constant(y)); }
  Word operator*(int64_t y) const {
    return Apply(Opcode::kMultiply, Constant(y));
  }
  Word operator<<(int y) const {
    return Apply(Opcode::kShiftLeft, Constant(y));
  }
  Word operator>>(int y) const {
    return Apply(Opcode::kShiftRightLogical, Constant(y));
  }

  Word To(ElementType type) const {
    return With(builder_->Convert(value_, type));
  }
  Word Low() const { return To(kU32); }
  Word High() const { return (*this >> 32).To(kU32); }

  // 1 if this, a sum of `addend` and something, has wrapped round; else 0.
  Word CarryOver(Word addend) const {
    return With(builder_->Compare(Comparison::kLt, value_, Spread(addend)))
        .To(kU64);
  }

  // `odd` where the lowest bit of this is set, and `even` elsewhere.
  Word Choose(Word even, Word odd) const {
    return With(builder_->Select((*this & 1).To(kPred).value_, Spread(odd),
                                 Spread(even)));
  }

 private:
  Word With(Instruction* value) const { return {*builder_, value}; }
  Word Constant(int64_t y) const {
    return With(
        builder_->Constant(Literal::IntScalar(value_->shape().type(), y)));
  }
  Instruction* Spread(Word y) const {
    if (y.value_->shape().rank() > 0) return y.value_;
    return builder_->Broadcast(y.value_, value_->shape().dims(), {});
  }
  Word Apply(Opcode opcode, Word y) const {
    return With(builder_->Binary(opcode, y.Spread(*this), Spread(y)));
  }

  HloBuilder* builder_;
  Instruction* value_;
};

std::vector<Word> ThreeFry(Word key, Word counter) {
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  const Word low = key.Low();
  const Word high = key.High();
  const Word keys[] = {low, high, low ^ high ^ 0x1BD11BDA};
  Word x = counter.Low() + keys[0];
  Word y = counter.High() + keys[1];
  for (int round = 0; round < 20; ++round) {
    const int rotation = kRotations[round % 8];
    x = x + y;
    y = (y << rotation | y >> (32 - rotation)) ^ x;
    if (round % 4 == 3) {
      const int injection = round / 4 + 1;
      x = x + keys[injection % 3];
      y = y + (keys[(injection + 1) % 3] + injection);
    }
  }
  return {x, y};
}

std::vector<Word> Philox(Word key, Word counter_low, Word counter_high) {
  std::vector<Word> x = {counter_low.Low(), counter_low.High(),
                         counter_high.Low(), counter_high.High()};
  Word key_low = key.Low();
  Word key_high = key.High();
  for (int round = 0; round < 10; ++round) {
    const Word a = x[0].To(kU64) * 0xD2511F53;
    const Word b = x[2].To(kU64) * 0xCD9E8D57;
    x = {b.High() ^ x[1] ^ key_low, b.Low(), a.High() ^ x[3] ^ key_high,
         a.Low()};
    key_low = key_low + 0x9E3779B9;
    key_high = key_high + 0xBB67AE85;
  }
  return x;
}

Word Pair(Word low, Word high) { return low.To(kU64) | high.To(kU64) << 32; }

// Fills an array of `shape` from a state of a key and a counter, and advances
// the counter. The bits have as many elements, under any dimensions.
Word ThreeFryBits(HloBuilder& builder, const Shape& shape,
                  std::vector<Word>& state) {
  const Word counter = state[1];
  const int64_t count = shape.element_count();
  if (count <= 1 || BitWidth(shape.type()) == 64) {
    const Word position(builder, builder.Iota(Shape(kU64, {count}), 0));
    const std::vector<Word> x = ThreeFry(state[0], position + counter);
    state[1] = counter + count;
    return Pair(x[0], x[1]);
  }
  // XLA gives the two words of a block to neighbours along the first even
  // dimension, or failing that the longest.
  const Dims& dims = shape.dims();
  auto split = std::ranges::find_if(dims, [](int64_t n) { return n % 2 == 0; });
  if (split == dims.end()) split = std::ranges::max_element(dims);
  const int64_t pairs = CeilDiv(*split, 2);
  const Shape view(kU64, {Product({dims.begin(), split}), *split,
                          Product({split + 1, dims.end()})});
  const auto index = [&](int d) {
    return Word(builder, builder.Iota(view, d));
  };
  const Word along = index(1);
  const Word block = (index(0) * pairs + (along >> 1)) * view.dim(2) + index(2);
  const std::vector<Word> x = ThreeFry(state[0], block + counter);
  state[1] = counter + count / *split * pairs;
  return along.Choose(x[0], x[1]);
}

// Likewise. Without a third word of state, the key is also the counter's upper
// half.
Word PhiloxBits(HloBuilder& builder, const Shape& shape,
                std::vector<Word>& state) {
  const Word counter = state[1];
  const bool is_wide = BitWidth(shape.type()) == 64;
  const int64_t count = shape.element_count();
  const Word position(builder, builder.Iota(Shape(kU64, {count}), 0));
  const Word low = (position >> (is_wide ? 1 : 2)) + counter;
  const Word high = low.CarryOver(counter) + state[state.size() > 2 ? 2 : 0];
  const std::vector<Word> x = Philox(state[0], low, high);
  state[1] = counter + CeilDiv(count, is_wide ? 2 : 4);
  if (state.size() > 2) state[2] = state[2] + state[1].CarryOver(counter);
  if (is_wide) return position.Choose(Pair(x[0], x[1]), Pair(x[2], x[3]));
  const Word first = position.Choose(x[0], x[1]);
  const Word second = position.Choose(x[2], x[3]);
  return (position >> 1).Choose(first, second);
}

// An element of `type` from the low bits of each word.
Instruction* Truncate(HloBuilder& builder, Word bits, ElementType type) {
  if (IsInteger(type)) return bits.To(type).value();
  Instruction* x =
      bits.To(IntegerType(BitWidth(type), /*is_signed=*/false)).value();
  return builder.Add(Opcode::kBitcastConvert, x->shape().WithType(type), {x});
}

Instruction* Expand(Instruction& op) {
  if (op.opcode() != Opcode::kRngBitGenerator) return nullptr;
  HloBuilder builder(op);
  std::vector<Word> state;
  state.reserve(op.operand(0)->shape().dim(0));
  for (int64_t i = 0; i < op.operand(0)->shape().dim(0); ++i) {
    state.emplace_back(
        builder,
        builder.Reshape(builder.SliceInDim(op.operand(0), 0, i, i + 1), {}));
  }
  const Shape& shape = op.shape().elements()[1];
  const Word bits =
      op.attrs<RngBitGeneratorAttrs>().algorithm == RngAlgorithm::kThreeFry
          ? ThreeFryBits(builder, shape, state)
          : PhiloxBits(builder, shape, state);
  Instruction* values =
      builder.Reshape(Truncate(builder, bits, shape.type()), shape.dims());
  std::vector<Instruction*> parts;
  parts.reserve(state.size());
  for (Word word : state) parts.push_back(builder.Reshape(word.value(), {1}));
  return builder.Tuple({builder.Concatenate(parts, 0), values});
}

absl::StatusOr<bool> Run(Module& module, PassContext&) {
  return RewriteInstructions(module, Expand);
}

}  // namespace

const Pass kExpandRngPass = {
    "expand-rng", "Turn rng-bit-generator into integer arithmetic", Run};

}  // namespace xla_gpu
