#include "hlo/instruction.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "hlo/opcode_info.h"

namespace xla_gpu {

void Instruction::Link(int64_t i) {
  Instruction& operand = *operands_[i];
  user_positions_[i] = operand.users_.size();
  operand.users_.push_back(this);
  operand.operand_positions_.push_back(i);
}

void Instruction::Unlink(int64_t i) {
  // The operand's last use takes the place of this one.
  Instruction& operand = *operands_[i];
  const int32_t position = user_positions_[i];
  Instruction* moved_user = operand.users_.back();
  const int32_t moved_operand = operand.operand_positions_.back();
  operand.users_[position] = moved_user;
  operand.operand_positions_[position] = moved_operand;
  moved_user->user_positions_[moved_operand] = position;
  operand.users_.pop_back();
  operand.operand_positions_.pop_back();
}

void Instruction::SetOperand(int64_t i, Instruction* operand) {
  if (operands_[i] == operand) return;
  Unlink(i);
  operands_[i] = operand;
  Link(i);
}

void Instruction::SetOperands(std::span<Instruction* const> operands) {
  // Copied first, since `operands` may be a view of what changes below.
  decltype(operands_) copy(operands.begin(), operands.end());
  for (int64_t i = 0; i < operand_count(); ++i) Unlink(i);
  operands_ = std::move(copy);
  user_positions_.resize(operands_.size());
  for (int64_t i = 0; i < operand_count(); ++i) Link(i);
}

Literal Instruction::literal() const {
  const Literal& value = attrs<ConstantAttrs>().value;
  if (value.shape() == shape_) return value;
  Literal array(shape_);
  if (value.shape().is_array() && !attrs<ConstantAttrs>().elided) {
    const std::span<const std::byte> scalar = value.bytes();
    const std::span<std::byte> bytes = array.mutable_bytes();
    for (size_t at = 0; at < bytes.size(); at += scalar.size()) {
      std::memcpy(&bytes[at], scalar.data(), scalar.size());
    }
  }
  return array;
}

std::span<const Annotation> Instruction::annotations() const {
  if (annotations_ == nullptr) return {};
  return *annotations_;
}

void Instruction::set_annotations(std::vector<Annotation> annotations) {
  annotations_ = annotations.empty()
                     ? nullptr
                     : std::make_shared<const std::vector<Annotation>>(
                           std::move(annotations));
}

std::string_view Instruction::annotation(std::string_view name) const {
  const std::span<const Annotation> all = annotations();
  const auto found = std::ranges::find(all, name, &Annotation::name);
  return found == all.end() ? std::string_view() : found->text;
}

void Instruction::SetAnnotation(std::string_view name, std::string text) {
  std::vector<Annotation> all(annotations().begin(), annotations().end());
  std::erase_if(all, [&](const Annotation& x) { return x.name == name; });
  if (!text.empty()) all.push_back({std::string(name), std::move(text)});
  set_annotations(std::move(all));
}

bool Instruction::HasSideEffect() const {
  if (opcode_ != Opcode::kCustomCall) {
    return InfoOf(opcode_).Has(OpcodeInfo::kSideEffect);
  }
  const auto* call = std::get_if<CustomCallAttrs>(&attributes_);
  return call != nullptr && call->custom_call_has_side_effect;
}

}  // namespace xla_gpu
