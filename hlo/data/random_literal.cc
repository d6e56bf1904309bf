#include "hlo/data/random_literal.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

namespace xla_gpu {

Literal RandomLiteral(const Shape& shape, std::mt19937_64& random) {
  if (shape.is_token()) return Literal(shape);
  if (shape.is_tuple()) {
    std::vector<Literal> elements;
    for (const Shape& element : shape.elements()) {
      elements.push_back(RandomLiteral(element, random));
    }
    return Literal::Tuple(std::move(elements));
  }
  const ElementType type = shape.type();
  const int64_t count = shape.element_count();
  if (IsComplex(type)) {
    const ElementType part =
        type == ElementType::kC64 ? ElementType::kF32 : ElementType::kF64;
    return RandomLiteral(Shape(part, {2 * count}), random).Reshaped(shape);
  }
  // The standard distributions differ between libraries, so bits are used.
  Literal array(shape);
  if (IsFloat(type)) {
    for (int64_t i = 0; i < count; ++i) {
      array.SetDouble(
          i, static_cast<double>(static_cast<int64_t>(random())) * 0x1p-63);
    }
    return array;
  }
  const int bits =
      type == ElementType::kPred
          ? 1
          : std::min(3, BitWidth(type) - (IsSignedInteger(type) ? 1 : 0));
  for (int64_t i = 0; i < count; ++i) {
    array.SetBits(i, random() & ((1U << bits) - 1));
  }
  return array;
}

Literal RandomArgument(const Shape& shape, std::mt19937_64& random) {
  Literal array = RandomLiteral(shape, random);
  if (!IsFloat(shape.type()) || shape.rank() < 2) return array;
  const double scale = 1 / std::sqrt(shape.dim(shape.rank() - 2));
  for (int64_t i = shape.element_count() - 1; i >= 0; --i) {
    array.SetDouble(i, scale * array.GetDouble(i));
  }
  return array;
}

}  // namespace xla_gpu
