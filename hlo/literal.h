#ifndef XLA_GPU_HLO_LITERAL_H_
#define XLA_GPU_HLO_LITERAL_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "hlo/shape.h"

namespace xla_gpu {

// A value in host memory: a row-major array, a tuple of literals, or a token.
// Copies share their bytes until one of them is written.
class Literal {
 public:
  // The empty tuple.
  Literal() = default;
  // All zeros.
  explicit Literal(const Shape& shape);
  static Literal Tuple(std::vector<Literal> elements);
  // A value of `shape` from its leaves, in the order of `Shape::Leaves`.
  static Literal FromLeaves(const Shape& shape,
                            std::span<const Literal> leaves);
  // `value` converted to `type`.
  static Literal FloatScalar(ElementType type, double value);
  static Literal IntScalar(ElementType type, int64_t value);
  // `T` must have the size of an element, and `values` fill the array.
  template <typename T>
  static Literal FromValues(const Shape& shape, const std::vector<T>& values);

  const Shape& shape() const { return shape_; }
  std::span<const Literal> elements() const { return elements_; }
  std::vector<Literal> Leaves() const;

  // For arrays. Elements are addressed by their row-major position.
  std::span<const std::byte> bytes() const;
  std::span<std::byte> mutable_bytes();
  uint64_t GetBits(int64_t i) const;  // Zero-extended.
  void SetBits(int64_t i, uint64_t bits);
  int64_t GetInt(int64_t i) const;          // Pred and integers; u64 wraps.
  double GetDouble(int64_t i) const;        // Any but a complex type.
  void SetDouble(int64_t i, double value);  // Floats; rounds to nearest even.
  // The real and imaginary parts. A real type has, and ignores, a zero second.
  std::array<double, 2> GetParts(int64_t i) const;
  void SetParts(int64_t i, std::array<double, 2> parts);
  // Element `i` alone, with the same bits.
  Literal ScalarAt(int64_t i) const;
  template <typename T>
  std::vector<T> ToVector() const;
  // Whether the array has elements, and all have the same bits.
  bool IsSplat() const;
  // The same bytes under another shape of equal size.
  Literal Reshaped(const Shape& shape) const;

  // The values as in HLO text, with enough digits to be read back exactly.
  std::string ToString() const;

  // Equal shapes and equal bits.
  bool operator==(const Literal& other) const;

 private:
  Shape shape_;
  std::shared_ptr<std::vector<std::byte>> bytes_;
  std::vector<Literal> elements_;
};

template <typename T>
Literal Literal::FromValues(const Shape& shape, const std::vector<T>& values) {
  Literal literal(shape);
  const std::span<std::byte> bytes = literal.mutable_bytes();
  std::ranges::copy(
      std::as_bytes(std::span(values))
          .first(std::min(bytes.size(), values.size() * sizeof(T))),
      bytes.begin());
  return literal;
}

template <typename T>
std::vector<T> Literal::ToVector() const {
  std::vector<T> values(bytes().size() / sizeof(T));
  if (!values.empty()) {
    std::memcpy(values.data(), bytes().data(), values.size() * sizeof(T));
  }
  return values;
}

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_LITERAL_H_
