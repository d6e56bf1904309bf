#include "tests/random_program/dice.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/float_codec.h"

namespace xla_gpu::random_program {

namespace {

using enum ElementType;
using Limits = std::numeric_limits<double>;

Shape PartsOf(const Shape& complex) {
  return Shape(PartType(complex.type()), {complex.element_count(), 2});
}

}  // namespace

int64_t Dice::Between(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(random_() % (high - low + 1));
}

Dims Dice::Shuffled(Dims values) {
  for (size_t i = 1; i < values.size(); ++i) {
    std::swap(values[i], values[Between(0, i)]);
  }
  return values;
}

Dims Dice::Some(int64_t count, int64_t limit) {
  Dims values = Shuffled(AllDims(limit));
  values.resize(count);
  return values;
}

Dims Dice::SomeSorted(int64_t count, int64_t limit) {
  Dims values = Some(count, limit);
  std::ranges::sort(values);
  return values;
}

ElementType Dice::Type() { return Chance(7) ? kPred : NumberType(); }

ElementType Dice::NumberType() {
  if (Chance(45)) return OneOf({kF32, kF32, kS32});
  if (Chance(22)) return OneOf({kC64, kC64, kC128, kS4, kU4, kF4E2M1FN});
  if (Chance(4)) return OneOf({kS1, kS2, kU1, kU2});
  if (Chance(85)) {
    return OneOf(
        {kBF16, kBF16, kF16, kF64, kS8, kS16, kS64, kU8, kU16, kU32, kU64});
  }
  return OneOf({kF8E3M4, kF8E4M3, kF8E4M3FN, kF8E4M3FNUZ, kF8E4M3B11FNUZ,
                kF8E5M2, kF8E5M2FNUZ});
}

ElementType Dice::IndexType() {
  return Chance(65) ? kS32
                    : OneOf({kS4, kS8, kS16, kS64, kU8, kU16, kU32, kU64});
}

int64_t Dice::Size(int64_t limit) {
  if (Chance(1)) return 0;
  if (Chance(10)) return 1;
  if (Chance(35)) {
    const int64_t size = OneOf({12, 16, 31, 32, 33, 48, 64, 65, 100, 128, 255,
                                256, 257, 1023, 1024, 1025, 2500, 4096, 9001});
    if (size <= limit) return size;
  }
  return std::min(Between(2, 8), std::max<int64_t>(limit, 1));
}

Dims Dice::Sizes(int64_t rank, int64_t max_elements) {
  Dims sizes;
  for (int64_t d = 0; d < rank; ++d) {
    sizes.push_back(Size(max_elements));
    max_elements /= std::max<int64_t>(sizes.back(), 1);
  }
  return Shuffled(std::move(sizes));
}

Literal Dice::Small(const Shape& shape) {
  const ElementType type = shape.type();
  if (IsComplex(type)) return Small(PartsOf(shape)).Reshaped(shape);
  Literal array(shape);
  for (int64_t i = 0, count = shape.element_count(); i < count; ++i) {
    if (IsFloat(type)) {
      array.SetDouble(i, Between(-kSmallBound, kSmallBound));
    } else {
      array.SetBits(i, Between(IsSignedInteger(type) ? -kSmallBound : 0,
                               type == kPred ? 1 : kSmallBound));
    }
  }
  return array;
}

Literal Dice::Special(const Shape& shape) {
  if (IsComplex(shape.type())) return Special(PartsOf(shape)).Reshaped(shape);
  Literal array = Small(shape);
  const int64_t count = shape.element_count();
  // This type would turn an infinity into a number that is not small.
  const bool is_finite = shape.type() == kF4E2M1FN;
  if (Chance(20)) {
    // A sum is -0 only if all its terms are.
    for (int64_t i = 0; i < count; ++i) array.SetDouble(i, -0.0);
  }
  // Mostly few, or every long sum would be NaN.
  for (int64_t n = std::min(count, Chance(80) ? Between(0, 3) : count / 4);
       n > 0; --n) {
    const double magnitude =
        is_finite ? 0
                  : OneOf({0.0, Limits::infinity(), Limits::infinity(),
                           Limits::quiet_NaN()});
    const int64_t i = Between(0, count - 1);
    array.SetDouble(i, Chance(50) ? magnitude : -magnitude);
  }
  return array;
}

Literal Dice::Wild(const Shape& shape) {
  const ElementType type = shape.type();
  if (IsComplex(type)) return Wild(PartsOf(shape)).Reshaped(shape);
  Literal array = Small(shape);
  if (type == kPred) return array;
  // Some arrays have no special values, or every long maximum would be NaN.
  const int special_percent = OneOf({0, 10});
  const uint64_t top_bit = uint64_t{1} << (BitWidth(type) - 1);
  for (int64_t i = 0, count = shape.element_count(); i < count; ++i) {
    if (!IsFloat(type)) {
      if (Chance(special_percent)) {
        array.SetBits(i, OneOf({top_bit, top_bit - 1, ~uint64_t{0}}));
      } else if (Chance(70)) {
        array.SetBits(i, Chance(50) ? random_() : Between(0, 70));
      }
    } else if (Chance(special_percent)) {
      const double magnitude =
          OneOf({0.0, Limits::infinity(), Limits::quiet_NaN(),
                 LargestFinite(type), DecodeFloat(type, 1)});
      array.SetDouble(i, Chance(50) ? magnitude : -magnitude);
    } else {
      array.SetDouble(i, Chance(30) ? Between(-30, 30) / 2.0
                                    : Between(-15000, 15000) / 1000.0);
    }
  }
  return array;
}

Literal Dice::Indices(const Shape& shape, int64_t limit) {
  Literal array(shape);
  for (int64_t i = 0, count = shape.element_count(); i < count; ++i) {
    array.SetBits(i, Chance(80)   ? Between(0, limit)
                     : Chance(80) ? Between(-2, limit + 2)
                                  : random_());
  }
  return array;
}

}  // namespace xla_gpu::random_program
