#include "hlo/stablehlo/text_reader.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace xla_gpu::stablehlo {

std::string_view TextReader::FullName(std::string_view name) {
  if (name == "module") return "builtin.module";
  if (name == "builtin.func") return "func.func";
  if (name == "std.call") return "func.call";
  if (!absl::StrContains(name, '.')) {
    return program_.Keep(absl::StrCat("func.", name));
  }
  // XLA's own dialect has the same operations, and a few of CHLO's.
  if (name == "mhlo.topk") return "chlo.top_k";
  if (name == "mhlo.erf") return "chlo.erf";
  if (absl::ConsumePrefix(&name, "mhlo.")) {
    return program_.Keep(absl::StrCat("stablehlo.", name));
  }
  return name;
}

absl::Status TextReader::Read() {
  while (!in_.rest().empty()) {
    if (!attributes_.ReadDefinition()) ReadOperation(program_.top());
  }
  attributes_.CheckResources();
  return in_.status();
}

void TextReader::ReadOperation(Region& region) {
  Operation operation = {.place = {.offset = in_.offset()}};
  const std::vector<Name> names = ReadResultNames();
  Types types;
  if (in_.At('"')) {
    operation.name = FullName(program_.Keep(in_.Quoted()));
    types = ReadGenericForm(operation);
  } else {
    operation.name = FullName(in_.Identifier("an operation"));
    int64_t count = 0;
    for (const Name& name : names) count += name.count;
    types = ReadShortForm(count, operation);
  }
  operation.place.location = attributes_.ReadOptionalLocation();
  DefineResults(names, types, operation);
  region.operations.push_back(std::move(operation));
}

std::vector<TextReader::Name> TextReader::ReadResultNames() {
  std::vector<Name> names;
  if (!in_.At('%')) return names;
  in_.ListUntil("=", [&] {
    Name& name = names.emplace_back(ReadName());
    if (in_.Accept(":")) name.count = in_.Integer();
    if (name.count < 1 || name.count > std::ssize(in_.rest())) {
      in_.Fail(name.offset, {"there cannot be that many results."});
      name.count = 1;
    }
  });
  return names;
}

void TextReader::DefineResults(std::span<const Name> names, const Types& types,
                               Operation& operation) {
  size_t named = 0;
  for (const Name& name : names) {
    Define(name, program_.value_count() + named);
    named += name.count;
  }
  if (named != 0 && named != types.size()) {
    in_.Fail(operation.place.offset,
             {"there are names for ", absl::StrCat(named),
              " results, but types for ", absl::StrCat(types.size()), "."});
  }
  operation.results.reserve(types.size());
  for (const Type* type : types) {
    operation.results.push_back(program_.AddValue(type));
  }
}

void TextReader::Define(const Name& name, ValueId first) {
  if (values_.try_emplace(name.text, first, name.count).second) {
    defined_.push_back(name.text);
  } else {
    in_.Fail(name.offset, {"there is already a value named %", name.text,
                           ". Rename one of them."});
  }
}

TextReader::Name TextReader::ReadName() {
  const size_t start = in_.offset();
  in_.Expect("%");
  return {in_.Identifier("the name of a value"), start};
}

ValueId TextReader::ReadOperand() {
  const Name name = ReadName();
  const int64_t index = in_.Accept("#") ? in_.Integer() : 0;
  const auto found = values_.find(name.text);
  if (found == values_.end()) {
    in_.Fail(name.offset, {"there is no value named %", name.text,
                           " above. Each must be defined before it is used."});
  } else if (index < 0 || index >= found->second.count) {
    in_.Fail(name.offset,
             {"%", name.text, " has no result ", absl::StrCat(index), "."});
  }
  return in_.ok() ? found->second.first + index : 0;
}

TextReader::Argument TextReader::ReadArgument() {
  Argument argument = {.name = ReadName()};
  in_.Expect(":");
  argument.type = attributes_.ReadType();
  if (in_.At('{')) argument.attributes = attributes_.ReadDictionary();
  argument.location = attributes_.ReadOptionalLocation();
  return argument;
}

std::vector<TextReader::Argument> TextReader::ReadArguments() {
  std::vector<Argument> arguments;
  in_.Expect("(");
  in_.ListUntil(")", [&] { arguments.push_back(ReadArgument()); });
  return arguments;
}

void TextReader::ReadRegion(std::vector<Argument> arguments, Operation& owner) {
  const MlirScanner::Level level(in_);
  in_.Expect("{");
  if (in_.Accept("^")) {
    in_.Identifier("the name of a block");
    if (in_.At('(')) arguments = ReadArguments();
    in_.Expect(":");
  }
  const size_t outer_count = defined_.size();
  Region& region = owner.regions.emplace_back();
  for (const Argument& argument : arguments) {
    region.arguments.push_back(program_.AddValue(argument.type));
    region.argument_places.push_back({argument.name.offset, argument.location});
    Define(argument.name, region.arguments.back());
  }
  while (in_.ok() && !in_.Accept("}")) ReadOperation(region);
  for (; defined_.size() > outer_count; defined_.pop_back()) {
    values_.erase(defined_.back());
  }
}

void TextReader::ReadOptionalDictionary(Operation& operation) {
  if (in_.At('{')) operation.dictionary = attributes_.ReadDictionary();
}

// `"name"(operands) <{properties}> ({regions}) {dictionary} : type`
TextReader::Types TextReader::ReadGenericForm(Operation& operation) {
  in_.Expect("(");
  in_.ListUntil(")", [&] { operation.operands.push_back(ReadOperand()); });
  if (in_.Accept("<")) {
    operation.properties = attributes_.ReadDictionary()->entries;
    in_.Expect(">");
  }
  if (in_.Accept("(")) in_.ListUntil(")", [&] { ReadRegion({}, operation); });
  ReadOptionalDictionary(operation);
  in_.Expect(":");
  return ReadFunctionType(operation);
}

TextReader::Types TextReader::ReadFunctionType(const Operation& operation) {
  const size_t start = in_.offset();
  const Types declared = attributes_.ReadTypes();
  if (declared.size() != operation.operands.size()) {
    in_.Fail(start,
             {"there are ", absl::StrCat(operation.operands.size()),
              " operands, but types for ", absl::StrCat(declared.size()), "."});
  }
  for (size_t i = 0; i < declared.size() && in_.ok(); ++i) {
    const Type& type = program_.TypeOf(operation.operands[i]);
    if (type.problem.empty() && declared[i]->problem.empty() &&
        type.shape != declared[i]->shape) {
      in_.Fail(start,
               {"operand ", absl::StrCat(i), " is ", type.shape.ToString(),
                ", not ", declared[i]->shape.ToString(), "."});
    }
  }
  in_.Expect("->");
  return attributes_.ReadTypes();
}

}  // namespace xla_gpu::stablehlo
