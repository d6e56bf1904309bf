#include "hlo/text/parser.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <unordered_map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/byte_order_mark.h"
#include "base/status_macros.h"
#include "hlo/attribute_fields.h"
#include "hlo/collectives.h"
#include "hlo/opcode_info.h"
#include "hlo/source_text.h"
#include "hlo/text/expansion.h"
#include "hlo/text/field_parser.h"
#include "hlo/text/literal_parser.h"
#include "hlo/text/metadata.h"
#include "hlo/text/misspelling.h"
#include "hlo/text/older_spellings.h"
#include "hlo/text/scanner.h"
#include "hlo/text/value_parser.h"
#include "hlo/verifier.h"

namespace xla_gpu {
namespace {

constexpr std::string_view kStackFrameSections[] = {
    "FileNames", "FunctionNames", "FileLocations", "StackFrames"};
constexpr std::pair<std::string_view, Opcode> kAsyncSuffixes[] = {
    {"-start", Opcode::kAsyncStart},
    {"-update", Opcode::kAsyncUpdate},
    {"-done", Opcode::kAsyncDone}};

class Parser {
 public:
  explicit Parser(std::shared_ptr<SourceText> source)
      : source_(std::move(source)), in_(*source_), metadata_(*source_) {}

  absl::StatusOr<std::unique_ptr<Module>> ReadModule(
      std::vector<std::string>* warnings) {
    ReadHeader();
    ReadStackFrames();
    Computation* last = nullptr;
    do {
      last = ReadComputation();
    } while (!in_.rest().empty());
    RETURN_IF_ERROR(in_.status());
    if (module_->entry() == nullptr) module_->set_entry(last);
    RETURN_IF_ERROR(Verify(*module_));
    if (warnings != nullptr && elision_count_ > 0) {
      warnings->push_back(ElisionWarning());
    }
    if (warnings != nullptr && !misspelling_.empty())
      warnings->push_back(misspelling_);
    return std::move(module_);
  }

 private:
  // A keyword is also a valid name, so what follows it decides.
  bool AcceptKeyword(std::string_view keyword) {
    const size_t start = in_.offset();
    if (in_.PeekWord() != keyword) return false;
    in_.Expect(keyword);
    if (!in_.At('=') && !in_.At('{') && !in_.At('(')) return true;
    in_.Rewind(start);
    return false;
  }

  std::string_view ReadAttributeName() {
    const std::string_view name = in_.Word("the name of an attribute");
    in_.Expect("=");
    return name;
  }

  void ReadHeader() {
    const bool has_header = AcceptKeyword("HloModule");
    module_ = std::make_unique<Module>(
        std::string(has_header ? in_.Name("the module's name") : "module"));
    module_->set_source(source_);
    if (has_header) in_.Accept(":");
    std::vector<Annotation> annotations;
    while (has_header && in_.Accept(",")) {
      const std::string_view name = ReadAttributeName();
      if (name == "input_output_alias") {
        ReadAliases();
      } else if (name == "replica_count" || name == "num_partitions") {
        annotations.push_back({std::string(name), ReadDeviceCount(name)});
      } else {
        annotations.push_back({std::string(name), std::string(in_.Balanced())});
      }
    }
    module_->set_annotations(std::move(annotations));
  }

  std::string ReadDeviceCount(std::string_view name) {
    const size_t start = in_.offset();
    const int64_t count = in_.Integer();
    if (count < 0 || count > std::numeric_limits<int32_t>::max()) {
      in_.Fail(start, {name, " must be a number of devices, and the limit is ",
                       std::to_string(kMaxDevices), "."});
    }
    return std::to_string(count);
  }

  void ReadAliases() {
    std::vector<InputOutputAlias> aliases;
    in_.Expect("{");
    while (in_.More("}")) {
      auto [output, parameter, index] = ReadStartOfAlias(in_);
      InputOutputAlias& alias =
          aliases.emplace_back(std::move(output), parameter, std::move(index));
      if (in_.Accept(",")) {
        alias.must_alias = in_.Accept("must-alias");
        if (!alias.must_alias) in_.Expect("may-alias");
      }
      in_.Expect(")");
    }
    module_->set_aliases(std::move(aliases));
  }

