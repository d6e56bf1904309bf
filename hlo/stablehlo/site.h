#ifndef XLA_GPU_HLO_STABLEHLO_SITE_H_
#define XLA_GPU_HLO_STABLEHLO_SITE_H_

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hlo/builder.h"
#include "hlo/stablehlo/program.h"
#include "hlo/stablehlo/translator.h"

namespace xla_gpu::stablehlo {

// One operation as its rule sees it: its operands, its attributes, and where
// its instructions go. The first attribute that is missing or of the wrong kind
// is kept as an error, and reads as zero or empty. So rules go straight on.
class Site {
 public:
  Site(Translator& translator, Scope& scope, const Operation& operation,
       Opcode opcode, Values operands);

  Translator& translator() const { return translator_; }
  Scope& scope() const { return scope_; }
  const Operation& operation() const { return operation_; }
  // The one that the rule's row names.
  Opcode opcode() const { return opcode_; }
  Location location() const { return location_; }
  HloBuilder builder() const { return {scope_.computation, location_}; }
  const absl::Status& status() const { return status_; }

  const Values& operands() const { return operands_; }
  Instruction* operand(int64_t i = 0) const { return operands_[i]; }
  const Type& TypeOf(ValueId value) const {
    return translator_.program().TypeOf(value);
  }
  int64_t result_count() const { return operation_.results.size(); }
  // Of the one result, or a tuple of any other number.
  Shape shape() const;

  // An attribute is required unless it has a value to take `otherwise`.
  const Attribute* Find(std::string_view name) const {
    return operation_.Find(name);
  }
  bool Flag(std::string_view name);
  int64_t Integer(std::string_view name,
                  std::optional<int64_t> otherwise = std::nullopt);
  double Float(std::string_view name);
  std::string_view String(std::string_view name);
  // A list or a tensor, flattened.
  Dims Integers(std::string_view name,
                std::optional<Dims> otherwise = std::nullopt);
  Dims IntegersIn(const Attribute* attribute, std::string_view name);
  // The rows of a matrix, without the -1 that pads the shorter ones.
  absl::StatusOr<DeviceLists> Devices(std::string_view name);
  // The items of a list; none if it is absent.
  std::span<const Attribute* const> Items(std::string_view name);
  // The position of a keyword among `words`.
  template <typename Enum>
  Enum Choice(std::string_view name,
              std::initializer_list<std::string_view> words) {
    return static_cast<Enum>(ChoiceIn(Find(name), name, words));
  }
  int ChoiceIn(const Attribute* attribute, std::string_view name,
               std::initializer_list<std::string_view> words);
  // The integers in an operand that has to be a constant.
  Dims ConstantOperand(int64_t i);

  // Adds an instruction that is named after the operation, and verifies it.
  absl::StatusOr<Instruction*> Add(Opcode opcode, Shape shape, Values operands,
                                   Attributes attributes = {},
                                   std::vector<Computation*> callees = {});
  // Likewise, for an instruction that gives all the operation's results.
  absl::StatusOr<Values> Finish(Opcode opcode, Values operands,
                                Attributes attributes = {},
                                std::vector<Computation*> callees = {});
  // Likewise, with the rule's opcode and the operation's operands.
  absl::StatusOr<Values> Finish(Attributes attributes = {},
                                std::vector<Computation*> callees = {});

 private:
  // Null, and an error, unless the attribute is there and of this kind.
  const Attribute* Expect(const Attribute* attribute, std::string_view name,
                          Attribute::Kind kind, std::string_view description);

  Translator& translator_;
  Scope& scope_;
  const Operation& operation_;
  Opcode opcode_;
  Values operands_;
  Location location_;
  absl::Status status_;
};

}  // namespace xla_gpu::stablehlo

#endif  // XLA_GPU_HLO_STABLEHLO_SITE_H_
