#include "hlo/stablehlo/program.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace xla_gpu::stablehlo {
namespace {

using enum ElementType;

// Tuples share their elements, so a few bytes could describe billions.
constexpr int64_t kMaxTypeSize = 1 << 16;

Type Unsupported(std::string problem) {
  return {.problem = std::move(problem)};
}

std::optional<ElementType> FindElementType(std::string_view name) {
  if (name == "i1") return kPred;
  if (name == "index") return kS64;
  if (absl::ConsumePrefix(&name, "ui")) {
    return ParseElementType(absl::StrCat("u", name));
  }
  if (absl::ConsumePrefix(&name, "i") || absl::ConsumePrefix(&name, "si")) {
    return ParseElementType(absl::StrCat("s", name));
  }
  const std::optional<ElementType> type =
      ParseElementType(absl::AsciiStrToLower(name));
  return type && IsFloat(*type) ? type : std::nullopt;
}

// Most writers pack eight to a byte, and some give each its own.
bool SetBooleans(std::string_view bytes, const Shape& shape, Literal& array) {
  const int64_t count = shape.element_count();
  const bool is_packed = std::ssize(bytes) == (count + 7) / 8;
  if (!is_packed && std::ssize(bytes) != count) {
    if (bytes.size() != 1) return false;
    array = Literal::IntScalar(kPred, bytes[0] != 0);
    return true;
  }
  array = Literal(shape);
  for (int64_t i = 0; i < count; ++i) {
    array.SetBits(i, is_packed ? bytes[i / 8] >> (i % 8) & 1 : bytes[i] != 0);
  }
  return true;
}

// MHLO used to write records as dictionaries.
bool IsRecord(const NamedAttribute& entry) {
  return entry.value->kind == Attribute::Kind::kRecord ||
         (entry.value->kind == Attribute::Kind::kDictionary &&
          (entry.name.ends_with("dimension_numbers") ||
           entry.name == "channel_handle"));
}

const Attribute* FindIn(std::span<const NamedAttribute> entries,
                        std::string_view name, bool in_records) {
  for (const NamedAttribute& entry : entries) {
    if (entry.name == name) return entry.value;
    if (in_records && IsRecord(entry)) {
      if (const Attribute* field = entry.value->Find(name)) return field;
    }
  }
  return nullptr;
}

}  // namespace

Type ElementTypeNamed(std::string_view name) {
  if (name == "!stablehlo.token" || name == "!mhlo.token") {
    return {.shape = Shape::Token()};
  }
  constexpr size_t kLongestName = 40;
  Type type = {.name = std::string(name.substr(0, kLongestName))};
  if (const std::optional<ElementType> element = FindElementType(name)) {
    type.shape = Shape::Scalar(*element);
  } else if (name.starts_with("!quant.")) {
    type.problem =
        "quantised types are not supported. Lower them to integer arithmetic "
        "first, with stablehlo-opt --stablehlo-legalize-quant-to-math.";
  } else {
    type.problem = absl::StrCat("the type ", absl::CHexEscape(type.name),
                                " is not supported.");
  }
  return type;
}

Type ComplexTypeOf(const Type& part) {
  if (part.name != "f32" && part.name != "f64") {
    return Unsupported("the parts of a complex number must be f32 or f64.");
  }
  const ElementType type = ComplexType(part.shape.type());
  return {.shape = Shape::Scalar(type), .name = TypeName(type)};
}

Type TensorTypeOf(Dims dims, const Type& element) {
  if (!element.problem.empty()) return Unsupported(element.problem);
  if (element.name.empty()) {
    return Unsupported("the elements of a tensor must be numbers.");
  }
  if (std::ranges::any_of(dims, [](int64_t size) { return size < 0; })) {
    return UnrankedTensorType();
  }
  Shape shape(element.shape.type(), std::move(dims));
  if (!shape.IsWithinLimits()) {
    return Unsupported(absl::StrCat(
        "the tensor is too large: it may have at most ", Shape::kMaxRank,
        " dimensions and ", Shape::kMaxBytes, " bytes."));
  }
  return {.shape = std::move(shape)};
}

Type UnrankedTensorType() {
  return Unsupported(
      "dynamic shapes are not supported. Export the program with fixed sizes, "
      "or fix them with stablehlo-opt --stablehlo-refine-arguments "
      "--stablehlo-refine-shapes.");
}

