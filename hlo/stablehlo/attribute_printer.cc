#include "hlo/stablehlo/attribute_printer.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/require.h"

namespace xla_gpu::stablehlo {
namespace {

using Kind = Attribute::Kind;

// A short list of equal numbers arrives as one, and is written out again.
constexpr int64_t kLongestRepeat = 1024;

std::string ScalarText(const Literal& scalar) {
  std::string text = scalar.ToString();
  // MLIR tells a float from an integer by its point.
  if (IsFloat(scalar.shape().type()) &&
      text.find_first_of(".n") == std::string::npos) {
    text.insert(std::min(text.find('e'), text.size()), ".0");
  }
  return text;
}

class Printer {
 public:
  explicit Printer(int64_t max_bytes) : max_bytes_(max_bytes) {}

  absl::Status Append(const Attribute& attribute, int depth) {
    REQUIRE(depth <= kMaxNesting && std::ssize(text_) <= max_bytes_,
            "its attributes are too large, or nest too deeply.");
    switch (attribute.kind) {
      case Kind::kUnit:
        text_ += "unit";
        return absl::OkStatus();
      case Kind::kInteger:
      case Kind::kFloat:
        AppendNumber(attribute);
        return absl::OkStatus();
      case Kind::kString:
        AppendString(attribute.text);
        return absl::OkStatus();
      case Kind::kTensor:
        return AppendTensor(attribute);
      case Kind::kList:
        return AppendList(attribute, depth);
      case Kind::kDictionary:
      case Kind::kRecord:
        return AppendDictionary(attribute, depth);
      default:
        REQUIRE(!attribute.text.empty(),
                "one of its attributes is of a kind that cannot be passed on. "
                "Use numbers, strings, lists and dictionaries.");
        text_ += attribute.text;
        return absl::OkStatus();
    }
  }

  std::string Finish() && { return std::move(text_); }

 private:
  void AppendNumber(const Attribute& number) {
    const ElementType type = number.type->shape.type();
    text_ +=
        ScalarText(IsFloat(type) ? Literal::FloatScalar(type, number.number)
                                 : Literal::IntScalar(type, number.integer));
    if (type != ElementType::kPred) {
      absl::StrAppend(&text_, " : ", TypeName(type));
    }
  }

  void AppendString(std::string_view bytes) {
    constexpr std::string_view kDigits = "0123456789ABCDEF";
    text_ += '"';
    for (const unsigned char c : bytes) {
      if (absl::ascii_isprint(c) && c != '"' && c != '\\') {
        text_ += static_cast<char>(c);
      } else {
        text_ += {'\\', kDigits[c / 16], kDigits[c % 16]};
      }
    }
    text_ += '"';
  }

  absl::Status AppendList(const Attribute& list, int depth) {
    text_ += '[';
    std::string_view separator;
    for (const Attribute* item : list.items) {
      text_ += std::exchange(separator, ", ");
      RETURN_IF_ERROR(Append(*item, depth + 1));
    }
    text_ += ']';
    return absl::OkStatus();
  }

  absl::Status AppendDictionary(const Attribute& dictionary, int depth) {
    text_ += '{';
    std::string_view separator;
    for (const auto& [name, value] : dictionary.entries) {
      text_ += std::exchange(separator, ", ");
      const bool is_bare = std::ranges::all_of(name, [](char c) {
        return absl::ascii_isalnum(c) || c == '_' || c == '.';
      });
      if (is_bare && !name.empty()) {
        text_ += name;
      } else {
        AppendString(name);
      }
      text_ += " = ";
      RETURN_IF_ERROR(Append(*value, depth + 1));
    }
    text_ += '}';
    return absl::OkStatus();
  }

  absl::Status AppendTensor(const Attribute& tensor) {
    const Shape& shape = tensor.type->shape;
    const int64_t count = shape.element_count();
    text_ += "dense<";
    int64_t next = 0;
    if (count > kLongestRepeat && tensor.elements.IsSplat()) {
      AppendElement(tensor.elements, 0);
    } else if (count > 0) {
      RETURN_IF_ERROR(AppendRows(tensor, 0, next));
    }
    text_ += "> : tensor<";
    for (int64_t size : shape.dims()) absl::StrAppend(&text_, size, "x");
    absl::StrAppend(&text_, TypeName(shape.type()), ">");
    return absl::OkStatus();
  }

  absl::Status AppendRows(const Attribute& tensor, int64_t d, int64_t& next) {
    REQUIRE(std::ssize(text_) <= max_bytes_, "its attributes are too large.");
    const Shape& shape = tensor.type->shape;
    if (d == shape.rank()) {
      const bool is_splat = tensor.elements.shape().rank() == 0;
      AppendElement(tensor.elements, is_splat ? 0 : next++);
      return absl::OkStatus();
    }
    for (int64_t i = 0; i < shape.dim(d); ++i) {
      text_ += i == 0 ? "[" : ", ";
      RETURN_IF_ERROR(AppendRows(tensor, d + 1, next));
    }
    text_ += ']';
    return absl::OkStatus();
  }

  void AppendElement(const Literal& array, int64_t i) {
    text_ += ScalarText(array.ScalarAt(i));
  }

  int64_t max_bytes_;
  std::string text_;
};

}  // namespace

absl::StatusOr<std::string> PrintAttribute(const Attribute& attribute,
                                           int64_t max_bytes) {
  Printer printer(max_bytes);
  RETURN_IF_ERROR(printer.Append(attribute, 0));
  return std::move(printer).Finish();
}

}  // namespace xla_gpu::stablehlo
