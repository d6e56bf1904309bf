#include "hlo/stablehlo/translator.h"

#include <unordered_set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status_macros.h"
#include "hlo/require.h"
#include "hlo/stablehlo/attribute_printer.h"
#include "hlo/stablehlo/rules.h"
#include "hlo/stablehlo/shardings.h"
#include "hlo/stablehlo/site.h"

namespace xla_gpu::stablehlo {
namespace {

constexpr int64_t kMaxConfigBytes = int64_t{1} << 29;
constexpr int kMaxRepeats = 64;
// Otherwise a chain of functions could double their number with each link.
constexpr int64_t kMaxCopiesOfFunction = 64;

bool IsReturn(const Operation& operation) {
  return operation.name.ends_with(".return");
}

bool IsRepeatable(const Operation& operation) {
  return IsElementwise(FindRule(operation.name)->opcode) ||
         operation.name == "builtin.unrealized_conversion_cast" ||
         operation.name == "sdy.sharding_constraint" ||
         operation.name == "stablehlo.bitcast_convert" ||
         operation.name == "stablehlo.broadcast_in_dim" ||
         operation.name == "stablehlo.reshape";
}

// Appends the values that `region` uses and are not yet `known`.
void AppendFreeValues(const Region& region, std::unordered_set<ValueId>& known,
                      std::vector<ValueId>& free) {
  known.insert(region.arguments.begin(), region.arguments.end());
  for (const Operation& operation : region.operations) {
    for (ValueId operand : operation.operands) {
      if (known.insert(operand).second) free.push_back(operand);
    }
    for (const Region& inner : operation.regions) {
      AppendFreeValues(inner, known, free);
    }
    known.insert(operation.results.begin(), operation.results.end());
  }
}

absl::Status CheckCount(std::string_view what, int wanted, int64_t count) {
  REQUIRE(wanted == Rule::kAny || wanted == count, "the number of ", what,
          " must be ", wanted, ", but is ", count, ".");
  return absl::OkStatus();
}

absl::Status CheckSupported(const Type& type) {
  if (type.problem.empty()) return absl::OkStatus();
  return absl::UnimplementedError(type.problem);
}

}  // namespace

absl::Status Translator::AddFunction(const Operation& function) {
  const Attribute* name = function.Find("sym_name");
  REQUIRE(name != nullptr, "it needs the attribute 'sym_name'.");
  REQUIRE(functions_.try_emplace(name->text, &function).second,
          "there is already a function named @", HloName(name->text),
          ". Rename one of them.");
  return absl::OkStatus();
}

absl::StatusOr<Computation*> Translator::Function(std::string_view name) {
  const auto found = functions_.find(name);
  REQUIRE(found != functions_.end(), "there is no function named @",
          HloName(name), ".");
  FunctionEntry& entry = found->second;
  Computation*& computation = entry.computations[manual_axes_];
  if (computation != nullptr) return computation;
  REQUIRE(
      std::ssize(entry.computations) <= kMaxCopiesOfFunction, "@",
      HloName(name), " is called under more than ", kMaxCopiesOfFunction,
      " different sets of manual axes. Use fewer nested manual computations.");
  const std::vector<Region>& regions = entry.operation->regions;
  REQUIRE(regions.size() == 1 && !regions[0].operations.empty(), "@",
          HloName(name), " has no body.");
  REQUIRE(!std::exchange(entry.is_started, true), "@", HloName(name),
          " ends up calling itself. Use a while loop instead.");
  ASSIGN_OR_RETURN(computation, ComputationOf(regions[0], HloName(name)));
  entry.is_started = false;
  return computation;
}

absl::StatusOr<Computation*> Translator::ComputationOf(const Region& region,
                                                       std::string_view name) {
  Scope scope = {*module_.AddComputation(name)};
  Values parameters;
  for (size_t i = 0; i < region.arguments.size(); ++i) {
    const Type& type = program_.TypeOf(region.arguments[i]);
    if (const absl::Status status = CheckSupported(type); !status.ok()) {
      return At(region.argument_places[i], absl::StrCat("argument ", i),
                status);
    }
    const Location location = origins_.Locate(region.argument_places[i]);
    const std::string given = origins_.NameAt(location);
    parameters.push_back(scope.computation.AddParameter(
        type.shape, given.empty() ? absl::StrCat("arg", i) : given, location));
  }
  ASSIGN_OR_RETURN(Values results, Inline(region, parameters, scope));
  scope.computation.set_root(
      Pack({scope.computation, origins_.Locate(region.operations.back().place)},
           std::move(results)));
  return &scope.computation;
}

absl::StatusOr<Values> Translator::Inline(
    const Region& region, std::span<Instruction* const> arguments,
    Scope& scope) {
  REQUIRE(!region.operations.empty() && IsReturn(region.operations.back()),
          "its region must end in a return.");
  REQUIRE(region.arguments.size() == arguments.size(), "its region must have ",
          std::ssize(arguments), " arguments, but has ",
          std::ssize(region.arguments), ".");
  REQUIRE(depth_ < Module::kMaxCallDepth, "calls and regions nest more than ",
          Module::kMaxCallDepth, " deep. Inline some of them.");
  for (size_t i = 0; i < arguments.size(); ++i) {
    scope.values[region.arguments[i]] = arguments[i];
  }
  ++depth_;
  for (size_t i = 0; i + 1 < region.operations.size(); ++i) {
    const Operation& operation = region.operations[i];
    if (const absl::Status status = Translate(operation, scope); !status.ok()) {
      return At(operation.place, operation.name, status);
    }
  }
  --depth_;
  return Lookup(region.operations.back().operands, scope);
}

absl::Status Translator::Translate(const Operation& operation, Scope& scope) {
  const Rule* rule = FindRule(operation.name);
  if (rule == nullptr) {
    return At(
        operation.place, "",
        absl::UnimplementedError(UnknownOperationMessage(operation.name)));
  }
  RETURN_IF_ERROR(
      CheckCount("operands", rule->operands, operation.operands.size()));
  RETURN_IF_ERROR(
      CheckCount("results", rule->results, operation.results.size()));
  RETURN_IF_ERROR(
      CheckCount("regions", rule->regions, operation.regions.size()));
  for (ValueId result : operation.results) {
    if (!rule->takes_any_type) {
      RETURN_IF_ERROR(CheckSupported(program_.TypeOf(result)));
    }
  }
  if (rule->translate == nullptr) {
    definitions_[operation.results[0]] = &operation;
    return CheckConstant(operation);
  }

  ASSIGN_OR_RETURN(Values operands, Lookup(operation.operands, scope));
  Site site(*this, scope, operation, rule->opcode, std::move(operands));
  absl::StatusOr<Values> results = rule->translate(site);
  // A bad attribute is the cause of whatever else went wrong.
  if (!site.status().ok()) {
    error_has_place_ = false;
    return site.status();
  }
  RETURN_IF_ERROR(results.status());
  RETURN_IF_ERROR(CheckResults(operation, *results));
  RETURN_IF_ERROR(ConstrainResults(site, *results));
  for (size_t i = 0; i < results->size(); ++i) {
    scope.values[operation.results[i]] = (*results)[i];
    definitions_[operation.results[i]] = &operation;
  }
  return absl::OkStatus();
}

absl::Status Translator::CheckResults(const Operation& operation,
                                      const Values& results) const {
  RETURN_IF_ERROR(
      CheckCount("results", results.size(), operation.results.size()));
  for (size_t i = 0; i < results.size(); ++i) {
    const Type& declared = program_.TypeOf(operation.results[i]);
    if (declared.problem.empty()) {
      REQUIRE(declared.shape == results[i]->shape(),
              "the result is declared as ", declared.shape,
              ", but the operands and attributes give ", results[i]->shape(),
              ".");
    }
  }
  return absl::OkStatus();
}

absl::Status Translator::CheckConstant(const Operation& operation) const {
  const Shape& shape = program_.TypeOf(operation.results[0]).shape;
  const Attribute* value = operation.Find("value");
  REQUIRE(value != nullptr && value->kind == Attribute::Kind::kTensor &&
              value->type->shape == shape,
          "its value must be dense<...> and have the shape ", shape, ".");
  return absl::OkStatus();
}

bool Translator::IsConstant(ValueId value) const {
  return definitions_[value] != nullptr &&
         FindRule(definitions_[value]->name)->translate == nullptr;
}

std::vector<ValueId> Translator::Captures(
    std::span<const Region> regions) const {
  std::unordered_set<ValueId> known;
  std::vector<ValueId> free;
  for (const Region& region : regions) AppendFreeValues(region, known, free);
  std::erase_if(free, [&](ValueId value) { return IsConstant(value); });
  return free;
}

absl::StatusOr<Values> Translator::Lookup(std::span<const ValueId> values,
                                          Scope& scope) {
  Values found;
  found.reserve(values.size());
  for (ValueId value : values) {
    if (!scope.values.contains(value)) RETURN_IF_ERROR(Remake(value, scope));
    found.push_back(scope.values[value]);
  }
  return found;
}

absl::Status Translator::Remake(ValueId value, Scope& scope) {
  const Operation* operation = definitions_[value];
  if (IsConstant(value)) {
    scope.values[value] =
        AddTensor({scope.computation, origins_.Locate(operation->place)},
                  *operation->Find("value"));
    return absl::OkStatus();
  }
  REQUIRE(operation != nullptr && IsRepeatable(*operation) &&
              ++scope.repeats <= kMaxRepeats,
          "it uses a value from outside its region. Only the regions of while, "
          "case and if may do so, unless the value is a constant.");
  return Translate(*operation, scope);
}

absl::StatusOr<std::string> Translator::ConfigText(const Attribute& attribute) {
  const int64_t left = kMaxConfigBytes - config_bytes_;
  REQUIRE(left > 0, "the attributes of the custom calls are too large: all ",
          "together may take ", kMaxConfigBytes, " bytes.");
  std::string text(attribute.text);
  if (attribute.kind != Attribute::Kind::kString) {
    ASSIGN_OR_RETURN(text, PrintAttribute(attribute, left));
  }
  config_bytes_ += std::ssize(text);
  return text;
}

absl::Status Translator::CountDeviceLists(int64_t bytes) {
  REQUIRE(expansion_.Add(bytes), kTooManyListedDevices);
  return absl::OkStatus();
}

absl::Status Translator::At(const Place& place, std::string_view subject,
                            const absl::Status& error) {
  if (std::exchange(error_has_place_, true)) return error;
  return absl::Status(
      error.code(),
      module_.Describe(
          origins_.Locate(place), "error",
          absl::StrCat(subject, subject.empty() ? "" : ": ", error.message())));
}

Instruction* Pack(HloBuilder builder, Values values) {
  return values.size() == 1 ? values[0] : builder.Tuple(std::move(values));
}

Values Unpack(HloBuilder builder, Instruction* packed, int64_t count) {
  if (count == 1) return {packed};
  Values values(packed->shape().elements().size());
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = builder.GetTupleElement(packed, i);
  }
  return values;
}

Instruction* AddTensor(HloBuilder builder, const Attribute& tensor) {
  const Shape& shape = tensor.type->shape;
  if (shape.element_count() == 0) return builder.Zeros(shape);
  if (!tensor.elements.IsSplat()) return builder.Constant(tensor.elements);
  return builder.Splat(tensor.elements.ScalarAt(0), shape.dims());
}

}  // namespace xla_gpu::stablehlo
