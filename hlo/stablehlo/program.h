#ifndef XLA_GPU_HLO_STABLEHLO_PROGRAM_H_
#define XLA_GPU_HLO_STABLEHLO_PROGRAM_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "hlo/literal.h"
#include "hlo/shape.h"

// An MLIR module as plain data: what the readers of text and of bytecode make,
// and the translator turns into HLO. Nothing here knows what an operation
// means, and nothing has been checked against it.

namespace xla_gpu::stablehlo {

// Of regions, and of the attributes and types that are written inside others.
inline constexpr int kMaxNesting = 200;

struct Type {
  Shape shape;       // An element type is a scalar.
  std::string name;  // Of an element type, as MLIR spells it: "ui8".
  // Why HLO has no such type. It is an error only once a value has the type.
  std::string problem;
  int64_t size = 1;  // It and the types within it.
};

Type ElementTypeNamed(std::string_view name);
Type ComplexTypeOf(const Type& part);
// A negative size is a dynamic one.
Type TensorTypeOf(Dims dims, const Type& element);
Type UnrankedTensorType();
Type TupleTypeOf(std::span<const Type* const> elements);
// As MLIR spells it.
std::string TypeName(ElementType type);

// The start of a name from the input, made safe to show in a message.
std::string Excerpt(std::string_view name);

struct Attribute;

struct NamedAttribute {
  std::string_view name;
  const Attribute* value = nullptr;
};

// Attributes are shared, and damaged input can make them form a cycle.
struct Attribute {
  enum class Kind : uint8_t {
    kOpaque,  // Of no interest here. `text` is its spelling, if that is known.
    kUnit,
    kInteger,        // `integer`, of `type`. A boolean is one of type i1.
    kFloat,          // `number`, of `type`.
    kString,         // `text`. A reference to a symbol is one too.
    kKeyword,        // `text`, which names an enumerator or an element type.
    kTensor,         // `elements`, of `type`. A scalar stands for all of them.
    kList,           // `items`.
    kDictionary,     // `entries`.
    kRecord,         // `entries`, such as those of #stablehlo.gather<...>.
    kFileLocation,   // The file `text`, the line `integer`, and `column`.
    kNamedLocation,  // The name `text` for the location in `items`, if any.
    kLocations,      // `items`: a call stack from the inside out, or a fusion.
  };

  // Null if there is no such entry.
  const Attribute* Find(std::string_view name) const;

  Kind kind = Kind::kOpaque;
  int32_t column = 0;
  int64_t integer = 0;
  double number = 0;
  std::string_view text;
  const Type* type = nullptr;
  Literal elements;
  std::vector<const Attribute*> items;
  std::vector<NamedAttribute> entries;
};

// The integer or float of `type` that has these bits.
Attribute NumberFromBits(const Type& type, uint64_t bits);
// Fills `tensor`, whose type is set, from MLIR's raw form of its elements.
// False if `bytes` has the wrong size.
bool SetElements(std::string_view bytes, Attribute& tensor);

// Numbers the arguments and results of a whole program.
using ValueId = int32_t;

// Where an operation or an argument is written, and where it says it is from.
struct Place {
  size_t offset = std::string_view::npos;  // In the text, if there is one.
  const Attribute* location = nullptr;
};

struct Operation;

// A single block, or none if there are no operations.
struct Region {
  std::vector<ValueId> arguments;
  std::vector<Place> argument_places;
  std::vector<Operation> operations;
};

struct Operation {
  // Looks in the properties, the dictionary, and the records among them. Null
  // if there is no such attribute.
  const Attribute* Find(std::string_view attribute) const;

  // With its dialect and without a version: "stablehlo.add", "func.call".
  std::string_view name;
  Place place;
  std::vector<ValueId> operands;
  std::vector<ValueId> results;
  std::vector<NamedAttribute> properties;
  const Attribute* dictionary = nullptr;
  std::vector<Region> regions;
};

// It owns all that its parts point to, except for the input itself.
class Program {
 public:
  Program() = default;
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;

  Attribute* Add(Attribute attribute);
  const Type* Add(Type type);
  std::string_view Keep(std::string text);
  const Attribute* Integer(int64_t value);
  const Attribute* List(const Dims& values);

  ValueId AddValue(const Type* type);
  const Type& TypeOf(ValueId value) const { return *values_[value]; }
  int64_t value_count() const { return values_.size(); }

  // The operations outside all others: a module, or what would be inside one.
  Region& top() { return top_; }
  const Region& top() const { return top_; }

 private:
  Region top_;
  std::vector<const Type*> values_;
  std::deque<Attribute> attributes_;
  std::deque<Type> types_;
  std::deque<std::string> strings_;
};

}  // namespace xla_gpu::stablehlo

#endif  // XLA_GPU_HLO_STABLEHLO_PROGRAM_H_
