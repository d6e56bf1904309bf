#include "hlo/stablehlo/bytecode_tables.h"

#include <cstdint>
#include <initializer_list>
#include <unordered_map>

#include "hlo/stablehlo/bytecode_types.h"
#include "hlo/stablehlo/shardy_attributes.h"

namespace xla_gpu::stablehlo {
namespace {

using Kind = Attribute::Kind;

// The number that starts each entry says what it is. These are the ones that
// have fields or meaning here.
enum class BuiltinAttribute : uint64_t {
  kArray = 0,
  kDictionary = 1,
  kString = 2,
  kTypedString = 3,
  kSymbol = 4,
  kType = 6,
  kUnit = 7,
  kInteger = 8,
  kFloat = 9,
  kCallSite = 10,
  kFileLineColumn = 11,
  kFused = 12,
  kFusedWithMetadata = 13,
  kName = 14,
  kDenseResource = 16,
  kDenseArray = 17,
  kDenseElements = 18,
  kFileRange = 22,
};

enum class VhloAttribute : uint64_t {
  kArray = 1,
  kBoolean = 2,
  kComparisonDirection = 3,
  kComparisonType = 4,
  kDictionary = 6,
  kFftType = 7,
  kFloat = 8,
  kInteger = 9,
  kOutputOperandAlias = 10,
  kPrecision = 11,
  kRngAlgorithm = 12,
  kRngDistribution = 13,
  kString = 14,
  kTensor = 15,
  kTranspose = 16,
  kType = 17,
};

enum class ShardyAttribute : uint64_t {
  kManualAxes = 0,
  kMeshAxis = 1,
  kMesh = 2,
  kPartOfAxis = 3,
  kAxis = 4,
  kDimension = 5,
  kSharding = 6,
  kShardings = 7,
  kUnreducedSharding = 15,
  kUnreducedShardings = 16,
};

class Decoder {
 public:
  Decoder(BytecodeTables& tables, Program& program)
      : tables_(tables),
        program_(program),
        no_attribute_(program.Add(Attribute())),
        no_type_(program.Add(ElementTypeNamed("none"))),
        boolean_(program.Add(ElementTypeNamed("i1"))) {}

  void Decode(ByteReader sizes, ByteReader data) {
    const size_t attribute_count = sizes.Count();
    const size_t type_count = sizes.Count();
    const std::vector<TableEntry> entries =
        ReadEntries(attribute_count, sizes, data);
    tables_.types = DecodeTypes(ReadEntries(type_count, sizes, data), program_);
    if (!sizes.ok()) return;

    // All get their addresses first, so that decoding never recurses.
    std::vector<Attribute*> slots(attribute_count);
    for (Attribute*& slot : slots) slot = program_.Add(Attribute());
    tables_.attributes.assign(slots.begin(), slots.end());
    // Strings go first, since other attributes take their names from them.
    for (const bool strings : {true, false}) {
      for (size_t i = 0; i < attribute_count && sizes.ok(); ++i) {
        if (IsString(entries[i]) == strings) *slots[i] = Decode(entries[i]);
      }
    }
  }

 private:
  std::vector<TableEntry> ReadEntries(size_t count, ByteReader& sizes,
                                      ByteReader& data) {
    std::vector<TableEntry> entries;
    while (entries.size() < count && sizes.ok()) {
      const std::string_view dialect =
          sizes.At(tables_.dialects, sizes.VarInt());
      for (size_t left = sizes.Count(); left > 0; --left) {
        const auto [size, is_encoded] = sizes.FlaggedVarInt();
        entries.push_back({dialect, is_encoded, data.Part(size)});
      }
    }
    if (entries.size() != count) sizes.FailDamaged("a table has a wrong size");
    return entries;
  }

  const Type& ReadType(ByteReader& in) {
    return *in.At(tables_.types, in.VarInt(), no_type_);
  }

  static bool IsString(TableEntry entry) {
    if (!entry.is_encoded || entry.dialect == "sdy") return false;
    const uint64_t code = entry.in.VarInt();
    return entry.dialect == "vhlo"
               ? VhloAttribute{code} == VhloAttribute::kString
               : BuiltinAttribute{code} == BuiltinAttribute::kString;
  }

