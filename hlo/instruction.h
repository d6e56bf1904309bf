#ifndef XLA_GPU_HLO_INSTRUCTION_H_
#define XLA_GPU_HLO_INSTRUCTION_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "hlo/attributes.h"
#include "hlo/opcode.h"
#include "hlo/shape.h"

namespace xla_gpu {

class Computation;

// A place in the text that a module was read from. Line 0 means unknown.
struct Location {
  int32_t line = 0;
  int32_t column = 0;
  // The number of an `Origin` of that text; 0 for none.
  int32_t origin = 0;
};

// An attribute that has no bearing on what one device computes, or that belongs
// to an operation that cannot run, kept as written so that it prints again:
// `metadata`, `sharding`, `lowering_config`.
struct Annotation {
  std::string name;
  std::string text;
  bool operator==(const Annotation&) const = default;
};

// One operation and its result. Made and owned by a `Computation`.
class Instruction {
 public:
  Instruction(const Instruction&) = delete;
  Instruction& operator=(const Instruction&) = delete;

  // Unique in its computation and below `Computation::id_limit`, so that a
  // vector can serve as a map from instructions.
  int64_t id() const { return id_; }
  // Unique in its computation; without the '%'.
  const std::string& name() const { return name_; }
  Opcode opcode() const { return opcode_; }
  const Shape& shape() const { return shape_; }
  Location location() const { return location_; }
  Computation* parent() const { return parent_; }

  std::span<Instruction* const> operands() const { return operands_; }
  Instruction* operand(int64_t i) const { return operands_[i]; }
  int64_t operand_count() const { return operands_.size(); }
  // One entry for each use, in no particular but a reproducible order.
  std::span<Instruction* const> users() const { return users_; }
  // Constant time, however many users the old operand has.
  void SetOperand(int64_t i, Instruction* operand);
  void SetOperands(std::span<Instruction* const> operands);

  // While: condition, body. Conditional: the branches; on a pred, true first.
  // Select-and-scatter: select, scatter. Others: `to_apply` or `calls`.
  std::span<Computation* const> callees() const { return callees_; }
  Computation* callee(int64_t i = 0) const { return callees_[i]; }
  void set_callee(int64_t i, Computation* callee) { callees_[i] = callee; }

  const Attributes& attributes() const { return attributes_; }
  template <typename T>
  const T& attrs() const {
    return std::get<T>(attributes_);
  }
  // Short for `attrs<DimensionsAttrs>().dimensions`.
  const Dims& dimensions() const { return attrs<DimensionsAttrs>().dimensions; }
  // A constant's value, in the constant's shape.
  Literal literal() const;

  std::span<const Annotation> annotations() const;
  void set_annotations(std::vector<Annotation> annotations);
  // The text of the one called `name`; empty if there is none.
  std::string_view annotation(std::string_view name) const;
  // Replaces, adds, or with an empty `text` removes it.
  void SetAnnotation(std::string_view name, std::string text);
  void set_shape(Shape shape) { shape_ = std::move(shape); }

  // Whether it must run even if nothing uses its result. Callees not included.
  bool HasSideEffect() const;

 private:
  friend class Computation;
  Instruction() = default;

  // Enter and remove operand `i` among the users of that operand.
  void Link(int64_t i);
  void Unlink(int64_t i);

  // A large module outgrows the processor's caches. So what every walk reads
  // comes first, and short lists lie within the instruction.
  int64_t id_ = 0;
  Opcode opcode_ = Opcode::kParameter;
  absl::InlinedVector<Computation*, 1> callees_;
  absl::InlinedVector<Instruction*, 2> operands_;
  Computation* parent_ = nullptr;
  absl::InlinedVector<Instruction*, 2> users_;
  Shape shape_;
  // Each end of a use knows its position at the other: `operands_[i]` lists
  // this use at `user_positions_[i]`, and `users_[j]` has this instruction as
  // operand `operand_positions_[j]`.
  absl::InlinedVector<int32_t, 4> user_positions_;
  absl::InlinedVector<int32_t, 4> operand_positions_;
  std::string name_;
  Location location_;
  Attributes attributes_;
  std::shared_ptr<const std::vector<Annotation>> annotations_;
};

}  // namespace xla_gpu

#endif  // XLA_GPU_HLO_INSTRUCTION_H_
