#include "hlo/text/printer.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "absl/strings/escaping.h"
#include "hlo/attribute_fields.h"
#include "hlo/opcode_info.h"
#include "hlo/text/metadata.h"
#include "hlo/text/scanner.h"
#include "hlo/text/window_parts.h"

namespace xla_gpu {
namespace {

using std::to_string;
using Names = std::unordered_set<std::string_view>;

template <typename Range, typename Format>
std::string Joined(const Range& items, std::string_view separator,
                   const Format& format) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text.append(before).append(format(item));
    before = separator;
  }
  return text;
}

std::string Braced(const std::string& text) { return "{" + text + "}"; }

std::string DimsText(const Dims& dims) {
  return Braced(Joined(dims, ",", [](int64_t d) { return to_string(d); }));
}

// Empty for the default, so that a `{}` that was written prints again.
std::string DevicesText(const DeviceLists& devices) {
  if (!devices.spelling.empty() || devices.lists.empty()) {
    return devices.spelling;
  }
  return Braced(Joined(devices.lists, ",", DimsText));
}

std::string SliceText(const std::vector<SliceRange>& ranges) {
  return Braced(Joined(ranges, ", ", [](const SliceRange& range) {
    return "[" + to_string(range.start) + ":" + to_string(range.limit) +
           (range.stride == 1 ? "" : ":" + to_string(range.stride)) + "]";
  }));
}

std::string PaddingText(const std::vector<Padding>& padding) {
  const bool has_interior = std::ranges::any_of(
      padding, [](const Padding& p) { return p.interior != 0; });
  return Joined(padding, "x", [&](const Padding& p) {
    return to_string(p.low) + "_" + to_string(p.high) +
           (has_interior ? "_" + to_string(p.interior) : "");
  });
}

std::string WindowText(const Window& window) {
  std::string text;
  for (const WindowPart& part : kWindowParts) {
    const auto format = [&](const WindowDim& dim) {
      return to_string(part.first == nullptr ? dim.rhs_reversal
                                             : dim.*part.first) +
             (part.second == nullptr ? "" : "_" + to_string(dim.*part.second));
    };
    const std::string values = Joined(window, "x", format);
    const bool is_size = part.first == &WindowDim::size && !window.empty();
    if (is_size || values != Joined(Window(window.size()), "x", format)) {
      text.append(text.empty() ? "" : " ")
          .append(part.name)
          .append("=")
          .append(values);
    }
  }
  return Braced(text);
}

std::string PrecisionText(const std::vector<Precision>& precisions) {
  if (AreAllDefault(precisions)) return "{}";
  return Braced(Joined(precisions, ",", [](Precision p) {
    return kPrecisionWords[static_cast<int>(p)];
  }));
}

std::string Labels(std::string letters, int64_t first, int64_t second,
                   const Dims& spatial) {
  for (size_t i = 0; i < spatial.size(); ++i) {
    letters += static_cast<char>('0' + i);
  }
  const Dims positions = Join({first, second}, spatial);
  std::string labels(letters.size(), '?');
  for (size_t i = 0; i < letters.size(); ++i) {
    // A module that failed to verify must print too.
    if (static_cast<size_t>(positions[i]) < labels.size()) {
      labels[positions[i]] = letters[i];
    }
  }
  return labels;
}

std::string LabelsText(const ConvolutionLabels& labels) {
  return Labels("bf", labels.input_batch, labels.input_feature,
                labels.input_spatial) +
         "_" +
         Labels("io", labels.kernel_input_feature, labels.kernel_output_feature,
                labels.kernel_spatial) +
         "->" +
         Labels("bf", labels.output_batch, labels.output_feature,
                labels.output_spatial);
}

std::string Quoted(const std::string& text) {
  return '"' + absl::CEscape(text) + '"';
}

// Bare only if that reads back the same.
std::string ConfigText(const std::string& text) {
  if (!text.starts_with('{')) return Quoted(text);
  const SourceText source("", text);
  Scanner in(source);
  return in.Balanced() == text && in.ok() ? text : Quoted(text);
}

std::string OperandAliasText(const std::vector<OperandAlias>& aliases) {
  return Braced(Joined(aliases, ", ", [](const OperandAlias& alias) {
    return DimsText(alias.output_index) + ": (" + to_string(alias.operand) +
           ", " + DimsText(alias.operand_index) + ")";
  }));
}

