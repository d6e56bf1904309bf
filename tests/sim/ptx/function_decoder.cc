// Turns a function's text into a `Program`. Each call decodes the callee anew
// in place, so execution needs no stack.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/integer_math.h"
#include "tests/sim/ptx/names.h"
#include "tests/sim/ptx/statement.h"
#include "tests/sim/ptx/syntax.h"

namespace xla_gpu::sim {
namespace {

// A function that is being decoded.
struct Frame {
  const ParsedFunction* function = nullptr;
  uint32_t return_label = kNowhere;  // `kNowhere` in the outermost one.
};

class FunctionDecoder {
 public:
  FunctionDecoder(Reader& reader, const ModuleScope& module)
      : reader_(reader),
        module_(module),
        constants_(program_),
        names_(reader, module, program_) {}

  Program Decode(const ParsedFunction& function) && {
    program_.name = function.name;
    Names::Values parameters;
    for (const auto* list : {&function.results, &function.parameters}) {
      for (const Declaration& parameter : *list) {
        parameters[parameter.name] = names_.Allocate(
            parameter, function.is_kernel ? Space::kParam : Space::kLocal);
      }
    }
    DecodeBody(function, std::move(parameters), kNowhere);
    Emit({.control = Control::kExit});
    if (reader_.error().empty()) Link();
    return std::move(program_);
  }

 private:
  void Emit(Instruction in) {
    if (in.line == 0) in.line = reader_.line();
    program_.code.push_back(in);
  }

  uint32_t NewLabel() {
    labels_.push_back(kNowhere);
    return labels_.size() - 1;
  }

  void Link() {
    for (Instruction& in : program_.code) {
      if (in.control == Control::kBranch) in.target = Destination(in.target);
      if (in.control == Control::kIndexedBranch) {
        const auto table = tables_.find(in.target);
        if (table == tables_.end()) {
          return reader_.Fail("brx.idx needs a label of .branchtargets in",
                              program_.name);
        }
        in.target = table->second;
      }
    }
    for (std::vector<uint32_t>& table : program_.jump_tables) {
      for (uint32_t& target : table) target = Destination(target);
    }
    program_.local.bytes = RoundUp(program_.local.bytes, 16);
    for (Variable& variable : program_.shared.variables) {
      if (variable.is_dynamic) {
        variable.begin = program_.shared.bytes =
            RoundUp(program_.shared.bytes, 16);
      }
    }
    if (reader_.error().empty()) FindJoins(program_);
  }

  uint32_t Destination(uint32_t label) {
    if (labels_[label] == kNowhere) {
      reader_.Fail("a branch has no place to go in", program_.name);
    }
    return labels_[label];
  }

  uint32_t ReadLabel() { return names_.FindLabel(reader_.Next()); }

  // Looks ahead for the scope's labels, which may be used before their place.
  void OpenScope() {
    names_.OpenScope();
    for (size_t ahead = 0, depth = 1; depth > 0 && !reader_.Peek(ahead).empty();
         ++ahead) {
      const std::string_view token = reader_.Peek(ahead);
      if (token == "{") ++depth;
      if (token == "}") --depth;
      if (depth == 1 && reader_.Peek(ahead + 1) == ":") {
        names_.DeclareLabel(token, NewLabel());
      }
    }
  }

  void DecodeBody(const ParsedFunction& function, Names::Values parameters,
                  uint32_t return_label) {
    const size_t resume = reader_.position();
    reader_.Seek(function.body);
    frames_.push_back({&function, return_label});
    names_.EnterFunction(std::move(parameters));
    OpenScope();
    while (names_.IsInBody() && reader_.error().empty()) {
      if (reader_.Accept("{")) {
        OpenScope();
      } else if (reader_.Accept("}")) {
        names_.CloseScope();
      } else if (reader_.Peek(1) == ":") {
        DecodeLabel();
      } else if (reader_.Peek().starts_with('.')) {
        DecodeDirective();
      } else if (!reader_.Accept(";")) {
        DecodeInstruction();
      }
    }
    names_.LeaveFunction();
    frames_.pop_back();
    if (return_label != kNowhere) reader_.Seek(resume);
  }

