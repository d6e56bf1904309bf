#include <algorithm>
#include <array>
#include <bit>

#include "base/integer_math.h"
#include "hlo/evaluator/operations.h"

// The ciphers are Threefry-2x32-20 and Philox-4x32-10, from Salmon et al.,
// "Parallel random numbers: as easy as 1, 2, 3". The state is a key and then a
// counter. Which word of which block goes to each element follows XLA.

namespace xla_gpu::evaluator {
namespace {

using Block = std::array<uint32_t, 4>;

uint32_t Low(uint64_t x) { return x; }
uint32_t High(uint64_t x) { return x >> 32; }

Block ThreeFry(uint64_t key, uint64_t counter) {
  constexpr int kRotations[] = {13, 15, 26, 6, 17, 29, 16, 24};
  const uint32_t keys[] = {Low(key), High(key),
                           Low(key) ^ High(key) ^ 0x1BD11BDA};
  uint32_t x = Low(counter) + keys[0];
  uint32_t y = High(counter) + keys[1];
  for (int round = 0; round < 20; ++round) {
    x += y;
    y = std::rotl(y, kRotations[round % 8]) ^ x;
    if (round % 4 == 3) {
      const int injection = round / 4 + 1;
      x += keys[injection % 3];
      y += keys[(injection + 1) % 3] + injection;
    }
  }
  return {x, y};
}

Block Philox(uint64_t key, uint64_t counter_low, uint64_t counter_high) {
  Block x = {Low(counter_low), High(counter_low), Low(counter_high),
             High(counter_high)};
  for (uint32_t round = 0; round < 10; ++round) {
    const uint64_t a = uint64_t{0xD2511F53} * x[0];
    const uint64_t b = uint64_t{0xCD9E8D57} * x[2];
    x = {High(b) ^ x[1] ^ (Low(key) + round * 0x9E3779B9U), Low(b),
         High(a) ^ x[3] ^ (High(key) + round * 0xBB67AE85U), Low(a)};
  }
  return x;
}

// Sets element `i` from item `item` of `block`: two words if it takes 64 bits,
// else the low bits of one.
void Store(const Block& block, int64_t item, Literal& bits, int64_t i) {
  const int width = BitWidth(bits.shape().type());
  bits.SetBits(i, width == 64
                      ? block[2 * item] | uint64_t{block[2 * item + 1]} << 32
                      : block[item] & ((uint64_t{1} << width) - 1));
}

// Fills `bits` and returns the number of blocks used. A block's two words go to
// neighbours along the first even dimension, or failing that the longest.
int64_t FillWithThreeFry(uint64_t key, uint64_t counter, Literal& bits) {
  const int64_t count = bits.shape().element_count();
  if (count <= 1 || BitWidth(bits.shape().type()) == 64) {
    for (int64_t i = 0; i < count; ++i) {
      Store(ThreeFry(key, counter + i), 0, bits, i);
    }
    return count;
  }
  const Dims& dims = bits.shape().dims();
  auto split = std::ranges::find_if(dims, [](int64_t n) { return n % 2 == 0; });
  if (split == dims.end()) split = std::ranges::max_element(dims);
  const int64_t size = *split;
  const int64_t pairs = CeilDiv(size, 2);
  const int64_t inner = Product({split + 1, dims.end()});
  for (int64_t i = 0; i < count; ++i) {
    const int64_t outer = i / inner / size;
    const int64_t along = i / inner % size;
    const int64_t block = (outer * pairs + along / 2) * inner + i % inner;
    Store(ThreeFry(key, counter + block), along % 2, bits, i);
  }
  return count / size * pairs;
}

}  // namespace

Literal RngBitGenerator(const Instruction& op, Values operands) {
  Literal state = operands[0];
  Literal bits(op.shape().elements()[1]);
  const uint64_t key = state.GetBits(0);
  const uint64_t counter = state.GetBits(1);
  if (op.attrs<RngBitGeneratorAttrs>().algorithm == RngAlgorithm::kThreeFry) {
    state.SetBits(1, counter + FillWithThreeFry(key, counter, bits));
    return Literal::Tuple({state, bits});
  }
  // Without a third word of state, the key is also the counter's upper half.
  const bool has_high = state.shape().dim(0) > 2;
  const uint64_t high = has_high ? state.GetBits(2) : key;
  const int64_t count = bits.shape().element_count();
  const int64_t per_block = BitWidth(bits.shape().type()) == 64 ? 2 : 4;
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t low = counter + i / per_block;
    Store(Philox(key, low, high + (low < counter)), i % per_block, bits, i);
  }
  const uint64_t next = counter + CeilDiv(count, per_block);
  state.SetBits(1, next);
  if (has_high) state.SetBits(2, high + (next < counter));
  return Literal::Tuple({state, bits});
}

}  // namespace xla_gpu::evaluator