Type TupleTypeOf(std::span<const Type* const> elements) {
  std::vector<Shape> shapes;
  int64_t size = 1;
  for (const Type* element : elements) {
    if (!element->problem.empty()) return Unsupported(element->problem);
    size += element->size;
    if (size > kMaxTypeSize) break;
    shapes.push_back(element->shape);
  }
  Shape shape = Shape::Tuple(std::move(shapes));
  if (size > kMaxTypeSize || !shape.IsWithinLimits()) {
    return Unsupported(
        absl::StrCat("the tuple is too large: it may have at most ",
                     kMaxTypeSize, " parts and ", Shape::kMaxBytes,
                     " bytes, and nest ", Shape::kMaxTupleDepth, " deep."));
  }
  return {.shape = std::move(shape), .size = size};
}

std::string TypeName(ElementType type) {
  if (type == kPred) return "i1";
  if (IsComplex(type)) {
    return absl::StrCat("complex<", TypeName(PartType(type)), ">");
  }
  if (IsInteger(type)) {
    return absl::StrCat(IsSignedInteger(type) ? "i" : "ui", BitWidth(type));
  }
  const std::string_view name = ElementTypeName(type);
  return BitWidth(type) > 8
             ? std::string(name)
             : absl::StrCat("f", absl::AsciiStrToUpper(name.substr(1)));
}

std::string Excerpt(std::string_view name) {
  constexpr size_t kLongestShown = 64;
  return absl::CHexEscape(name.substr(0, kLongestShown));
}

const Attribute* Attribute::Find(std::string_view name) const {
  return FindIn(entries, name, /*in_records=*/false);
}

Attribute NumberFromBits(const Type& type, uint64_t bits) {
  if (type.name.empty() || !type.problem.empty() ||
      IsComplex(type.shape.type())) {
    return {};
  }
  Literal scalar(type.shape);
  scalar.SetBits(0, bits);
  if (IsFloat(type.shape.type())) {
    return {.kind = Attribute::Kind::kFloat,
            .number = scalar.GetDouble(0),
            .type = &type};
  }
  return {.kind = Attribute::Kind::kInteger,
          .integer = scalar.GetInt(0),
          .type = &type};
}

bool SetElements(std::string_view bytes, Attribute& tensor) {
  Shape shape = tensor.type->shape;
  if (shape.type() == kPred) return SetBooleans(bytes, shape, tensor.elements);
  if (std::ssize(bytes) != shape.byte_size()) {
    shape = Shape::Scalar(shape.type());
    if (std::ssize(bytes) != shape.byte_size()) return false;
  }
  tensor.elements = Literal(shape);
  if (BitWidth(shape.type()) < 8) {
    for (size_t i = 0; i < bytes.size(); ++i) {
      tensor.elements.SetBits(i, bytes[i]);
    }
  } else if (!bytes.empty()) {
    std::memcpy(tensor.elements.mutable_bytes().data(), bytes.data(),
                bytes.size());
  }
  return true;
}

const Attribute* Operation::Find(std::string_view attribute) const {
  const Attribute* found = FindIn(properties, attribute, /*in_records=*/true);
  if (found != nullptr || dictionary == nullptr) return found;
  return FindIn(dictionary->entries, attribute, /*in_records=*/true);
}

Attribute* Program::Add(Attribute attribute) {
  return &attributes_.emplace_back(std::move(attribute));
}

const Type* Program::Add(Type type) {
  return &types_.emplace_back(std::move(type));
}

std::string_view Program::Keep(std::string text) {
  return strings_.emplace_back(std::move(text));
}

const Attribute* Program::Integer(int64_t value) {
  static const Type* const i64 = new Type(ElementTypeNamed("i64"));
  return Add(
      {.kind = Attribute::Kind::kInteger, .integer = value, .type = i64});
}

const Attribute* Program::List(const Dims& values) {
  Attribute list = {.kind = Attribute::Kind::kList};
  list.items.reserve(values.size());
  for (int64_t value : values) list.items.push_back(Integer(value));
  return Add(std::move(list));
}

ValueId Program::AddValue(const Type* type) {
  values_.push_back(type);
  return values_.size() - 1;
}

}  // namespace xla_gpu::stablehlo
