// The short forms in which operations are printed.

#include <algorithm>
#include <iterator>
#include <utility>

#include "hlo/stablehlo/rules.h"
#include "hlo/stablehlo/shardy_attributes.h"
#include "hlo/stablehlo/text_reader.h"

namespace xla_gpu::stablehlo {
namespace {

using Kind = Attribute::Kind;

// A short form abbreviates the names of attributes.
struct Abbreviation {
  std::string_view key;
  std::string_view attribute;
  std::string_view operation;  // Empty for all those that no earlier row names.
};

constexpr Abbreviation kAbbreviations[] = {
    {"@", "call_target_name", "stablehlo.custom_call"},
    {"@", "name", "stablehlo.composite"},
    {"@", "callee"},
    {"algorithm", "rng_algorithm", "stablehlo.rng_bit_generator"},
    {"config", "einsum_config"},
    {"dim", "iota_dimension", "stablehlo.iota"},
    {"dim", "iota_dimension", "stablehlo.dynamic_iota"},
    {"dim", "dimension"},
    {"dims", "permutation", "stablehlo.transpose"},
    {"dims", "dimensions", "stablehlo.reverse"},
    {"dims", "broadcast_dimensions"},
    {"distribution", "rng_distribution"},
    {"high", "edge_padding_high"},
    {"interior", "interior_padding"},
    {"length", "fft_length"},
    {"lhs_dilate", "lhs_dilation"},
    {"low", "edge_padding_low"},
    {"pad", "padding"},
    {"precision", "precision_config"},
    {"reverse", "window_reversal"},
    {"rhs_dilate", "rhs_dilation"},
    {"sizes", "broadcast_sizes", "stablehlo.broadcast"},
    {"sizes", "slice_sizes"},
    {"stride", "window_strides"},
    {"type", "fft_type"},
};

std::string_view AttributeFor(std::string_view key,
                              const Operation& operation) {
  for (const Abbreviation& row : kAbbreviations) {
    if (row.key == key &&
        (row.operation.empty() || row.operation == operation.name)) {
      return row.attribute;
    }
  }
  return key;
}

}  // namespace

TextReader::Types TextReader::ReadShortForm(int64_t result_count,
                                            Operation& operation) {
  const std::string_view name = operation.name;
  if (name == "builtin.module") {
    ReadModule(operation);
  } else if (name == "func.func") {
    ReadFunction(operation);
  } else if (name.ends_with(".return")) {
    ReadReturn(operation);
  } else if (name == "sdy.mesh") {
    ReadSymbol("sym_name", operation);
    in_.Expect("=");
    operation.properties.push_back(
        {"mesh", ShardyParser(in_, program_).ReadMesh()});
    ReadOptionalDictionary(operation);
  } else if (name == "stablehlo.reduce") {
    return ReadReduce(operation);
  } else if (name == "stablehlo.while") {
    return ReadWhile(operation);
  } else if (name.starts_with("sdy.") && name.ends_with("_computation")) {
    return ReadShardyRegion(operation);
  } else if (FindRule(name) != nullptr) {
    return ReadPlainForm(result_count, operation);
  } else {
    in_.Fail(operation.place.offset, {UnknownOperationMessage(name)});
  }
  return {};
}

void TextReader::ReadSymbol(std::string_view attribute, Operation& operation) {
  if (!in_.At('@') && !in_.At('"')) return in_.FailExpecting("'@' and a name");
  operation.properties.push_back({attribute, attributes_.ReadAttribute()});
}

void TextReader::ReadModule(Operation& operation) {
  if (in_.At('@')) ReadSymbol("sym_name", operation);
  if (in_.AcceptKeyword("attributes")) ReadOptionalDictionary(operation);
  ReadRegion({}, operation);
}

// `public @f(%x: type {attributes}) -> (type {attributes}) attributes {} {}`
void TextReader::ReadFunction(Operation& operation) {
  if (!in_.At('@')) {
    operation.properties.push_back(
        {"sym_visibility", attributes_.ReadAttribute()});
  }
  ReadSymbol("sym_name", operation);
  const Attribute* none = program_.Add(Attribute{.kind = Kind::kDictionary});
  Attribute* of_arguments = program_.Add(Attribute{.kind = Kind::kList});
  Attribute* of_results = program_.Add(Attribute{.kind = Kind::kList});
  operation.properties.push_back({"arg_attrs", of_arguments});
  operation.properties.push_back({"res_attrs", of_results});
  const auto read_type = [&](Attribute* list) {
    attributes_.ReadType();
    list->items.push_back(in_.At('{') ? attributes_.ReadDictionary() : none);
  };

  std::vector<Argument> arguments;
  in_.Expect("(");
  in_.ListUntil(")", [&] {
    // A function that is only declared has no names for its arguments.
    if (!in_.At('%')) return read_type(of_arguments);
    const Attribute* given = arguments.emplace_back(ReadArgument()).attributes;
    of_arguments->items.push_back(given != nullptr ? given : none);
  });
  if (in_.Accept("->")) {
    if (in_.Accept("(")) {
      in_.ListUntil(")", [&] { read_type(of_results); });
    } else {
      attributes_.ReadType();
    }
  }
  if (in_.AcceptKeyword("attributes")) ReadOptionalDictionary(operation);
  if (in_.At('{')) ReadRegion(std::move(arguments), operation);
}

void TextReader::ReadReturn(Operation& operation) {
  ReadOptionalDictionary(operation);
  if (!in_.At('%')) return;
  do {
    operation.operands.push_back(ReadOperand());
  } while (in_.Accept(","));
  ReadOptionalDictionary(operation);
  in_.Expect(":");
  ReadTypeList(0, operation);
}

// Most operations are a run of operands and attributes, and then their types.
TextReader::Types TextReader::ReadPlainForm(int64_t result_count,
                                            Operation& operation) {
  const bool is_shardy = operation.name.starts_with("sdy.") &&
                         operation.name != "sdy.sharding_group";
  while (in_.ok() && !in_.Accept(":")) {
    if (in_.At('%')) {
      operation.operands.push_back(ReadOperand());
    } else if (in_.PeekIdentifier().starts_with("dense")) {
      // The value has a type, and that ends the operation.
      const Attribute* value = attributes_.ReadAttribute();
      operation.properties.push_back({"value", value});
      if (in_.Accept(",")) ReadWord(operation);
      ReadOptionalDictionary(operation);
      return value->type == nullptr || result_count == 0 ? Types()
                                                         : Types{value->type};
    } else if (in_.Accept("(") || in_.Accept(",")) {
      continue;
    } else if (in_.Accept(")")) {
      if (operation.name == "stablehlo.optimization_barrier") return {};
    } else if (is_shardy && in_.At('<')) {
      operation.properties.push_back(
          {"sharding", ShardyParser(in_, program_).ReadSharding()});
    } else if (const size_t start = in_.offset(); is_shardy) {
      SkipShardings();
      if (in_.offset() == start) in_.FailExpecting("':'");
    } else {
      ReadWord(operation);
    }
  }
  return ReadTypeList(result_count, operation);
}

// One attribute, or the dictionary.
void TextReader::ReadWord(Operation& operation) {
  if (in_.At('{')) return ReadOptionalDictionary(operation);
  if (in_.At('@') || in_.At('"')) {
    return ReadSymbol(AttributeFor("@", operation), operation);
  }
  if (operation.name == "stablehlo.slice") return ReadSliceRanges(operation);
  if (operation.name == "stablehlo.get_tuple_element") {
    in_.Expect("[");
    operation.properties.push_back({"index", program_.Integer(in_.Integer())});
    return in_.Expect("]");
  }
  const std::string_view word = in_.Identifier("':' and the operation's types");
  if (operation.name == "stablehlo.compare") {
    operation.properties.push_back(
        {operation.operands.empty() ? "comparison_direction" : "compare_type",
         program_.Add(Attribute{.kind = Kind::kKeyword, .text = word})});
    return;
  }
  ReadKeyed(word, operation);
}

// From the equals sign after `key`.
void TextReader::ReadKeyed(std::string_view key, Operation& operation) {
  const MlirScanner::Level level(in_);
  std::vector<NamedAttribute>& properties = operation.properties;
  in_.Expect("=");
  if (key == "batching_dims" || key == "contracting_dims") {
    const bool is_batch = key == "batching_dims";
    properties.push_back(
        {is_batch ? "lhs_batching_dimensions" : "lhs_contracting_dimensions",
         attributes_.ReadAttribute()});
    in_.Expect("x");
    properties.push_back(
        {is_batch ? "rhs_batching_dimensions" : "rhs_contracting_dimensions",
         attributes_.ReadAttribute()});
  } else if (key == "dim_numbers") {
    properties.push_back({key, attributes_.ReadConvolutionLabels()});
  } else if (key == "window") {
    in_.Expect("{");
    in_.ListUntil("}", [&] {
      ReadKeyed(in_.Identifier("a part of the window"), operation);
    });
  } else if (key == "format") {
    ReadFloatFormat(operation);
  } else {
    properties.push_back({AttributeFor(key, operation),
                          in_.At('<')
                              ? attributes_.ReadRecord()
                              : attributes_.ReadAttribute(/*is_typed=*/false)});
  }
}

// `[start:limit:stride, ...]`
void TextReader::ReadSliceRanges(Operation& operation) {
  Dims starts;
  Dims limits;
  Dims strides;
  in_.Expect("[");
  in_.ListUntil("]", [&] {
    starts.push_back(in_.Integer());
    in_.Expect(":");
    limits.push_back(in_.Integer());
    strides.push_back(in_.Accept(":") ? in_.Integer() : 1);
  });
  operation.properties = {{"start_indices", program_.List(starts)},
                          {"limit_indices", program_.List(limits)},
                          {"strides", program_.List(strides)}};
}

// `e5m10`
void TextReader::ReadFloatFormat(Operation& operation) {
  in_.Expect("e");
  operation.properties.push_back(
      {"exponent_bits", program_.Integer(in_.Integer())});
  in_.Expect("m");
  operation.properties.push_back(
      {"mantissa_bits", program_.Integer(in_.Integer())});
}

// Without an arrow, types that are equal are written once, and those of the
// results come last.
TextReader::Types TextReader::ReadTypeList(int64_t result_count,
                                           const Operation& operation) {
  if (in_.At('(')) return ReadFunctionType(operation);
  const auto read_list = [&] {
    Types types;
    do {
      types.push_back(attributes_.ReadType());
    } while (in_.Accept(","));
    return types;
  };
  Types types = read_list();
  if (in_.Accept("->")) return attributes_.ReadTypes();
  if (in_.AcceptKeyword("to")) return read_list();
  types.erase(types.begin(),
              types.end() - std::min<int64_t>(result_count, types.size()));
  return types;
}

// `(%x init: %a), (%y init: %b) across dimensions = [0] : type`, and either
// `applies stablehlo.add` within that or `reducer (%x0, %x1) (%y0, %y1) {}`.
TextReader::Types TextReader::ReadReduce(Operation& operation) {
  std::vector<ValueId> inits;
  do {
    in_.Expect("(");
    operation.operands.push_back(ReadOperand());
    in_.ExpectKeyword("init");
    in_.Expect(":");
    inits.push_back(ReadOperand());
    in_.Expect(")");
  } while (in_.Accept(","));
  std::ranges::copy(inits, std::back_inserter(operation.operands));
  const bool has_region = !in_.AcceptKeyword("applies");
  if (!has_region) AddCombiner(in_.Identifier("an operation"), operation);
  in_.ExpectKeyword("across");
  in_.ExpectKeyword("dimensions");
  ReadKeyed("dimensions", operation);
  ReadOptionalDictionary(operation);
  in_.Expect(":");
  Types types = ReadFunctionType(operation);
  if (!has_region) return types;

  in_.ExpectKeyword("reducer");
  std::vector<Argument> arguments(2 * inits.size());
  for (size_t i = 0; i < inits.size(); ++i) {
    in_.Expect("(");
    arguments[i] = ReadArgument();
    in_.Expect(",");
    arguments[inits.size() + i] = ReadArgument();
    in_.Expect(")");
  }
  ReadRegion(std::move(arguments), operation);
  return types;
}

void TextReader::AddCombiner(std::string_view name, Operation& reduce) {
  if (!in_.ok()) return;
  const Type* scalar = &program_.TypeOf(reduce.operands.back());
  Region& region = reduce.regions.emplace_back();
  region.arguments = {program_.AddValue(scalar), program_.AddValue(scalar)};
  region.argument_places.resize(2, reduce.place);
  const ValueId result = program_.AddValue(scalar);
  region.operations.push_back(
      {FullName(name), reduce.place, region.arguments, {result}});
  region.operations.push_back({"stablehlo.return", reduce.place, {result}});
}

// `(%state = %start, ...) : types attributes {} cond {} do {}`
TextReader::Types TextReader::ReadWhile(Operation& operation) {
  std::vector<Argument> arguments;
  in_.Expect("(");
  in_.ListUntil(")", [&] {
    arguments.push_back({.name = ReadName()});
    in_.Expect("=");
    operation.operands.push_back(ReadOperand());
  });
  Types types;
  for (Argument& argument : arguments) {
    in_.Expect(types.empty() ? ":" : ",");
    argument.type = types.emplace_back(attributes_.ReadType());
  }
  if (in_.AcceptKeyword("attributes")) ReadOptionalDictionary(operation);
  in_.ExpectKeyword("cond");
  ReadRegion(arguments, operation);
  in_.ExpectKeyword("do");
  ReadRegion(std::move(arguments), operation);
  return types;
}

// `(operands) shardings (arguments) {} : type`
TextReader::Types TextReader::ReadShardyRegion(Operation& operation) {
  SkipShardings();
  in_.Expect("(");
  in_.ListUntil(")", [&] { operation.operands.push_back(ReadOperand()); });
  ShardyParser shardy(in_, program_);
  while (in_.ok() && !in_.At('(')) {
    const std::string_view key = in_.Identifier("the region's arguments");
    in_.Expect("=");
    operation.properties.push_back(
        {key, in_.At('{') ? shardy.ReadAxes() : shardy.ReadShardings()});
  }
  ReadRegion(ReadArguments(), operation);
  ReadOptionalDictionary(operation);
  in_.Expect(":");
  return ReadFunctionType(operation);
}

// Those of Shardy's own collectives, which partitioning works out again.
void TextReader::SkipShardings() {
  while (true) {
    if (in_.At('<') || in_.At('[') || in_.At('{')) {
      in_.SkipBrackets();
    } else if (!in_.PeekIdentifier().empty()) {
      in_.Identifier("a word");
    } else if (!in_.Accept("=")) {
      return;
    }
  }
}

}  // namespace xla_gpu::stablehlo