  Attribute Decode(TableEntry entry) {
    if (!entry.is_encoded) return {.text = entry.in.CString()};
    const uint64_t code = entry.in.VarInt();
    if (entry.dialect == "vhlo") return Decode(VhloAttribute{code}, entry.in);
    if (entry.dialect == "sdy") return Decode(ShardyAttribute{code}, entry.in);
    if (entry.dialect != "builtin") return {};
    return Decode(BuiltinAttribute{code}, entry.in);
  }

  Attribute Decode(BuiltinAttribute code, ByteReader& in) {
    using enum BuiltinAttribute;
    switch (code) {
      case kArray:
        return ReadItems(Kind::kList, in.Count(), in);
      case kDictionary:
        return ReadDictionary(in);
      case kString:
      case kTypedString:
        return ReadString(in);
      case kSymbol:
        return {.kind = Kind::kString, .text = ReadAttribute(in)->text};
      case kType:
        return ReadTypeName(in);
      case kUnit:
        return {.kind = Kind::kUnit};
      case kInteger:
      case kFloat:
        return ReadNumber(in);
      case kCallSite:
        return ReadItems(Kind::kLocations, 2, in);
      case kFused:
      case kFusedWithMetadata:
        return ReadItems(Kind::kLocations, in.Count(), in);
      case kFileLineColumn:
      case kFileRange:
        return ReadFileLocation(code == kFileRange, in);
      case kName:
        return {.kind = Kind::kNamedLocation,
                .text = ReadAttribute(in)->text,
                .items = {ReadAttribute(in)}};
      case kDenseResource:
        return ReadResource(in);
      case kDenseArray: {
        const Type& element = ReadType(in);
        const auto size = static_cast<int64_t>(in.Count());
        return ReadTensor(*program_.Add(TensorTypeOf({size}, element)), in);
      }
      case kDenseElements:
        return ReadTensor(ReadType(in), in);
    }
    return {};
  }

