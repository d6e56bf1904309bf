#include "hlo/stablehlo/bytecode_types.h"

#include <cstdint>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"

namespace xla_gpu::stablehlo {
namespace {

constexpr uint64_t kBuiltinIntegerType = 0;

// A dialect's types by number. A word in angle brackets has fields.
constexpr std::string_view kBuiltinTypes[] = {
    "",           "index",      "function",      "bf16",       "f16",
    "f32",        "f64",        "f80",           "f128",       "<complex>",
    "memref",     "memref",     "none",          "<tensor>",   "<encoded>",
    "<tuple>",    "memref",     "memref",        "<unranked>", "vector",
    "vector",     "tf32",       "f8E5M2",        "f8E4M3",     "f8E4M3FN",
    "f8E5M2FNUZ", "f8E4M3FNUZ", "f8E4M3B11FNUZ", "f8E3M4",     "f4E2M1FN",
    "f6E2M3FN",   "f6E3M2FN",   "f8E8M0FNU"};
constexpr std::string_view kVhloTypes[] = {"i1",
                                           "<complex>",
                                           "bf16",
                                           "f16",
                                           "f32",
                                           "f64",
                                           "f8E4M3FN",
                                           "f8E5M2",
                                           "function",
                                           "index",
                                           "i4",
                                           "i8",
                                           "i16",
                                           "i32",
                                           "i64",
                                           "ui4",
                                           "ui8",
                                           "ui16",
                                           "ui32",
                                           "ui64",
                                           "<tensor>",
                                           "<encoded>",
                                           "!stablehlo.token",
                                           "<tuple>",
                                           "!quant.uniform",
                                           "<unranked>",
                                           "!shape.witness",
                                           "f8E4M3FNUZ",
                                           "f8E5M2FNUZ",
                                           "f8E4M3B11FNUZ",
                                           "!quant.uniform",
                                           "i2",
                                           "ui2",
                                           "none",
                                           "tf32",
                                           "f8E4M3",
                                           "f8E3M4",
                                           "f4E2M1FN",
                                           "f6E2M3FN",
                                           "f6E3M2FN",
                                           "f8E8M0FNU",
                                           "memref"};

// A type may refer to later ones, so each is decoded when first needed.
class TypeDecoder {
 public:
  TypeDecoder(std::span<const TableEntry> entries, Program& program)
      : entries_(entries),
        program_(program),
        no_type_(program.Add(ElementTypeNamed("none"))),
        types_(entries.size()) {}

  std::vector<const Type*> Run() && {
    for (size_t i = 0; i < entries_.size(); ++i) {
      ByteReader in = entries_[i].in;
      TypeAt(in, i);
    }
    return std::move(types_);
  }

 private:
  const Type* TypeAt(ByteReader& user, uint64_t index) {
    if (const Type* known = user.At(types_, index)) return known;
    if (depth_ > kMaxNesting) user.FailDamaged("its types nest too deeply");
    if (!user.ok()) return no_type_;
    ++depth_;
    types_[index] = program_.Add(DecodeType(entries_[index]));
    --depth_;
    return types_[index];
  }

  const Type& ReadType(ByteReader& in) { return *TypeAt(in, in.VarInt()); }

  Type DecodeType(TableEntry entry) {
    ByteReader& in = entry.in;
    if (!entry.is_encoded) return ElementTypeNamed(in.CString());
    const uint64_t code = in.VarInt();
    if (entry.dialect == "builtin" && code == kBuiltinIntegerType) {
      constexpr uint64_t kUnsigned = 2;
      const uint64_t bits = in.VarInt();
      return ElementTypeNamed(
          absl::StrCat((bits & 3) == kUnsigned ? "ui" : "i", bits >> 2));
    }
    if (entry.dialect == "builtin" && code < std::size(kBuiltinTypes)) {
      return DecodeType(kBuiltinTypes[code], in);
    }
    if (entry.dialect == "vhlo" && code < std::size(kVhloTypes)) {
      return DecodeType(kVhloTypes[code], in);
    }
    return ElementTypeNamed(
        absl::StrCat("number ", code, " of ", entry.dialect.substr(0, 16)));
  }

  Type DecodeType(std::string_view kind, ByteReader& in) {
    if (kind == "<complex>") return ComplexTypeOf(ReadType(in));
    if (kind == "<unranked>") return UnrankedTensorType();
    if (kind == "<tuple>") {
      std::vector<const Type*> elements;
      for (size_t left = in.Count(); left > 0 && in.ok(); --left) {
        elements.push_back(&ReadType(in));
      }
      return TupleTypeOf(elements);
    }
    if (kind != "<tensor>" && kind != "<encoded>") {
      return ElementTypeNamed(kind);
    }
    if (kind == "<encoded>") in.VarInt();  // The bounds of dynamic sizes.
    Dims dims = in.SignedList();
    return TensorTypeOf(std::move(dims), ReadType(in));
  }

  std::span<const TableEntry> entries_;
  Program& program_;
  const Type* no_type_;  // What a reference gives once there is a fault.
  std::vector<const Type*> types_;
  int depth_ = 0;
};

}  // namespace

std::vector<const Type*> DecodeTypes(std::span<const TableEntry> entries,
                                     Program& program) {
  return TypeDecoder(entries, program).Run();
}

}  // namespace xla_gpu::stablehlo