std::string FieldText(const Field& field) {
  return std::visit(
      Overloaded{
          [](int64_t* value) { return to_string(*value); },
          [](Choice choice) {
            return std::string(choice.words[*choice.value]);
          },
          [](std::string* value) { return Quoted(*value); },
          [](Config config) { return ConfigText(*config.text); },
          [](Shape* value) { return value->ToString(); },
          [](double* value) {
            return Literal::FloatScalar(ElementType::kF64, *value).ToString();
          },
          [](std::vector<OperandAlias>* value) {
            return OperandAliasText(*value);
          },
          [](Dims* value) { return DimsText(*value); },
          [](DeviceLists* value) { return DevicesText(*value); },
          [](std::vector<SliceRange>* value) { return SliceText(*value); },
          [](std::vector<Padding>* value) { return PaddingText(*value); },
          [](Window* value) { return WindowText(*value); },
          [](std::vector<Precision>* value) { return PrecisionText(*value); },
          [](ConvolutionLabels* value) { return LabelsText(*value); }},
      field.member);
}

void AppendAttribute(std::string_view name, std::string_view value,
                     std::string& text) {
  text.append(", ").append(name).append("=").append(value);
}

void AppendFields(const Instruction& x, std::string& text) {
  const Attributes defaults = InfoOf(x.opcode()).default_attributes();
  const std::vector<Field> default_fields = FieldsOf(defaults);
  for (const Field& field : FieldsOf(x.attributes())) {
    const std::string value = FieldText(field);
    const auto usual =
        std::ranges::find(default_fields, field.name, &Field::name);
    if (field.required || usual == default_fields.end() ||
        value != FieldText(*usual)) {
      AppendAttribute(field.name, value, text);
    }
  }
}

void AppendCallees(const Instruction& x, const CalleeNames& names,
                   std::string& text) {
  if (x.callees().empty()) return;
  const auto name_of = [](const Computation* callee) {
    return "%" + callee->name();
  };
  const bool is_on_pred = x.opcode() == Opcode::kConditional &&
                          x.operand_count() > 0 &&
                          x.operand(0)->shape().type() == ElementType::kPred;
  if (!names.list.empty() && !is_on_pred) {
    return AppendAttribute(names.list,
                           Braced(Joined(x.callees(), ", ", name_of)), text);
  }
  for (size_t i = 0; i < x.callees().size(); ++i) {
    AppendAttribute(i == 0 ? names.first : names.second, name_of(x.callee(i)),
                    text);
  }
}

// Passes ignore control predecessors, and may remove or reorder them. Only
// those still `above` are kept, so that the text parses.
void AppendPredecessors(const Annotation& annotation, const Names& above,
                        std::string& text) {
  std::string kept;
  std::string_view rest = annotation.text;
  for (size_t at = rest.find('%'); at != std::string_view::npos;
       at = rest.find('%')) {
    rest.remove_prefix(at + 1);
    const std::string_view name = rest.substr(0, rest.find_first_of(",}"));
    if (above.contains(name)) {
      kept.append(kept.empty() ? "%" : ", %").append(name);
    }
  }
  if (!kept.empty()) AppendAttribute(annotation.name, Braced(kept), text);
}

// Metadata that was read as text says at least as much, and is kept as it is.
void AppendOrigin(const Instruction& x, std::string& text) {
  const SourceText* source = x.parent()->parent()->source().get();
  const Origin* origin = source ? source->OriginOf(x.location()) : nullptr;
  if (origin != nullptr && x.annotation("metadata").empty()) {
    AppendAttribute("metadata", MetadataText(*origin), text);
  }
}

// The one operation of an async-start that is written in short; else null.
const Instruction* WrappedOperation(const Instruction& x) {
  if (x.opcode() != Opcode::kAsyncStart || x.callees().size() != 1) {
    return nullptr;
  }
  const Computation& callee = *x.callee();
  const Instruction* root = callee.root();
  const bool is_short =
      root != nullptr && root->opcode() == x.attrs<AsyncAttrs>().wrapped &&
      callee.instructions().size() == callee.parameters().size() + 1 &&
      std::ranges::equal(root->operands(), callee.parameters());
  return is_short ? root : nullptr;
}