  Attribute Decode(VhloAttribute code, ByteReader& in) {
    using enum VhloAttribute;
    switch (code) {
      case kArray:
        return ReadItems(Kind::kList, in.Count(), in);
      case kBoolean:
        return NumberFromBits(*boolean_, in.VarInt() != 0);
      case kComparisonDirection:
        return ReadKeyword({"EQ", "NE", "GE", "GT", "LE", "LT"}, in);
      case kComparisonType:
        return ReadKeyword(
            {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"}, in);
      case kDictionary:
        return ReadDictionary(in);
      case kFftType:
        return ReadKeyword({"FFT", "IFFT", "RFFT", "IRFFT"}, in);
      case kFloat:
      case kInteger:
        return ReadNumber(in);
      case kOutputOperandAlias:
        return {.kind = Kind::kRecord,
                .entries = {
                    {"output_tuple_indices", program_.List(in.SignedList())},
                    {"operand_index", program_.Integer(in.SignedVarInt())},
                    {"operand_tuple_indices", program_.List(in.SignedList())}}};
      case kPrecision:
        return ReadKeyword({"DEFAULT", "HIGH", "HIGHEST"}, in);
      case kRngAlgorithm:
        return ReadKeyword({"DEFAULT", "THREE_FRY", "PHILOX"}, in);
      case kRngDistribution:
        return ReadKeyword({"", "UNIFORM", "NORMAL"}, in);
      case kString:
        return ReadString(in);
      case kTensor:
        return ReadTensor(ReadType(in), in);
      case kTranspose:
        return ReadKeyword({"", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}, in);
      case kType:
        return ReadTypeName(in);
    }
    return {};
  }

  Attribute Decode(ShardyAttribute code, ByteReader& in) {
    using enum ShardyAttribute;
    const auto read_list = [&] {
      return program_.Add(ReadItems(Kind::kList, in.Count(), in));
    };
    switch (code) {
      case kManualAxes:
      case kShardings:
      case kUnreducedShardings:
        return ReadItems(Kind::kList, in.Count(), in);
      case kMeshAxis: {
        const std::string_view name = ReadString(in).text;
        return ListOf({program_.Integer(in.SignedVarInt())}, name);
      }
      case kMesh:
        return ListOf({read_list(), program_.List(in.SignedList())});
      case kPartOfAxis:
        return *program_.List({in.SignedVarInt(), in.SignedVarInt()});
      case kAxis: {
        Attribute axis = ListOf({}, ReadString(in).text);
        if (const auto [part, has_part] = in.FlaggedVarInt(); has_part) {
          axis.items = {in.At(tables_.attributes, part, no_attribute_)};
        }
        return axis;
      }
      case kDimension: {
        Attribute dimension = ReadItems(Kind::kList, in.Count(), in);
        dimension.integer = in.Byte();
        return dimension;
      }
      case kSharding:
        return ListOf({ReadAttribute(in), read_list(), read_list()});
      case kUnreducedSharding:
        return ListOf(
            {ReadAttribute(in), read_list(), read_list(), read_list()});
    }
    return {};
  }

  const Attribute* ReadAttribute(ByteReader& in) {
    return in.At(tables_.attributes, in.VarInt(), no_attribute_);
  }

  Attribute ReadItems(Kind kind, size_t count, ByteReader& in) {
    Attribute list = {.kind = kind};
    list.items.resize(count);
    for (const Attribute*& item : list.items) item = ReadAttribute(in);
    return list;
  }

  Attribute ReadDictionary(ByteReader& in) {
    Attribute dictionary = {.kind = Kind::kDictionary};
    dictionary.entries.resize(in.Count());
    for (NamedAttribute& entry : dictionary.entries) {
      entry = {ReadAttribute(in)->text, ReadAttribute(in)};
    }
    return dictionary;
  }

  Attribute ReadString(ByteReader& in) {
    return {.kind = Kind::kString, .text = in.At(tables_.strings, in.VarInt())};
  }

  static Attribute ReadKeyword(std::initializer_list<std::string_view> words,
                               ByteReader& in) {
    const uint64_t index = in.VarInt();
    if (index >= words.size()) return {};
    return {.kind = Kind::kKeyword, .text = words.begin()[index]};
  }

  Attribute ReadTypeName(ByteReader& in) {
    const Type& type = ReadType(in);
    if (type.name.empty()) return {};
    return {.kind = Kind::kKeyword, .text = type.name};
  }

  Attribute ReadNumber(ByteReader& in) {
    const Type& type = ReadType(in);
    if (!type.problem.empty()) return {};
    return NumberFromBits(
        type, BitWidth(type.shape.type()) <= 8 ? in.Byte() : in.SignedVarInt());
  }

  Attribute ReadFileLocation(bool is_range, ByteReader& in) {
    Attribute location = {.kind = Kind::kFileLocation,
                          .text = ReadAttribute(in)->text};
    const uint64_t numbers = is_range ? in.VarInt() : 2;
    if (numbers > 0) location.integer = static_cast<int64_t>(in.VarInt());
    if (numbers > 1) location.column = static_cast<int32_t>(in.VarInt());
    return location;
  }

  static Attribute ReadTensor(const Type& type, ByteReader& in) {
    if (!type.problem.empty() || !type.shape.is_array()) return {};
    Attribute tensor = {.kind = Kind::kTensor, .type = &type};
    if (!SetElements(in.Bytes(in.VarInt()), tensor)) {
      in.FailDamaged("a tensor has the wrong number of bytes");
    }
    return tensor;
  }

  Attribute ReadResource(ByteReader& in) {
    const Type& type = ReadType(in);
    const uint64_t index = in.VarInt();
    const std::string_view bytes = in.At(tables_.resources, index);
    if (!type.problem.empty() || !type.shape.is_array()) return {};
    // Its users share one copy, and so must have one type.
    Attribute& tensor = resources_[index];
    if (tensor.type == nullptr) {
      tensor = {.kind = Kind::kTensor, .type = &type};
      if (!SetElements(bytes, tensor)) {
        in.Fail(
            "the file lacks the data of a resource. Write it again without "
            "eliding large constants.");
      }
    } else if (tensor.type->shape != type.shape) {
      in.Fail("the uses of a resource must have the same type.");
    }
    return tensor;
  }

  BytecodeTables& tables_;
  Program& program_;
  // What a reference gives once there is a fault.
  const Attribute* no_attribute_;
  const Type* no_type_;
  const Type* boolean_;
  std::unordered_map<uint64_t, Attribute> resources_;
};

}  // namespace

void ReadAttributesAndTypes(ByteReader sizes, ByteReader data,
                            BytecodeTables& tables, Program& program) {
  Decoder(tables, program).Decode(sizes, data);
}

}  // namespace xla_gpu::stablehlo