  void ReadStackFrames() {
    std::string text;
    for (std::string_view section : kStackFrameSections) {
      if (!AcceptKeyword(section)) continue;
      text.append(section) += '\n';
      while (in_.AtDigit()) {
        const int64_t id = in_.Integer();
        const std::string_view row = in_.Balanced();
        text.append(std::to_string(id)).append(" ").append(row) += '\n';
        metadata_.AddRow(section, id, row);
      }
      text += '\n';
    }
    module_->set_stack_frames(std::move(text));
  }

  Computation* ReadComputation() {
    const size_t start = in_.offset();
    const bool is_entry = AcceptKeyword("ENTRY");
    if (is_entry && module_->entry() != nullptr) {
      in_.Fail(start, {"%", module_->entry()->name(),
                       " is already the ENTRY computation."});
    }
    const std::string_view name =
        in_.Name("a computation, such as 'ENTRY main {'");
    if (computations_.contains(name)) {
      in_.Fail(start, {"there is already a computation named %", name,
                       ". Rename one of them."});
    }
    if (in_.Accept("(")) SkipSignature();
    Computation* computation = module_->AddComputation(name);
    if (is_entry) module_->set_entry(computation);
    instructions_ = decltype(instructions_)();  // Frees the buckets too.
    in_.Expect("{");
    do {
      ReadInstruction(*computation);
    } while (in_.ok() && !in_.Accept("}"));
    if (!in_.ok()) return nullptr;
    if (computation->root() == nullptr) {
      computation->set_root(computation->instructions().back());
    }
    // Such as `execution_thread`, which means nothing on one device.
    while (in_.Accept(",")) {
      ReadAttributeName();
      in_.Balanced();
    }
    computations_[name] = computation;
    parameter_count_ += std::ssize(computation->parameters());
    return computation;
  }

  // It only repeats what the parameters and the root say.
  void SkipSignature() {
    while (in_.More(")")) {
      in_.Name("the name of a parameter");
      in_.Expect(":");
      ReadShape(in_);
    }
    in_.Expect("->");
    ReadShape(in_);
  }

  void ReadInstruction(Computation& computation) {
    const size_t root_start = in_.offset();
    const bool is_root = AcceptKeyword("ROOT");
    if (is_root && computation.root() != nullptr) {
      in_.Fail(root_start,
               {"%", computation.root()->name(), " is already the ROOT."});
    }
    const size_t start = in_.offset();
    const std::string_view name = in_.Name(
        instructions_.empty() ? "an instruction" : "an instruction or '}'");
    in_.Expect("=");
    if (instructions_.contains(name)) {
      in_.Fail(start, {"there is already an instruction named %", name,
                       ". Rename one of them."});
    }
    InstructionSpec spec = {.shape = ReadShape(in_),
                            .name = std::string(name),
                            .location = source_->Locate(start)};
    const std::optional<Comparison> comparison =
        ComparisonNamed(in_.PeekWord());
    ReadOpcode(spec);
    in_.Expect("(");
    if (!in_.ok()) return;
    ReadOperands(spec);
    if (comparison) spec.attributes = CompareAttrs{*comparison};
    const auto* async = std::get_if<AsyncAttrs>(&spec.attributes);
    std::vector<Annotation> annotations =
        spec.opcode == Opcode::kAsyncStart && async->wrapped
            ? ReadWrapped(*async->wrapped, spec, start)
            : ReadAttributes(spec, start, /*may_omit=*/comparison.has_value());
    if (!in_.ok()) return;
    for (const Annotation& annotation : annotations) {
      if (annotation.name != "metadata") continue;
      spec.location.origin = metadata_.OriginNumber(annotation.text);
    }
    Instruction* instruction = computation.Add(std::move(spec));
    instruction->set_annotations(std::move(annotations));
    instructions_[name] = instruction;
    if (is_root) computation.set_root(instruction);
  }

  // Reads the attributes of the operation that the async-start `spec` names,
  // and makes that operation its callee.
  std::vector<Annotation> ReadWrapped(Opcode opcode, InstructionSpec& spec,
                                      size_t start) {
    if (spec.shape.elements().size() < 2 || opcode == Opcode::kParameter ||
        opcode == Opcode::kConstant) {
      in_.Fail(start, {"%", spec.name,
                       " must start an operation on operands, "
                       "and have the shape ((operands), result)."});
      return {};
    }
    InstructionSpec wrapped = {
        .opcode = opcode,
        .shape = spec.shape.elements()[1],
        .attributes = InfoOf(opcode).default_attributes(),
        .name = spec.name,
        .location = spec.location};
    std::vector<Annotation> annotations = ReadAttributes(wrapped, start);
    if (!in_.ok()) return {};
    Computation* callee = module_->AddComputation(spec.name + ".wrapped");
    for (const Instruction* operand : spec.operands) {
      wrapped.operands.push_back(callee->AddParameter(operand->shape()));
    }
    callee->set_root(callee->Add(std::move(wrapped)));
    spec.callees = {callee};
    return annotations;
  }

