#include "hlo/stablehlo/site.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status_macros.h"
#include "hlo/operation_rules.h"
#include "hlo/text/expansion.h"

namespace xla_gpu::stablehlo {
namespace {

using Kind = Attribute::Kind;

// A few bytes can repeat a number without end. Only lists of devices are long;
// the others have an entry or two for each dimension.
constexpr int64_t kMaxListSize = 1 << 10;
constexpr int64_t kMaxDeviceListSize = 1 << 20;

// `elements` is an array of `count` integers, or the scalar that fills one.
bool AppendElements(const Literal& elements, int64_t count, Dims& integers,
                    int64_t most = kMaxListSize) {
  const ElementType type = elements.shape().type();
  if ((!IsInteger(type) && type != ElementType::kPred) ||
      std::ssize(integers) + count > most) {
    return false;
  }
  for (int64_t i = 0; i < count; ++i) {
    integers.push_back(elements.GetInt(elements.shape().rank() == 0 ? 0 : i));
  }
  return true;
}

// Padding is a list of lists, and nothing is deeper.
bool AppendIntegers(const Attribute& attribute, int depth, Dims& integers) {
  if (attribute.kind == Kind::kInteger && depth > 0) {
    integers.push_back(attribute.integer);
    return std::ssize(integers) <= kMaxListSize;
  }
  if (attribute.kind == Kind::kTensor) {
    return AppendElements(attribute.elements,
                          attribute.type->shape.element_count(), integers);
  }
  return attribute.kind == Kind::kList && depth < 2 &&
         std::ranges::all_of(
             attribute.items,
             [&](const Attribute* item) {
               return AppendIntegers(*item, depth + 1, integers);
             });
}

}  // namespace

Site::Site(Translator& translator, Scope& scope, const Operation& operation,
           Opcode opcode, Values operands)
    : translator_(translator),
      scope_(scope),
      operation_(operation),
      opcode_(opcode),
      operands_(std::move(operands)),
      location_(translator.origins().Locate(operation.place)) {}

Shape Site::shape() const {
  if (result_count() == 1) return TypeOf(operation_.results[0]).shape;
  std::vector<Shape> shapes;
  shapes.reserve(result_count());
  for (ValueId result : operation_.results) {
    shapes.push_back(TypeOf(result).shape);
  }
  return Shape::Tuple(std::move(shapes));
}

const Attribute* Site::Expect(const Attribute* attribute, std::string_view name,
                              Kind kind, std::string_view description) {
  if (attribute != nullptr && attribute->kind == kind) return attribute;
  status_.Update(RuleError(
      {"it needs the attribute '", name, "' to be ", description, "."}));
  return nullptr;
}

bool Site::Flag(std::string_view name) {
  const Attribute* flag = Find(name);
  if (flag == nullptr || flag->kind == Kind::kUnit) return flag != nullptr;
  return Expect(flag, name, Kind::kInteger, "true or false") != nullptr &&
         flag->integer != 0;
}

int64_t Site::Integer(std::string_view name, std::optional<int64_t> otherwise) {
  const Attribute* number = Find(name);
  if (number == nullptr && otherwise) return *otherwise;
  return Expect(number, name, Kind::kInteger, "an integer") ? number->integer
                                                            : 0;
}

double Site::Float(std::string_view name) {
  const Attribute* number = Expect(Find(name), name, Kind::kFloat, "a float");
  return number != nullptr ? number->number : 0;
}

std::string_view Site::String(std::string_view name) {
  const Attribute* text = Expect(Find(name), name, Kind::kString, "a string");
  return text != nullptr ? text->text : "";
}

Dims Site::Integers(std::string_view name, std::optional<Dims> otherwise) {
  const Attribute* list = Find(name);
  if (list == nullptr && otherwise) return *std::move(otherwise);
  return IntegersIn(list, name);
}

Dims Site::IntegersIn(const Attribute* attribute, std::string_view name) {
  Dims integers;
  if (attribute != nullptr && AppendIntegers(*attribute, 0, integers)) {
    return integers;
  }
  Expect(nullptr, name, Kind::kList,
         absl::StrCat("a list of integers, at most ", kMaxListSize));
  return {};
}

absl::StatusOr<DeviceLists> Site::Devices(std::string_view name) {
  const Attribute* matrix = Find(name);
  Dims ids;
  REQUIRE(
      matrix != nullptr && matrix->kind == Kind::kTensor &&
          AppendElements(matrix->elements, matrix->type->shape.element_count(),
                         ids, kMaxDeviceListSize),
      "its ", name,
      " must be dense<...>, with a row of device ids for each, and at most ",
      kMaxDeviceListSize, " in all.");
  const Dims& dims = matrix->type->shape.dims();
  DeviceLists devices;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (dims.empty() || i % dims.back() == 0) devices.lists.emplace_back();
    devices.lists.back().push_back(ids[i]);
  }
  RETURN_IF_ERROR(translator_.CountDeviceLists(BytesOfLists(devices.lists)));
  for (Dims& list : devices.lists) std::erase(list, -1);
  return devices;
}

std::span<const Attribute* const> Site::Items(std::string_view name) {
  const Attribute* list = Find(name);
  if (list == nullptr || !Expect(list, name, Kind::kList, "a list")) return {};
  return list->items;
}

int Site::ChoiceIn(const Attribute* attribute, std::string_view name,
                   std::initializer_list<std::string_view> words) {
  // MHLO used to write these as strings.
  if (attribute != nullptr &&
      (attribute->kind == Kind::kKeyword || attribute->kind == Kind::kString)) {
    const auto* found = std::ranges::find(words, attribute->text);
    if (found != words.end()) return static_cast<int>(found - words.begin());
  }
  Expect(nullptr, name, Kind::kKeyword,
         absl::StrCat("one of ", absl::StrJoin(words, ", ")));
  return 0;
}

Dims Site::ConstantOperand(int64_t i) {
  const Instruction* source = operand(i);
  if (source->opcode() == Opcode::kBroadcast && source->dimensions().empty()) {
    source = source->operand(0);
  }
  Dims integers;
  if (source->opcode() == Opcode::kConstant &&
      AppendElements(source->attrs<ConstantAttrs>().value,
                     operand(i)->shape().element_count(), integers)) {
    return integers;
  }
  status_.Update(absl::UnimplementedError(absl::StrCat(
      "operand ", i,
      " must be a constant, since dynamic shapes are not supported. Run "
      "stablehlo-opt --stablehlo-refine-shapes first.")));
  return {};
}

absl::StatusOr<Instruction*> Site::Add(Opcode opcode, Shape shape,
                                       Values operands, Attributes attributes,
                                       std::vector<Computation*> callees) {
  RETURN_IF_ERROR(status_);
  Instruction* added = scope_.computation.Add(
      {opcode, std::move(shape), std::move(operands), std::move(attributes),
       std::move(callees), translator_.origins().NameAt(location_), location_});
  RETURN_IF_ERROR(CheckOperation(*added));
  return added;
}

absl::StatusOr<Values> Site::Finish(Opcode opcode, Values operands,
                                    Attributes attributes,
                                    std::vector<Computation*> callees) {
  ASSIGN_OR_RETURN(Instruction * packed,
                   Add(opcode, shape(), std::move(operands),
                       std::move(attributes), std::move(callees)));
  return Unpack(builder(), packed, result_count());
}

absl::StatusOr<Values> Site::Finish(Attributes attributes,
                                    std::vector<Computation*> callees) {
  return Finish(opcode_, operands_, std::move(attributes), std::move(callees));
}

}  // namespace xla_gpu::stablehlo