  void DecodeLabel() {
    const uint32_t label = ReadLabel();
    reader_.Expect(":");
    if (!reader_.error().empty()) return;
    if (!reader_.Accept(".branchtargets")) {
      labels_[label] = program_.code.size();
      return;
    }
    tables_[label] = program_.jump_tables.size();
    std::vector<uint32_t>& table = program_.jump_tables.emplace_back();
    do table.push_back(ReadLabel());
    while (reader_.Accept(","));
    reader_.Expect(";");
  }

  void DecodeDirective() {
    const std::string_view directive = reader_.Next();
    if (directive == ".loc") return reader_.SkipLine();
    if (directive == ".reg") {
      DeclareRegisters();
    } else if (directive == ".shared" || directive == ".local" ||
               directive == ".param") {
      names_.DeclareVariable(ReadDeclaration(
          reader_, directive == ".shared" ? Space::kShared : Space::kLocal));
    } else if (directive == ".pragma") {
      reader_.Next();
    } else {
      reader_.Fail("unknown directive", directive);
    }
    reader_.Expect(";");
  }

  void DeclareRegisters() {
    const std::string_view word = reader_.Next();
    const std::optional<Type> type =
        word.starts_with('.') ? ParseType(word.substr(1)) : std::nullopt;
    if (!type) return reader_.Fail("unknown register type", word);
    do {
      const std::string_view name = reader_.Next();
      if (reader_.Accept("<")) {
        names_.DeclareRegisters(name, *type, reader_.ReadCount());
        reader_.Expect(">");
      } else {
        names_.DeclareRegister(name, *type);
      }
    } while (reader_.Accept(","));
  }

  Value ReadValue() {
    if (reader_.AtLiteral()) return {.literal = reader_.ReadLiteral()};
    const bool is_negated = reader_.Accept("!");
    Value value = names_.Find(reader_.Next());
    value.is_negated = is_negated;
    if (!value.is_register) value.literal.bits += reader_.ReadOffset();
    return value;
  }

  Operand ReadOperand() {
    Operand operand;
    if (reader_.Accept("[")) {
      operand = {Operand::Form::kAddress, {ReadValue()}, reader_.ReadOffset()};
      reader_.Expect("]");
    } else if (reader_.Accept("{")) {
      operand.form = Operand::Form::kVector;
      do operand.values.push_back(ReadValue());
      while (reader_.Accept(","));
      reader_.Expect("}");
    } else {
      operand.values.push_back(ReadValue());
      if (reader_.Accept("|")) {
        operand.form = Operand::Form::kPair;
        operand.values.push_back(ReadValue());
      }
    }
    return operand;
  }

  void DecodeInstruction() {
    Instruction in;
    if (reader_.Accept("@")) {
      const Value guard = ReadValue();
      if (!guard.type.is_predicate()) {
        reader_.Fail("a guard must be a predicate", "");
      }
      in.guard = guard.slot;
      in.is_guard_negated = guard.is_negated;
    }
    const std::string_view mnemonic = reader_.Next();
    in.line = reader_.line();
    const std::string_view bare = mnemonic.substr(
        0, mnemonic.size() - (mnemonic.ends_with(".uni") ? 4 : 0));
    if (bare == "call") return DecodeCall(in);
    if (bare == "bra") {
      in.control = Control::kBranch;
      in.target = ReadLabel();
    } else if (bare == "brx.idx") {
      in.control = Control::kIndexedBranch;
      const Value index = ReadValue();
      in.operands[0] =
          index.is_register ? index.slot : constants_.Get(index.literal.bits);
      reader_.Expect(",");
      in.target = ReadLabel();
    } else if (bare == "ret" && frames_.size() > 1) {
      in.control = Control::kBranch;
      in.target = frames_.back().return_label;
    } else if (bare == "ret" || bare == "exit" || bare == "trap") {
      in.control = bare == "trap" ? Control::kTrap : Control::kExit;
    } else {
      in = DecodeOperation(mnemonic, in);
    }
    reader_.Expect(";");
    Emit(in);
  }

