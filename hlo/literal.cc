#include "hlo/literal.h"

#include <charconv>
#include <cmath>
#include <iterator>
#include <utility>

#include "base/float_codec.h"

namespace xla_gpu {
namespace {

using enum ElementType;

void AppendFloat(ElementType type, uint64_t bits, std::string& text) {
  const double value = DecodeFloat(type, bits);
  char buffer[32];
  char* end = std::end(buffer);
  if (std::isnan(value)) {
    const FloatFormat& format = FormatOf(type);
    const bool has_sign =
        format.specials != FloatFormat::Specials::kNanIsNegativeZero;
    text += has_sign && std::signbit(value) ? "-nan" : "nan";
    if (!IsComputable(type) ||
        format.specials != FloatFormat::Specials::kIeee) {
      return;
    }
    const uint64_t quiet = uint64_t{1} << (format.mantissa_bits - 1);
    const uint64_t payload = bits & (2 * quiet - 1);
    if (payload == quiet) return;
    text.append("(0x").append(
        buffer, std::to_chars(buffer, end, payload, 16).ptr) += ')';
    return;
  }
  // The least scale is not the nearest to a number just above it.
  if (type == kF64 || type == kF8E8M0FNU) {
    end = std::to_chars(buffer, end, value, std::chars_format::general).ptr;
  } else if (type == kF32) {
    end = std::to_chars(buffer, end, static_cast<float>(value),
                        std::chars_format::general)
              .ptr;
  } else {
    // Five digits tell apart all values of sixteen bits or fewer.
    end = std::to_chars(buffer, end, value, std::chars_format::general, 5).ptr;
  }
  text.append(buffer, end);
}

void AppendElement(const Literal& array, int64_t i, std::string& text) {
  const ElementType type = array.shape().type();
  if (type == kPred) {
    text += array.GetBits(i) != 0 ? "true" : "false";
  } else if (IsSignedInteger(type)) {
    text += std::to_string(array.GetInt(i));
  } else if (IsInteger(type)) {
    text += std::to_string(array.GetBits(i));
  } else if (IsFloat(type)) {
    AppendFloat(type, array.GetBits(i), text);
  } else {
    const Literal parts = array.Reshaped(
        Shape(PartType(type), {2 * array.shape().element_count()}));
    AppendElement(parts, 2 * i, text += '(');
    AppendElement(parts, 2 * i + 1, text += ", ");
    text += ')';
  }
}

// Appends the part of `array` from dimension `d` down that starts at `next`.
void AppendArray(const Literal& array, int64_t d, int64_t& next,
                 std::string& text) {
  if (d == array.shape().rank()) return AppendElement(array, next++, text);
  const bool has_rows = d + 1 < array.shape().rank();
  text += has_rows ? "{ " : "{";
  for (int64_t i = 0; i < array.shape().dim(d); ++i) {
    if (i > 0) text += ", ";
    AppendArray(array, d + 1, next, text);
  }
  text += has_rows ? " }" : "}";
}

void AppendLeaves(const Literal& literal, std::vector<Literal>& leaves) {
  if (!literal.shape().is_tuple()) leaves.push_back(literal);
  for (const Literal& element : literal.elements()) {
    AppendLeaves(element, leaves);
  }
}

template <typename T>
uint64_t Load(const std::byte* bytes, int64_t i) {
  T value;
  std::memcpy(&value, bytes + i * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void Store(std::byte* bytes, int64_t i, T value) {
  std::memcpy(bytes + i * sizeof(T), &value, sizeof(T));
}

}  // namespace

Literal::Literal(const Shape& shape) : shape_(shape) {
  if (shape.is_array()) {
    shape_ = Shape(shape.type(), shape.dims());
    bytes_ = std::make_shared<std::vector<std::byte>>(shape.byte_size());
  } else if (shape.is_tuple()) {
    *this = Tuple(
        std::vector<Literal>(shape.elements().begin(), shape.elements().end()));
  }
}

Literal Literal::Tuple(std::vector<Literal> elements) {
  std::vector<Shape> shapes;
  shapes.reserve(elements.size());
  for (const Literal& element : elements) shapes.push_back(element.shape());
  Literal tuple;
  tuple.shape_ = Shape::Tuple(std::move(shapes));
  tuple.elements_ = std::move(elements);
  return tuple;
}

Literal Literal::FromLeaves(const Shape& shape,
                            std::span<const Literal> leaves) {
  if (!shape.is_tuple()) return leaves.front();
  std::vector<Literal> elements;
  for (const Shape& element : shape.elements()) {
    elements.push_back(FromLeaves(element, leaves));
    leaves = leaves.subspan(element.leaf_count());
  }
  return Tuple(std::move(elements));
}

Literal Literal::FloatScalar(ElementType type, double value) {
  if (IsComplex(type)) {
    Literal parts(Shape(PartType(type), {2}));
    parts.SetDouble(0, value);
    return parts.Reshaped(Shape::Scalar(type));
  }
  Literal scalar(Shape::Scalar(type));
  if (IsFloat(type)) {
    scalar.SetDouble(0, value);
  } else if (type == kPred) {
    scalar.SetBits(0, value != 0);
  } else if (!std::isnan(value)) {
    // Saturates, as `convert` does.
    const bool is_signed = IsSignedInteger(type);
    const int bits = BitWidth(type) - (is_signed ? 1 : 0);
    const double limit = std::ldexp(1, bits);
    if (value >= limit) {
      scalar.SetBits(0, bits == 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1);
    } else if (is_signed) {
      scalar.SetBits(0, static_cast<int64_t>(std::max(value, -limit)));
    } else {
      scalar.SetBits(0, static_cast<uint64_t>(std::max(value, 0.0)));
    }
  }
  return scalar;
}

Literal Literal::IntScalar(ElementType type, int64_t value) {
  if (!IsInteger(type)) return FloatScalar(type, static_cast<double>(value));
  Literal scalar(Shape::Scalar(type));
  scalar.SetBits(0, value);
  return scalar;
}

std::vector<Literal> Literal::Leaves() const {
  std::vector<Literal> leaves;
  AppendLeaves(*this, leaves);
  return leaves;
}

std::span<const std::byte> Literal::bytes() const {
  if (bytes_ == nullptr) return {};
  return *bytes_;
}

std::span<std::byte> Literal::mutable_bytes() {
  if (bytes_ == nullptr) return {};
  if (bytes_.use_count() > 1) {
    bytes_ = std::make_shared<std::vector<std::byte>>(*bytes_);
  }
  return *bytes_;
}

uint64_t Literal::GetBits(int64_t i) const {
  switch (ByteWidth(shape_.type())) {
    case 1:
      return Load<uint8_t>(bytes_->data(), i) &
             ((1U << BitWidth(shape_.type())) - 1);
    case 2:
      return Load<uint16_t>(bytes_->data(), i);
    case 4:
      return Load<uint32_t>(bytes_->data(), i);
    default:
      return Load<uint64_t>(bytes_->data(), i);
  }
}

void Literal::SetBits(int64_t i, uint64_t bits) {
  std::byte* data = mutable_bytes().data();
  switch (const int width = BitWidth(shape_.type())) {
    case 16:
      return Store<uint16_t>(data, i, bits);
    case 32:
      return Store<uint32_t>(data, i, bits);
    case 64:
    case 128:
      return Store<uint64_t>(data, i, bits);
    default:
      return Store<uint8_t>(data, i, bits & ((1U << width) - 1));
  }
}

int64_t Literal::GetInt(int64_t i) const {
  const int unused =
      IsSignedInteger(shape_.type()) ? 64 - BitWidth(shape_.type()) : 0;
  return static_cast<int64_t>(GetBits(i) << unused) >> unused;
}

double Literal::GetDouble(int64_t i) const {
  if (IsFloat(shape_.type())) return DecodeFloat(shape_.type(), GetBits(i));
  return IsSignedInteger(shape_.type()) ? static_cast<double>(GetInt(i))
                                        : static_cast<double>(GetBits(i));
}

void Literal::SetDouble(int64_t i, double value) {
  SetBits(i, EncodeFloat(shape_.type(), value));
}

std::array<double, 2> Literal::GetParts(int64_t i) const {
  if (!IsComplex(shape_.type())) return {GetDouble(i), 0};
  const auto part = [&](int64_t at) {
    return shape_.type() == kC64
               ? DecodeFloat(kF32, Load<uint32_t>(bytes().data(), at))
               : DecodeFloat(kF64, Load<uint64_t>(bytes().data(), at));
  };
  return {part(2 * i), part(2 * i + 1)};
}

void Literal::SetParts(int64_t i, std::array<double, 2> parts) {
  if (!IsComplex(shape_.type())) return SetDouble(i, parts[0]);
  if (shape_.type() == kC128) return Store(mutable_bytes().data(), i, parts);
  Store(mutable_bytes().data(), i,
        std::array{static_cast<float>(parts[0]), static_cast<float>(parts[1])});
}

Literal Literal::ScalarAt(int64_t i) const {
  Literal scalar(Shape::Scalar(shape_.type()));
  const size_t width = scalar.bytes().size();
  std::ranges::copy(bytes().subspan(i * width, width),
                    scalar.mutable_bytes().begin());
  return scalar;
}

bool Literal::IsSplat() const {
  if (bytes().empty()) return false;
  // Each element equals the next one.
  const int width = ByteWidth(shape_.type());
  return std::memcmp(bytes().data(), bytes().data() + width,
                     bytes().size() - width) == 0;
}

Literal Literal::Reshaped(const Shape& shape) const {
  Literal reshaped = *this;
  if (shape.is_array()) reshaped.shape_ = Shape(shape.type(), shape.dims());
  return reshaped;
}

std::string Literal::ToString() const {
  if (shape_.is_token()) return "token";
  std::string text;
  if (shape_.is_array()) {
    int64_t next = 0;
    AppendArray(*this, 0, next, text);
    return text;
  }
  for (const Literal& element : elements_) {
    text.append(text.empty() ? "" : ", ").append(element.ToString());
  }
  return text.empty() ? "()" : "( " + text + " )";
}

bool Literal::operator==(const Literal& other) const {
  return shape_ == other.shape_ && elements_ == other.elements_ &&
         (bytes_ == other.bytes_ || bytes().empty() ||
          std::memcmp(bytes().data(), other.bytes().data(), bytes().size()) ==
              0);
}

}  // namespace xla_gpu