  void ReadOpcode(InstructionSpec& spec) {
    const size_t start = in_.offset();
    const std::string_view name = CurrentOpcodeName(in_.Word("an operation"));
    if (const std::optional<Opcode> opcode = ParseOpcode(name)) {
      spec.opcode = *opcode;
      spec.attributes = InfoOf(*opcode).default_attributes();
      return;
    }
    for (const auto& [suffix, opcode] : kAsyncSuffixes) {
      if (!name.ends_with(suffix)) continue;
      if (const auto wrapped =
              ParseOpcode(name.substr(0, name.size() - suffix.size()))) {
        spec.opcode = opcode;
        spec.attributes = AsyncAttrs{wrapped};
        return;
      }
    }
    in_.Fail(start, {"there is no operation named '", name, "'."});
  }

  // Up to and including the closing parenthesis.
  void ReadOperands(InstructionSpec& spec) {
    const size_t start = in_.offset();
    if (auto* parameter = std::get_if<ParameterAttrs>(&spec.attributes)) {
      parameter->number = in_.Integer();
      // Each number up to this one takes memory, so the text must bound them.
      if (parameter->number < 0 ||
          parameter->number > std::ssize(source_->text()) - parameter_count_) {
        in_.Fail(start, {"parameters must be numbered from 0, without gaps."});
      }
      in_.Expect(")");
    } else if (auto* constant = std::get_if<ConstantAttrs>(&spec.attributes)) {
      bool has_elision = false;
      *constant = ReadConstant(in_, spec.shape, expansion_, has_elision);
      if (has_elision && elision_count_++ == 0) first_elision_ = start;
      in_.Expect(")");
    } else {
      while (in_.More(")")) spec.operands.push_back(ReadOperand());
    }
  }

  Instruction* ReadOperand() {
    const size_t start = in_.offset();
    std::optional<Shape> shape;
    if (in_.At('(') || AtArrayShape(in_)) shape = ReadShape(in_);
    Instruction* operand = ReadReference(instructions_, "instruction");
    if (in_.ok() && shape && *shape != operand->shape()) {
      in_.Fail(start,
               {"%", operand->name(), " is ", operand->shape().ToString(),
                ", not ", shape->ToString(), "."});
    }
    return operand;
  }

  template <typename T>
  T* ReadReference(const std::unordered_map<std::string_view, T*>& scope,
                   std::string_view kind) {
    const size_t start = in_.offset();
    const std::string_view name = in_.Name("a name");
    if (const auto found = scope.find(name); found != scope.end()) {
      return found->second;
    }
    in_.Fail(start, {"there is no ", kind, " named %", name,
                     " above. Each must be defined before it is used."});
    return nullptr;
  }

  std::vector<Annotation> ReadAttributes(InstructionSpec& spec,
                                         size_t instruction_start,
                                         bool may_omit = false) {
    const auto* async = std::get_if<AsyncAttrs>(&spec.attributes);
    const OpcodeInfo& info = InfoOf(
        async != nullptr ? async->wrapped.value_or(spec.opcode) : spec.opcode);
    std::vector<Field> unread = FieldsOf(spec.attributes);
    std::vector<std::string_view> known_names;
    std::vector<Annotation> annotations;
    while (in_.Accept(",")) {
      const size_t start = in_.offset();
      const std::string_view name = CurrentAttributeName(ReadAttributeName());
      if (std::ranges::count(known_names, name) > 0) {
        in_.Fail(start, {name, " is given twice."});
      }
      if (!in_.ok()) break;
      if (const auto field = std::ranges::find(unread, name, &Field::name);
          field != unread.end()) {
        ReadField(in_, *field, expansion_);
        unread.erase(field);
      } else if (spec.opcode == Opcode::kCompare && name == "order") {
        // Another spelling of `type`.
        bool& total_order = std::get<CompareAttrs>(spec.attributes).total_order;
        total_order = in_.Accept("TOTAL");
        if (!total_order) in_.Expect("PARTIAL");
      } else if (!ReadCallees(name, info.callees, spec.callees)) {
        NoteIfMisspelt(name, start, unread);
        annotations.push_back({std::string(name), ReadAnnotation(name)});
        continue;
      }
      known_names.push_back(name);
    }
    const std::string_view missing =
        MissingAttribute(spec, info.callees, unread);
    if (!missing.empty() && !may_omit) {
      in_.Fail(instruction_start, {info.name, " %", spec.name,
                                   " needs the attribute '", missing, "'."});
    }
    return annotations;
  }