  Instruction DecodeOperation(std::string_view mnemonic,
                              const Instruction& start) {
    std::vector<Operand> operands;
    if (reader_.Peek() != ";") {
      do operands.push_back(ReadOperand());
      while (reader_.Accept(","));
    }
    Statement statement(mnemonic, std::move(operands), constants_,
                        program_.operand_lists);
    Instruction& in = statement.instruction() = start;
    if (DecodeMemoryInstruction(statement)) {
      const bool is_access =
          std::ranges::count(statement.operands(), Operand::Form::kAddress,
                             &Operand::form) > 0;
      if (is_access &&
          (in.space == Space::kShared || in.space == Space::kGeneric)) {
        program_.shared_granule =
            std::min(program_.shared_granule, in.type.bytes() * in.count);
      }
    } else if (!DecodeConversionInstruction(statement) &&
               !DecodeMatrixInstruction(statement) &&
               !DecodeCopyInstruction(statement) &&
               !DecodeFloatInstruction(statement) &&
               !DecodeIntegerInstruction(statement) &&
               !DecodeBitInstruction(statement) &&
               !DecodeWarpInstruction(statement)) {
      reader_.Fail("unknown instruction", mnemonic);
    }
    if (const std::string error = statement.Finish(); !error.empty()) {
      reader_.Fail(error + " in", mnemonic);
    }
    return in;
  }

  std::vector<Value> ReadArguments() {
    std::vector<Value> arguments;
    while (reader_.Until(")")) {
      if (!arguments.empty()) reader_.Expect(",");
      arguments.push_back(ReadValue());
    }
    return arguments;
  }

  const Variable& LocalVariable(const Value& value) const {
    return program_.local.variables[(value.literal.bits >> kVariableShift) - 1];
  }

  // The callee's names stand for the caller's `.param` variables.
  void BindArguments(const ParsedFunction& callee,
                     const std::vector<Declaration>& declarations,
                     const std::vector<Value>& arguments,
                     Names::Values& parameters) {
    bool matches = arguments.size() == declarations.size();
    for (size_t i = 0; matches && i < arguments.size(); ++i) {
      matches = arguments[i].space == Space::kLocal &&
                LocalVariable(arguments[i]).size == declarations[i].size;
      parameters[declarations[i].name] = arguments[i];
    }
    if (!matches) {
      reader_.Fail("the call does not match the signature of", callee.name);
    }
  }

  void DecodeCall(Instruction in) {
    std::vector<Value> results, arguments;
    if (reader_.Accept("(")) {
      results = ReadArguments();
      reader_.Expect(",");
    }
    const std::string_view name = reader_.Next();
    if (reader_.Accept(",")) {
      reader_.Expect("(");
      arguments = ReadArguments();
    }
    reader_.Expect(";");
    const auto found = module_.functions.find(name);
    if (found == module_.functions.end() || found->second.is_kernel ||
        (found->second.body == 0 && name != kSetConditional)) {
      return reader_.Fail("there is no definition of the function", name);
    }
    const ParsedFunction& callee = found->second;
    if (std::ranges::count(frames_, &callee, &Frame::function) > 0) {
      return reader_.Fail("recursion is not supported, in", name);
    }
    Names::Values parameters;
    BindArguments(callee, callee.results, results, parameters);
    BindArguments(callee, callee.parameters, arguments, parameters);
    if (!reader_.error().empty()) return;
    if (callee.body == 0) {
      in.handler = SetConditional;
      in.operands = {LocalVariable(arguments[0]).begin,
                     LocalVariable(arguments[1]).begin};
      return Emit(in);
    }
    const uint32_t after = NewLabel();
    if (in.guard != kSink) {
      in.control = Control::kBranch;
      in.target = after;
      in.is_guard_negated = !in.is_guard_negated;
      Emit(in);
    }
    DecodeBody(callee, std::move(parameters), after);
    labels_[after] = program_.code.size();
  }

  Reader& reader_;
  const ModuleScope& module_;
  Program program_;
  ConstantPool constants_;
  Names names_;
  std::vector<Frame> frames_;
  std::vector<uint32_t> labels_;                   // Places in the code.
  std::unordered_map<uint32_t, uint32_t> tables_;  // Jump tables, by label.
};

}  // namespace

Program DecodeFunction(Reader& reader, const ModuleScope& module,
                       const ParsedFunction& function) {
  return FunctionDecoder(reader, module).Decode(function);
}

}  // namespace xla_gpu::sim
