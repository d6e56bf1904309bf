#ifndef XLA_GPU_TESTS_RANDOM_PROGRAM_DICE_H_
#define XLA_GPU_TESTS_RANDOM_PROGRAM_DICE_H_

#include <cstdint>
#include <initializer_list>
#include <random>

#include "hlo/literal.h"
#include "hlo/shape.h"

namespace xla_gpu::random_program {

// Roughly the most elements of an array, which keeps the evaluator quick.
inline constexpr int64_t kMaxElements = 20000;
// The largest magnitude in `Dice::Small`. Every float type holds it exactly.
inline constexpr int kSmallBound = 4;

// Seeded choices, the same with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : random_(seed) {}

  int64_t Between(int64_t low, int64_t high);  // Both included.
  bool Chance(int percent) { return Between(0, 99) < percent; }
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Between(0, choices.size() - 1)];
  }
  Dims Shuffled(Dims values);
  // `count` different numbers below `limit`, in any order or ascending.
  Dims Some(int64_t count, int64_t limit);
  Dims SomeSorted(int64_t count, int64_t limit);

  ElementType Type();
  ElementType NumberType();  // Not pred.
  ElementType IndexType();
  // Mostly small; sometimes 0, 1, or near the sizes of warps and blocks.
  int64_t Size(int64_t limit);
  Dims Sizes(int64_t rank, int64_t max_elements = kMaxElements);

  // Whole numbers up to `kSmallBound`.
  Literal Small(const Shape& shape);
  // The same, with some NaNs, infinities and negative zeros.
  Literal Special(const Shape& shape);
  // With fractions, extremes, NaNs and infinities.
  Literal Wild(const Shape& shape);
  // Mostly from 0 to `limit`, and sometimes just or far outside.
  Literal Indices(const Shape& shape, int64_t limit);

 private:
  std::mt19937_64 random_;
};

}  // namespace xla_gpu::random_program

#endif  // XLA_GPU_TESTS_RANDOM_PROGRAM_DICE_H_
