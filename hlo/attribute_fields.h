#ifndef XLA_GPU_HLO_ATTRIBUTE_FIELDS_H_
#define XLA_GPU_HLO_ATTRIBUTE_FIELDS_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "hlo/attributes.h"

namespace xla_gpu {

// A member of one byte, an enum or a bool, that is written as a word.
struct Choice {
  uint8_t* value;
  std::span<const std::string_view> words;  // Indexed by value.
  size_t value_count;                       // Any further words also mean 0.
};

// A string that is written in quotes, or bare if it is in braces.
struct Config {
  std::string* text;
};

// One `name=value` of HLO text, and the member that holds it.
struct Field {
  std::string_view name;
  std::variant<int64_t*, Choice, std::string*, Dims*, std::vector<SliceRange>*,
               std::vector<Padding>*, Window*, std::vector<Precision>*,
               ConvolutionLabels*, double*, Config, std::vector<OperandAlias>*,
               Shape*, DeviceLists*>
      member;
  bool required = false;  // Otherwise left out when it has its default value.
};

// The one description of each attribute struct, in the order of printing. It
// drives parsing, printing and `AppendAttributeKey`. A parameter's number, a
// constant's value and a wrapped opcode are written elsewhere, so are absent.
std::vector<Field> FieldsOf(Attributes& attributes);
// The members must only be read.
std::vector<Field> FieldsOf(const Attributes& attributes);

inline constexpr std::string_view kPrecisionWords[] = {"default", "high",
                                                       "highest"};

bool AreAllDefault(std::span<const Precision> precisions);

// Makes one visitor of several lambdas.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_ATTRIBUTE_FIELDS_H_