void AppendFieldsAndCallees(const Instruction& x, const CalleeNames& names,
                            std::string& text) {
  // A list of groups may be long, and would hide the combiner.
  const bool is_collective =
      std::holds_alternative<CollectiveAttrs>(x.attributes());
  if (is_collective) AppendCallees(x, names, text);
  AppendFields(x, text);
  if (!is_collective) AppendCallees(x, names, text);
}

// `above` is null for an instruction that is printed alone.
void AppendInstruction(const Instruction& x, const Names* above,
                       std::string& text) {
  text.append("%")
      .append(x.name())
      .append(" = ")
      .append(x.shape().ToString(/*with_layout=*/true))
      .append(" ");
  Opcode written = x.opcode();
  std::string_view suffix;
  const Instruction* wrapped = WrappedOperation(x);
  if (const auto* async = std::get_if<AsyncAttrs>(&x.attributes());
      async != nullptr && async->wrapped &&
      (wrapped != nullptr || written != Opcode::kAsyncStart)) {
    suffix = OpcodeName(written).substr(OpcodeName(written).find('-'));
    written = *async->wrapped;
  }
  text.append(OpcodeName(written)).append(suffix) += '(';
  if (const auto* parameter = std::get_if<ParameterAttrs>(&x.attributes())) {
    text += to_string(parameter->number);
  } else if (const auto* constant =
                 std::get_if<ConstantAttrs>(&x.attributes())) {
    text += constant->elided ? "{...}" : x.literal().ToString();
  }
  text += Joined(x.operands(), ", ", [](const Instruction* operand) {
    return "%" + operand->name();
  });
  text += ')';
  AppendFieldsAndCallees(wrapped != nullptr ? *wrapped : x,
                         InfoOf(written).callees, text);
  for (const Annotation& annotation : x.annotations()) {
    if (above != nullptr && annotation.name == "control-predecessors") {
      AppendPredecessors(annotation, *above, text);
    } else {
      AppendAttribute(annotation.name, annotation.text, text);
    }
  }
  AppendOrigin(x, text);
}

// All but those that only the short form of an async-start calls.
std::vector<Computation*> WrittenComputations(const Module& module) {
  std::vector<Computation*> computations = module.Computations();
  std::unordered_set<const Computation*> implied;
  std::unordered_set<const Computation*> named;
  for (const Computation* computation : computations) {
    for (const Instruction* x : computation->instructions()) {
      (WrappedOperation(*x) != nullptr ? implied : named)
          .insert(x->callees().begin(), x->callees().end());
    }
  }
  std::erase_if(computations, [&](const Computation* computation) {
    return implied.contains(computation) && !named.contains(computation);
  });
  return computations;
}

std::string AliasText(const InputOutputAlias& alias) {
  return DimsText(alias.output_index) + ": (" + to_string(alias.parameter) +
         ", " + DimsText(alias.parameter_index) +
         (alias.must_alias ? ", must-alias)" : ", may-alias)");
}

}  // namespace

std::string PrintHlo(const Module& module) {
  std::string text = "HloModule " + module.name();
  if (!module.aliases().empty()) {
    AppendAttribute("input_output_alias",
                    "{ " + Joined(module.aliases(), ", ", AliasText) + " }",
                    text);
  }
  for (const Annotation& annotation : module.annotations()) {
    AppendAttribute(annotation.name, annotation.text, text);
  }
  text.append("\n\n").append(module.stack_frames());
  text += Joined(
      WrittenComputations(module), "\n",
      [](const Computation* computation) { return PrintHlo(*computation); });
  return text;
}

std::string PrintHlo(const Computation& computation) {
  std::string text =
      computation.parent()->entry() == &computation ? "ENTRY %" : "%";
  text.append(computation.name()).append(" {\n");
  Names above;
  for (const Instruction* instruction : computation.instructions()) {
    text += instruction == computation.root() ? "  ROOT " : "  ";
    AppendInstruction(*instruction, &above, text);
    text += '\n';
    above.insert(instruction->name());
  }
  text += "}\n";
  return text;
}

std::string PrintHlo(const Instruction& instruction) {
  std::string text;
  AppendInstruction(instruction, nullptr, text);
  return text;
}

}  // namespace xla_gpu
