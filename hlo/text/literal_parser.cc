#include "hlo/text/literal_parser.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/charconv.h"
#include "hlo/text/value_parser.h"

namespace xla_gpu {
namespace {

using enum ElementType;

template <typename T>
bool ParseWhole(std::string_view word, T& value, int base = 10) {
  const auto [end, error] =
      std::from_chars(word.data(), word.data() + word.size(), value, base);
  return error == std::errc() && end == word.data() + word.size();
}

// These three return whether `word` is a value of the array's type.
bool SetInteger(std::string_view word, Literal& array, int64_t i) {
  const ElementType type = array.shape().type();
  int64_t value = 0;
  uint64_t bits = 0;
  if (type == kPred) {
    array.SetBits(i, word == "true" || word == "1");
    return word == "true" || word == "1" || word == "false" || word == "0";
  }
  if (IsSignedInteger(type) ? !ParseWhole(word, value)
                            : !ParseWhole(word, bits)) {
    return false;
  }
  bits |= value;
  array.SetBits(i, bits);
  return static_cast<uint64_t>(array.GetInt(i)) == bits;
}

bool SetFloat(std::string_view word, Literal& array, int64_t i) {
  const char* first = word.data();
  const char* end = first + word.size();
  double value = 0;
  const absl::from_chars_result result = absl::from_chars(first, end, value);
  const bool overflowed =
      result.ec == std::errc::result_out_of_range && std::fabs(value) > 1;
  if (word.empty() || result.ptr != end || overflowed) return false;
  // Read directly, since rounding twice can miss the nearest float.
  if (float narrow = 0;
      array.shape().type() == kF32 &&
      absl::from_chars(first, end, narrow).ec == std::errc()) {
    value = narrow;
  }
  array.SetDouble(i, value);
  return !std::isfinite(value) || std::isfinite(array.GetDouble(i));
}

bool SetNanPayload(std::string_view word, Literal& array, int64_t i) {
  if (!IsComputable(array.shape().type()) || !word.starts_with("0x")) {
    return false;
  }
  const uint64_t mask =
      (uint64_t{1} << FormatOf(array.shape().type()).mantissa_bits) - 1;
  uint64_t payload = 0;
  if (!ParseWhole(word.substr(2), payload, 16) || payload > mask) return false;
  array.SetBits(i, (array.GetBits(i) & ~mask) | payload);
  return std::isnan(array.GetDouble(i));
}

void ReadNumber(Scanner& in, Literal& array, int64_t i) {
  const size_t start = in.offset();
  const ElementType type = array.shape().type();
  std::string_view word = in.Word("a number");
  bool valid =
      IsFloat(type) ? SetFloat(word, array, i) : SetInteger(word, array, i);
  if (valid && word.ends_with("nan") && in.Accept("(")) {
    word = in.Word("the payload of a NaN");
    valid = SetNanPayload(word, array, i);
    in.Expect(")");
  }
  if (!valid) {
    in.Fail(start,
            {"'", word, "' is no value of type ", ElementTypeName(type), "."});
  }
}

// Reads the part of an array of `shape` from dimension `d` down into `numbers`,
// where a complex element takes two.
void ReadRows(Scanner& in, const Shape& shape, int64_t d, Literal& numbers,
              int64_t& next) {
  if (d == shape.rank()) {
    if (!IsComplex(shape.type())) return ReadNumber(in, numbers, next++);
    in.Expect("(");
    ReadNumber(in, numbers, next++);
    in.Expect(",");
    ReadNumber(in, numbers, next++);
    return in.Expect(")");
  }
  const size_t start = in.offset();
  in.Expect("{");
  int64_t count = 0;
  while (in.More("}") && ++count <= shape.dim(d)) {
    ReadRows(in, shape, d + 1, numbers, next);
  }
  if (count != shape.dim(d)) {
    in.Fail(
        start,
        {"dimension ", std::to_string(d), " of ", shape.ToString(), " takes ",
         std::to_string(shape.dim(d)), " items, but this list has ",
         count > shape.dim(d) ? "more" : std::to_string(count), "."});
  }
}

bool AcceptElision(Scanner& in) {
  const size_t start = in.offset();
  if (in.Accept("{") && in.Accept("...") && in.Accept("}")) return true;
  in.Rewind(start);
  return false;
}

// An array with no elements is still printed row by row.
int64_t WrittenBytes(const Shape& shape) {
  int64_t total = 0;
  for (const Shape& leaf : shape.Leaves()) {
    int64_t bytes = ByteWidth(leaf.type());
    for (const int64_t size : leaf.dims()) bytes *= std::max<int64_t>(size, 1);
    total = std::min(total + bytes, Shape::kMaxBytes);
  }
  return total;
}

Literal ReadLiteral(Scanner& in, const Shape& shape, Expansion& expansion,
                    bool& has_elision) {
  const size_t start = in.offset();
  if (AcceptElision(in)) {
    has_elision = true;
    return expansion.Add(WrittenBytes(shape), in, start) ? Literal(shape)
                                                         : Literal();
  }
  if (shape.is_token()) {
    in.Expect("token");
    return Literal(shape);
  }
  if (shape.is_tuple()) {
    std::vector<Literal> elements;
    in.Expect("(");
    for (const Shape& element : shape.elements()) {
      if (!elements.empty()) in.Expect(",");
      elements.push_back(ReadLiteral(in, element, expansion, has_elision));
    }
    in.Expect(")");
    return Literal::Tuple(std::move(elements));
  }
  // Checked first, so that a short text cannot ask for much memory.
  const int64_t count = shape.element_count();
  if (count > std::ssize(in.rest())) {
    in.Fail(start, {"the text ends before all ", std::to_string(count),
                    " elements of ", shape.ToString(), "."});
    return Literal();
  }
  Literal numbers(IsComplex(shape.type())
                      ? Shape(PartType(shape.type()), {2 * count})
                      : shape);
  int64_t next = 0;
  ReadRows(in, shape, 0, numbers, next);
  return numbers.Reshaped(shape);
}

}  // namespace

double ReadDouble(Scanner& in) {
  Literal number(Shape::Scalar(kF64));
  ReadNumber(in, number, 0);
  return number.GetDouble(0);
}

ConstantAttrs ReadConstant(Scanner& in, const Shape& shape,
                           Expansion& expansion, bool& has_elision) {
  // Older dumps repeat the shape.
  const size_t start = in.offset();
  if (shape.is_array() && AtArrayShape(in) && ReadShape(in) != shape) {
    in.Fail(start, {"the constant's shape is ", shape.ToString(), "."});
  }
  if (shape.is_array() && AcceptElision(in)) {
    has_elision = true;
    return {Literal(Shape::Scalar(shape.type())), /*elided=*/true};
  }
  return {ReadLiteral(in, shape, expansion, has_elision)};
}

}  // namespace xla_gpu