  // XLA gains attributes with each release, so an unknown one is no error.
  void NoteIfMisspelt(std::string_view name, size_t start,
                      const std::vector<Field>& fields) {
    for (const Field& field : fields) {
      if (!misspelling_.empty() || !IsMisspelling(name, field.name)) continue;
      misspelling_ = source_->Describe(
          source_->Locate(start), "warning",
          absl::StrCat("the attribute '", name,
                       "' is unknown, and has no effect. Did you mean '",
                       field.name, "'?"));
    }
  }

  static std::string_view MissingAttribute(const InstructionSpec& spec,
                                           const CalleeNames& names,
                                           const std::vector<Field>& unread) {
    // XLA lets these two leave out their dimensions.
    if (spec.opcode != Opcode::kBroadcast && spec.opcode != Opcode::kMap) {
      const auto field = std::ranges::find(unread, true, &Field::required);
      if (field != unread.end()) return field->name;
    }
    if (spec.callees.empty()) {
      const bool optional = !IsExecutable(spec.opcode) ||
                            spec.opcode == Opcode::kCustomCall ||
                            std::holds_alternative<AsyncAttrs>(spec.attributes);
      if (optional) return "";
      return names.list.empty() ? names.first : names.list;
    }
    if (spec.callees[0] == nullptr) return names.first;
    return spec.callees.size() < 2 && names.list.empty() ? names.second : "";
  }

  // Returns whether `name` is among `names`.
  bool ReadCallees(std::string_view name, const CalleeNames& names,
                   std::vector<Computation*>& callees) {
    if (name == names.list) {
      callees.clear();
      in_.Expect("{");
      while (in_.More("}")) {
        callees.push_back(ReadReference(computations_, "computation"));
      }
      return true;
    }
    if (name != names.first && name != names.second) return false;
    const size_t position = name == names.first ? 0 : 1;
    callees.resize(std::max(callees.size(), position + 1));
    callees[position] = ReadReference(computations_, "computation");
    return true;
  }

  std::string ReadAnnotation(std::string_view name) {
    if (name == "control-predecessors") {
      // Respelled, so that the printer can pick the names apart.
      std::string names;
      in_.Expect("{");
      while (in_.More("}")) {
        if (const Instruction* predecessor =
                ReadReference(instructions_, "instruction")) {
          names.append(names.empty() ? "%" : ", %").append(predecessor->name());
        }
      }
      return "{" + names + "}";
    }
    std::string text(in_.Balanced());
    // A scalar literal is a shape, a space and a number.
    if (name == "literal" && (text.ends_with("[]") || text.ends_with("[]{}"))) {
      text.append(" ").append(in_.Balanced());
    }
    return text;
  }

  std::string ElisionWarning() const {
    const std::string subject =
        elision_count_ == 1 ? "this constant is elided and reads"
                            : "this and " + std::to_string(elision_count_ - 1) +
                                  " more constants are elided and read";
    return source_->Describe(
        source_->Locate(first_elision_), "warning",
        subject +
            " as zeros. To dump constants in full, add "
            "--xla_dump_large_constants=true to XLA_FLAGS.");
  }

  std::shared_ptr<SourceText> source_;
  Scanner in_;
  MetadataReader metadata_;
  std::unique_ptr<Module> module_;
  std::unordered_map<std::string_view, Computation*> computations_;
  // Of the computation being read.
  std::unordered_map<std::string_view, Instruction*> instructions_;
  int64_t parameter_count_ = 0;  // Of the computations before it.
  Expansion expansion_;
  int64_t elision_count_ = 0;
  size_t first_elision_ = 0;
  std::string misspelling_;  // The warning about the first.
};

}  // namespace

absl::StatusOr<std::unique_ptr<Module>> ParseHlo(
    std::string text, std::string_view file_name,
    std::vector<std::string>* warnings) {
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return Parser(std::make_shared<SourceText>(std::string(file_name),
                                             std::move(text)))
      .ReadModule(warnings);
}

}  // namespace xla_gpu
